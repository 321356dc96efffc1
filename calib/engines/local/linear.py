"""Linear layers for x86 CPUs, with their weights laid out for the kernel once, rather than at every call."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

ON_X86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
NATIVE_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()
CAN_WIDEN = ON_X86 and "fbgemm" in torch.backends.quantized.supported_engines


class PackedLinear(torch.nn.Module):
    """oneDNN's product, in the weight's own type."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.in_features, self.bias = linear.in_features, linear.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)

    def forward(self, inputs: Any) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


class WidenedLinear(torch.nn.Module):
    """bfloat16 weights multiplied in float32, where torch's emulation of bfloat16 is eight times slower.

    FBGEMM widens float16 as it reads it. Scaled by a power of two, a bfloat16 weight is a float16 one
    exactly, unless it is under 2**-31 of the layer's largest. So this is no quantisation.
    """

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.in_features, self.bias = linear.in_features, linear.bias
        self.scale = 2.0 ** (15 - math.frexp(linear.weight.abs().max())[1])
        self.packed = torch.ops.quantized.linear_prepack_fp16((linear.weight * self.scale).float(), None)

    def forward(self, inputs: Any) -> Any:
        outputs = torch.ops.quantized.linear_dynamic_fp16(inputs.float(), self.packed).div_(self.scale)
        return (outputs if self.bias is None else outputs.add_(self.bias)).to(inputs.dtype)


def fastest(linear: Any) -> Any:
    weight = linear.weight
    if weight.dtype == torch.bfloat16 and NATIVE_BFLOAT16:
        return PackedLinear(linear)
    if (
        CAN_WIDEN
        and torch.equal(weight.bfloat16().to(weight.dtype), weight)
        and weight.dtype != torch.float16
    ):
        return WidenedLinear(linear)
    return PackedLinear(linear) if weight.dtype == torch.float32 else linear


def pack(network: Any) -> None:
    """On an x86 CPU, swap each linear layer for its fastest twin."""
    if network.device.type != "cpu" or not ON_X86:
        return
    names = [name for name, module in network.named_modules() if type(module) is torch.nn.Linear]

    def swap(name: str) -> None:
        network.set_submodule(name, fastest(network.get_submodule(name)))

    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:  # FBGEMM packs on one core
        list(pool.map(swap, reversed(names)))  # the output head first, as it is the largest
    for parameter in network.parameters():  # let go of the mapped checkpoint, or it stays resident too
        parameter.data = parameter.data.clone()
