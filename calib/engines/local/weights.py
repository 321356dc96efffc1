"""Loading a network onto the best device, in a precision that is fast there."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from calib.engines.hub import fetching, source
from calib.engines.local.linear import CAN_WIDEN, NATIVE_BFLOAT16
from calib.errors import CalibError
from calib.study import Model

DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
EMULATED = DEVICE.type == "cpu" and not NATIVE_BFLOAT16  # no 16-bit arithmetic: attention runs in float32
CGROUP = Path("/sys/fs/cgroup")


def fast_dtype() -> str:
    if DEVICE.type == "cpu":
        return "bfloat16" if NATIVE_BFLOAT16 or CAN_WIDEN else "float32"
    return "float16" if DEVICE.type == "cuda" and not torch.cuda.is_bf16_supported(False) else "bfloat16"


def free_memory() -> float:
    """Bytes free on the device, within a container's limit."""
    if DEVICE.type == "cuda":
        torch.cuda.empty_cache()  # or a model that has been closed still counts as in use
        return torch.cuda.mem_get_info()[0]
    limit = (CGROUP / "memory.max").read_text().strip() if (CGROUP / "memory.max").exists() else ""
    allowed = int(limit) - psutil.Process().memory_info().rss if limit.isdigit() else math.inf
    return min(psutil.virtual_memory().available, allowed)


@contextmanager
def within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError, MemoryError:
        raise CalibError(
            "Out of memory. Finished work is kept: lower engine.cache_gb, and run again."
        ) from None


def load_network(model: Model) -> Any:
    logging.disable_progress_bar()
    dtype = getattr(torch, model.dtype or fast_dtype())
    with fetching(model.id):
        config = AutoConfig.from_pretrained(model.id, **source(model))
        with torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(config, trust_remote_code=model.trust_remote_code)
        if (needed := outline.num_parameters() * dtype.itemsize * 1.15) > free_memory():
            raise CalibError(
                f"'{model.id}' needs about {needed / 1e9:.1f} GB of memory, and {free_memory() / 1e9:.1f} GB "
                "is free. Close other programs, or use a smaller model or a server."
            )
        network = AutoModelForCausalLM.from_pretrained(model.id, dtype=dtype, **source(model))
    return network.to(DEVICE).eval().requires_grad_(False)
