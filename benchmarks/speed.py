"""`calib run 01 02` against the same experiment on vLLM and on `transformers.generate`, in one run.

Run it from the root of a clone.
Each leg is a process, timed from start to exit: loading the model counts, and so do our notebooks.
The variables BENCHMARK_MODEL, BENCHMARK_QUESTIONS, BENCHMARK_CAP and BENCHMARK_DTYPE change what is run.
On a CPU without bfloat16 instructions, skip vLLM or choose float32, as it emulates bfloat16 slowly.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).parent
IN_VLLM = [
    "bash",
    "-c",
    'source benchmarks/vllm-cpu.sh && exec "$VLLM_PYTHON" "$@"',
    "python",
]


def leg(name: str, out: Path, n: int) -> dict[str, Any]:
    python = IN_VLLM if "vllm" in name else [sys.executable]
    start = time.perf_counter()
    process = subprocess.Popen([*python, HERE / "legs.py", name, out, str(n)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    measured = {"n": n, "seconds": time.perf_counter() - start, "peak_gb": usage.ru_maxrss * 1024 / 1e9}
    result = {"failed": True} if status else measured | json.loads((out / "leg.json").read_text())
    print(json.dumps({out.name: result}), flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("-n", type=int, default=48)
    parser.add_argument("--small", type=int, default=4, help="n for the comparison with generate")
    parser.add_argument("--skip", nargs="+", default=[], metavar="LEG", help="our_vllm, generate, ...")
    arguments = parser.parse_args()
    n, small = arguments.n, arguments.small
    print(f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB", flush=True)
    plan = {
        "local": ("local", n),
        "vllm": ("vllm", n),
        "our_vllm": ("our_vllm", n),
        "local_small": ("local", small),
        "generate": ("generate", small),
        "vllm_agreement": ("agreement", min(n, 8)),
        "generate_agreement": ("agreement", small),
    }
    skipped = {*arguments.skip, *(f"{name}_agreement" for name in arguments.skip)}
    legs = {
        folder: {} if folder in skipped else leg(name, arguments.out / folder, size)
        for folder, (name, size) in plan.items()
    }
    for ours, theirs in (("local", "vllm"), ("our_vllm", "vllm"), ("local_small", "generate")):
        if "seconds" in legs[ours] and "seconds" in legs[theirs]:
            print(f"{ours} is {legs[theirs]['seconds'] / legs[ours]['seconds']:.2f}x as fast as {theirs}")
    if "ceiling" in (local := legs["local"]):
        print(f"At full batch, local runs at {local['at_full_batch'] / local['ceiling']:.0%} of the ceiling")


if __name__ == "__main__":
    main()
