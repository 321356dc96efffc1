"""The local engine against `transformers.generate` on a GPU, on a model whose weights are random.

    python benchmarks/gpu.py OUT

Both sides run the benchmark and the progression, and load the model. First their texts are compared in float32,
where rounding seldom changes a token. Then they are timed in bfloat16. Random weights take every chain to its cap.
"""

import argparse
import time
from pathlib import Path

import baselines
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from calib.engines.hub import load_tokenizer
from calib.engines.local.weights import DEVICE, free_memory
from calib.experiments import benchmark, cot_progression
from calib.runs import Run
from calib.study import DEFAULT_MODEL


def save_random_twin(model: str, folder: Path) -> None:
    torch.manual_seed(0)
    with torch.device(DEVICE):
        network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model), dtype="bfloat16")
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(model).save_pretrained(folder)


def start(out: Path, n: int, cap: int, dtype: str) -> Run:
    free_memory()  # gives back what the last side held
    settings = {"models.dtype": dtype, "cut_loops": False}
    folder = out / f"{dtype}_{n}"
    return Run(None, str(out / "model"), "bundled", n, cap, judge="rules", out=folder, settings=settings)


def compare_texts(run: Run) -> None:
    model = run.study.models[0]
    ours = run.rows(benchmark.plan, cot_progression.plan).dropna(subset="step")
    theirs = baselines.study(run, baselines.with_transformers(model))
    tokenizer = load_tokenizer(model)
    chains = [tokenizer.decode(result["chain"]) for result in theirs]
    replies = [reply for result in theirs for reply in result["replies"]]
    lines = [tokenizer.decode(tokenizer.encode(line), skip_special_tokens=True).strip() for line in ours.line]
    same = [reply.strip().startswith(line) for reply, line in zip(replies, lines, strict=True) if line]
    print(f"Same chain: {sum(ours.chain[::11] == chains)} of {len(chains)}")
    print(f"Same answer line: {sum(same)} of {len(same)}", flush=True)


def compare_times(run: Run) -> None:
    began = time.perf_counter()
    run.collect(run.steps(benchmark.plan, cot_progression.plan))
    ours, began = time.perf_counter() - began, time.perf_counter()
    baselines.study(run, baselines.with_transformers(run.study.models[0], batch=128))
    theirs = time.perf_counter() - began
    print(f"n = {run.study.n}: {theirs / ours:.2f}x as fast ({ours:.0f} s, {theirs:.0f} s)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="whose shape and tokenizer to take")
    parser.add_argument("-n", type=int, nargs="+", default=[4, 48])
    parser.add_argument("--max-tokens", type=int, default=1024)
    arguments = parser.parse_args()

    save_random_twin(arguments.model, arguments.out / "model")
    compare_texts(start(arguments.out, 4, arguments.max_tokens // 4, "float32"))
    for n in arguments.n:
        compare_times(start(arguments.out, n, arguments.max_tokens, "bfloat16"))
