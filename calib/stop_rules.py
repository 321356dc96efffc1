"""Rules for ending a chain early, and what each one spends. Live runs and replays decide with the same code.

A checkpoint is a read-out with a few more keys:

    {"cut": 128, "answer": "12", "confidence": 0.95, "logprobs": [-0.1], "cost": 14, "answer_cost": 9,
     "wait": False, "samples": ["12", "12", "8"], "sample_costs": [3, 3, 3]}

To add a rule, subclass `Rule` and pass it to `replay`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from calib.agreement import agree
from calib.errors import CalibError

Checkpoint = dict[str, Any]
GRID = 64  # tokens between the read-outs that Dynasor and fixed budgets use


class Rule:
    """By itself, the rule that never looks and never stops."""

    probe = "answer_cost"  # what a look costs; "cost" if the rule needs the confidence too

    def looks_at(self, checkpoint: Checkpoint) -> bool:
        return False

    def stops(self, seen: Sequence[Checkpoint]) -> bool:
        """Whether to stop at the last of the checkpoints that it has looked at."""
        return False

    def sample_cost(self, checkpoint: Checkpoint) -> int:
        return 0


@dataclass(frozen=True)
class CabStop(Rule):
    """CDUR's Algorithm 1: stop when confidence exceeds the samples' agreement by more than `delta`."""

    delta: float
    k: int | None = None  # use the first so many samples; by default, all
    probe = "cost"

    def looks_at(self, checkpoint: Checkpoint) -> bool:
        return bool(checkpoint["samples"])

    def stops(self, seen: Sequence[Checkpoint]) -> bool:
        gap = seen[-1]["confidence"] - self.agreement(seen[-1])
        return round(gap - self.delta, 9) > 0  # in floating point, 0.8 - 0.6 exceeds 0.2

    def sample_cost(self, checkpoint: Checkpoint) -> int:
        return sum(checkpoint["sample_costs"][: self.k])

    def agreement(self, checkpoint: Checkpoint) -> float:
        samples = checkpoint["samples"]
        if self.k is not None and not 1 <= self.k <= len(samples):
            raise CalibError(
                f"Cannot replay with k = {self.k}: choose from 1 to the {len(samples)} recorded."
            )
        return fmean(agree(checkpoint["answer"], sample) for sample in samples[: self.k])


class Deer(Rule):
    """arXiv 2504.15895: at each "Wait", stop if the answer's mean token probability exceeds 0.95."""

    def looks_at(self, checkpoint: Checkpoint) -> bool:
        return checkpoint["wait"]

    def stops(self, seen: Sequence[Checkpoint]) -> bool:
        answer, logprobs = seen[-1]["answer"], seen[-1]["logprobs"]
        return bool(answer and logprobs) and fmean(map(math.exp, logprobs)) > 0.95


class Dynasor(Rule):
    """arXiv 2412.20993: probe every 64 tokens, and stop after three equal answers."""

    def looks_at(self, checkpoint: Checkpoint) -> bool:
        return checkpoint["cut"] > 0 and checkpoint["cut"] % GRID == 0

    def stops(self, seen: Sequence[Checkpoint]) -> bool:
        return len(seen) >= 3 and all(agree(seen[-1]["answer"], one["answer"]) for one in seen[-3:-1])


@dataclass(frozen=True)
class Stop:
    checkpoint: Checkpoint  # whose answer and confidence are returned
    spent: int  # the chain so far, with every probe and sample
    early: bool  # whether the rule ended the chain


def replay(rule: Rule, checkpoints: Sequence[Checkpoint], cap: int) -> Stop:
    """What a rule does to a chain of at most `cap` tokens, given its checkpoints in order."""
    within = [checkpoint for checkpoint in checkpoints if checkpoint["cut"] <= cap]
    if len(within) < len(checkpoints) and cap not in (checkpoint["cut"] for checkpoint in within):
        raise CalibError(f"The chain was not read out at {cap} tokens. Choose a multiple of {GRID}.")
    seen: list[Checkpoint] = []
    last, early = within[-1], False
    for checkpoint in within:
        if checkpoint["cut"] < cap and rule.looks_at(checkpoint):
            seen.append(checkpoint)
            if early := rule.stops(seen):
                last = checkpoint
                break
    probes = sum(one[rule.probe] for one in seen if one is not last)
    return Stop(last, last["cut"] + last["cost"] + probes + sum(map(rule.sample_cost, seen)), early)
