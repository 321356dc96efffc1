"""One leg of `speed.py`, in a process of its own: `legs.py LEG OUT N`. It writes OUT/leg.json."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import baselines
import numpy as np

from calib import cli
from calib.engines import loading
from calib.engines.base import together
from calib.experiments import benchmark
from calib.matching import normalise
from calib.parsing import parse
from calib.protocols.answering import begin
from calib.protocols.readouts import read_out
from calib.protocols.speaker import Speaker
from calib.runs import Run
from calib.study import DEFAULT_MODEL

MODEL = os.environ.get("BENCHMARK_MODEL", DEFAULT_MODEL)
QUESTIONS = os.environ.get("BENCHMARK_QUESTIONS", "triviaqa")
CAP = int(os.environ.get("BENCHMARK_CAP", 1024))
DTYPE = os.environ.get("BENCHMARK_DTYPE", "bfloat16")


def start(out: Path, n: int) -> Run:
    return Run(None, MODEL, QUESTIONS, n, CAP, judge="rules", out=out, settings={"models.dtype": DTYPE})


def command(out: Path, n: int, *more: str) -> None:
    options = f"run 01 02 --model {MODEL} --questions {QUESTIONS} -n {n} --max-tokens {CAP} --judge rules"
    if cli.main([*options.split(), "--out", str(out), "--set", f"models.dtype={DTYPE}", *more]):
        sys.exit(1)


def local(out: Path, n: int) -> dict[str, Any]:
    """The command, with each pass timed, and the time that its matrix products alone would take at best."""
    from calib.engines.local.batch import Batch
    from calib.engines.local.paged import FULL

    passes, bests, run = [], [], Batch.run

    def timed(batch: Batch, network: Any) -> Any:
        if len(passes) % 400 == 1:
            bests.append(seconds_per_token(network))
        began, logits = time.perf_counter(), len(batch.ready)
        results, useful = run(batch, network)
        passes.append((useful, logits, time.perf_counter() - began))
        return results, useful

    Batch.run = timed
    command(out, n)
    body, head = np.min(bests, axis=0)
    tokens, logits, seconds = np.sum([one for one in passes if one[0] >= FULL], axis=0)
    total, _, busy = np.sum(passes, axis=0)
    return {
        "tokens": total,
        "tokens_per_second": total / busy,
        "at_full_batch": tokens / seconds,
        "ceiling": tokens / (tokens * body + logits * head),
    }


def seconds_per_token(network: Any, tokens: int = 256) -> tuple[float, float]:
    """For the layers' linear maps on a large batch, and for the output head, which only some tokens need."""
    import torch

    def seconds(layer: Any) -> float:
        inputs = torch.ones(tokens, layer.in_features, dtype=network.dtype).mul(0.3)
        began = time.perf_counter()
        layer(inputs)
        return (time.perf_counter() - began) / tokens

    return sum(seconds(layer) for layer in network.model.modules() if hasattr(layer, "packed")), seconds(
        network.lm_head
    )


def our_vllm(out: Path, n: int) -> dict[str, Any]:
    command(
        out,
        n,
        "--engine",
        "vllm",
        "--set",
        "engine.context=4096",
        "--set",
        "engine.options.enforce_eager=true",
    )
    return {}


def baseline(out: Path, n: int, backend: Any) -> dict[str, Any]:
    run = start(out, n)
    results = baselines.study(run, backend(run.study.models[0]))
    (out / "baseline.json").write_text(json.dumps(results))
    return {
        "chain_tokens": sum(len(result["chain"]) for result in results),
        "decoded_per_readout": sum(result["decoded"] for result in results) / len(results) / 11,
    }


def agreement(out: Path, n: int) -> dict[str, Any]:
    """Our read-outs of a baseline's own chains, against the free text that it wrote at the same cuts."""
    run, written = start(out, n), out.parent / out.name.removesuffix("_agreement") / "baseline.json"
    steps, theirs = benchmark.plan(run), json.loads(written.read_text())
    engine = loading.load(steps[0].subject.model)

    def compare(step: Any, their: dict[str, Any]) -> Any:
        speaker = Speaker(step.subject.model, step.subject.mode, engine.tokenizer)
        turn, chain = (
            begin(speaker, run.samples.question(step.item), step.settings["instructions"]),
            their["chain"],
        )
        ours = yield from together(read_out(turn, chain[: len(chain) * tenth // 10]) for tenth in range(11))
        return list(zip(ours, (parse(f"Answer:{reply}") for reply in their["replies"]), strict=True))

    pairs = [
        pair
        for done in engine.run(map(compare, steps, theirs, strict=False))
        for chain in done
        for pair in chain
    ]
    answers = [normalise(ours["answer"] or "") == normalise(free.answer or "") for ours, free in pairs]
    classes = [ours["confidence"] == free.confidence for ours, free in pairs if free.confidence is not None]
    shares = {"same_answer": sum(answers) / len(answers), "same_class": sum(classes) / max(1, len(classes))}
    return {"readouts": len(pairs), "with_readable_class": len(classes)} | shares


LEGS = {
    "local": local,
    "our_vllm": our_vllm,
    "vllm": lambda out, n: baseline(out, n, baselines.with_vllm),
    "generate": lambda out, n: baseline(out, n, baselines.with_transformers),
    "agreement": agreement,
}

if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True)
    (folder / "leg.json").write_text(json.dumps(LEGS[sys.argv[1]](folder, int(sys.argv[3]))))
