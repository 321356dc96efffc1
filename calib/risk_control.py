"""A stop rule on the combined confidence, with a threshold certified by Learn-then-Test (arXiv 2110.01052).

Its *risk* is the share of questions that the full chain gets right and stopping gets wrong.
Rows here are those of `signals.live`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from calib import combined, signals
from calib.analysis.stopping import replayed
from calib.combined import Logistic
from calib.errors import CalibError
from calib.stop_rules import Checkpoint, Rule
from calib.study import StopRule

NEVER = 1.0  # no confidence exceeds it
THRESHOLDS = np.arange(99, -1, -1) / 100  # in the order in which they are tested


@dataclass(frozen=True)
class CombinedStop(Rule):
    """Probe every so many tokens, and stop once the combined confidence exceeds the threshold."""

    confidence: Logistic
    every: int
    threshold: float = NEVER
    probe = "cost"

    def looks_at(self, checkpoint: Checkpoint) -> bool:
        return checkpoint["cut"] % self.every == 0

    def stops(self, seen: Sequence[Checkpoint]) -> bool:
        """Never at the first look, where the answer has no earlier one to agree with."""
        return len(seen) > 1 and bool(self.confidence(signals.at(seen)) > self.threshold)

    def apply(self, live: pd.DataFrame) -> pd.DataFrame:
        """A row for each chain, as `replayed` gives it, with the combined confidence in place of the stated."""
        stops = replayed(live, self)
        return stops.assign(confidence=self.confidence(stops))

    def losses(self, live: pd.DataFrame) -> np.ndarray:
        """For each of the `THRESHOLDS`, the number of chains whose right answer it would lose."""
        score = np.where(live.cut > 0, self.confidence(live), 0)
        correct, count = live.correct.to_numpy(bool), np.zeros(len(THRESHOLDS), int)
        for places in live.groupby(signals.CHAIN).indices.values():
            if correct[places[-1]]:
                stop = np.searchsorted(np.maximum.accumulate(score[places[:-1]]), THRESHOLDS, side="right")
                count += ~correct[places[stop]]
        return count


def certify(losses: np.ndarray, n: int, wanted: StopRule) -> float:
    """The last threshold before the first at which an exact binomial test cannot rule out too high a risk.

    Testing in a fixed order needs no correction, and does not assume that the risk is monotone.
    """
    passed = np.logical_and.accumulate(bdtr(losses, n, wanted.risk) <= wanted.failure)
    return float(THRESHOLDS[passed].min(initial=NEVER))


def to_certify(wanted: StopRule) -> int:
    """The fewest questions on which a threshold can pass, which it then does only with no loss at all."""
    return math.ceil(math.log(wanted.failure) / math.log1p(-wanted.risk))


def to_learn(wanted: StopRule) -> int:
    """The fewest questions that `learn` takes, for its two halves together."""
    return max(2 * combined.MIN_QUESTIONS, 2 * to_certify(wanted) - 1)


def describe(wanted: StopRule) -> str:
    return f"A stop rule with a risk of {100 * wanted.risk:g}%"


def untested(live: pd.DataFrame, every: int) -> tuple[CombinedStop, pd.DataFrame]:
    """A rule with no threshold yet, fitted on half of the questions; and the other half, one for each cluster."""
    fitted = live.cluster.isin(combined.shuffled(live, seed=1)[: combined.size(live) // 2])
    rest = live[~fitted]
    rule = CombinedStop(Logistic.fit(live[fitted], signals.to_fit(live)), every)
    return rule, rest.merge(rest.drop_duplicates("cluster")[signals.CHAIN])


def learn(live: pd.DataFrame, every: int, wanted: StopRule) -> CombinedStop:
    """A rule whose risk on new questions of the same kind is as wanted, but for a chance of `failure`."""
    if (have := combined.size(live)) < (needed := to_learn(wanted)):
        raise CalibError(combined.too_few(describe(wanted), needed, have))
    rule, rest = untested(live, every)
    return replace(rule, threshold=certify(rule.losses(rest), combined.size(rest), wanted))
