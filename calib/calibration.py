"""Calibration metrics: plain arrays in, plain numbers out.

Every metric is computed from a tally: the distinct confidences, and how many answers were right and wrong
at each. The bootstrap passes a whole stack of tallies through the same formulas.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.fft import dct, idct
from scipy.optimize import brentq
from scipy.special import bdtr

from calib.errors import CalibError

BINS = 10
SMOOTHING_GRID = 4096
COVERAGE = 0.95


class Tally(NamedTuple):
    """Ascending confidences, with the right and wrong answers at each along the counts' last axis."""

    confidence: np.ndarray
    right: np.ndarray
    wrong: np.ndarray


def metrics(confidence: ArrayLike, correct: ArrayLike) -> dict[str, float]:
    """All metrics of confidences from 0 to 1 against outcomes of 0 or 1. An undefined AUROC is NaN.

    `brier` is `reliability - resolution + uncertainty` over the ten bins. Resolution includes the terms
    for variation within a bin, which vanish for class midpoints, so the identity is exact.
    `confident_wrong` counts the wrong answers at a confidence of 0.9 or more.
    """
    counts, _ = tally(confidence, correct)
    result = {name: float(value) for name, value in tally_metrics(counts).items()}
    count, right, stated = _per_bin(counts)
    n = int(count.sum())
    reliability = float(((stated - right) ** 2 / np.maximum(count, 1)).sum() / n)
    uncertainty = result["accuracy"] * (1 - result["accuracy"])
    return {
        "n": n,
        **result,
        "confident_wrong": round(result["confident_wrong"] * n),
        "smooth_ece": _smooth_ece(counts),
        "reliability": reliability,
        "resolution": reliability + uncertainty - result["brier"],
        "uncertainty": uncertainty,
    }


def tally_metrics(counts: Tally) -> dict[str, np.ndarray]:
    """The metrics that are resampled, for one tally or a stack. Here `confident_wrong` is a share."""
    confidence, right, wrong = counts
    count, bin_right, stated = _per_bin(counts)
    n, all_right = count.sum(-1), bin_right.sum(-1)
    wrong_below = wrong.cumsum(-1) - wrong / 2
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": all_right / n,
            "mean_confidence": stated.sum(-1) / n,
            "ece": np.abs(stated - bin_right).sum(-1) / n,
            "brier": (right @ (1 - confidence) ** 2 + wrong @ confidence**2) / n,
            "auroc": (right * wrong_below).sum(-1) / (all_right * (n - all_right)),
            "overconfidence": (stated - bin_right).sum(-1) / n,
            "confident_wrong": (count - bin_right)[..., -1] / n,
        }


def reliability_bins(confidence: ArrayLike, correct: ArrayLike) -> pd.DataFrame:
    """A row for each non-empty bin (0 to 9): mean confidence, accuracy with its Wilson interval, and size."""
    per_bin = np.array(_per_bin(tally(confidence, correct)[0]))
    used = np.flatnonzero(per_bin[0])
    count, right, stated = per_bin[:, used]
    accuracy = right / count
    z = NormalDist().inv_cdf((1 + COVERAGE) / 2)
    centre = (right + z**2 / 2) / (count + z**2)
    radius = z * np.sqrt(right * (1 - accuracy) + z**2 / 4) / (count + z**2)
    return pd.DataFrame(
        {
            "bin": used,
            "mean_confidence": stated / count,
            "accuracy": accuracy,
            "low": np.clip(centre - radius, 0, accuracy),
            "high": np.clip(centre + radius, accuracy, 1),
            "count": count.astype(int),
            "share": count / count.sum(),
        }
    )


def ece_if_calibrated(confidence: ArrayLike) -> float:
    """The expected ECE if each answer were right, independently, with just the probability stated.

    This is de Moivre's mean absolute deviation of a binomial in each bin. It is exact where a bin holds one
    value, and is otherwise scaled to the bin's true variance.
    """
    stated = _probabilities(confidence)
    sums = [np.bincount(bin_of(stated), weights) for weights in (None, stated, stated * (1 - stated))]
    count, mean, variance = np.array(sums)[:, sums[2] > 1e-12]
    p, n, above = mean / count, count.astype(int), np.minimum(np.floor(mean) + 1, count)
    deviation = 2 * above * (1 - p) * (bdtr(above, n, p) - bdtr(above - 1, n, p))
    return float((deviation * np.sqrt(variance / (mean * (1 - p)))).sum() / len(stated))


def tally(confidence: ArrayLike, correct: ArrayLike) -> tuple[Tally, np.ndarray]:
    """Check and count the answers. Also gives each answer's place among the distinct confidences."""
    stated, outcome = _probabilities(confidence), _numbers("correct", correct)
    if len(stated) != len(outcome):
        raise CalibError(f"confidence has {len(stated)} values but correct has {len(outcome)}.")
    _check("correct", outcome, (outcome == 0) | (outcome == 1), "0 or 1")
    values, place = np.unique(stated, return_inverse=True)
    return Tally(values, np.bincount(place, outcome), np.bincount(place, 1 - outcome)), place


def bin_of(confidence: np.ndarray, bins: int = BINS) -> np.ndarray:
    """Equal bins [low, high), the last closed. An edge opens its bin even when stored a hair too low."""
    return np.minimum(((confidence + 1e-7) * bins).astype(int), bins - 1)


def _per_bin(counts: Tally) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's number of answers, number of right answers and sum of confidences."""
    edges = np.searchsorted(bin_of(counts.confidence), np.arange(BINS + 1))
    bins = list(map(slice, edges[:-1], edges[1:], strict=True))
    total = counts.right + counts.wrong
    count, right, stated = (
        np.stack([term[..., members].sum(-1) for members in bins], axis=-1)
        for term in (total, counts.right, total * counts.confidence)
    )
    return count, right, stated


def _smooth_ece(counts: Tally) -> float:
    """Błasiok and Nakkiran (arXiv 2309.12236): the error under a reflected Gaussian as wide as that error."""
    total = counts.right + counts.wrong
    residual = (counts.right - total * counts.confidence) / total.sum()
    spectrum = dct(np.bincount(bin_of(counts.confidence, SMOOTHING_GRID), residual, SMOOTHING_GRID))
    frequency = np.pi * np.arange(SMOOTHING_GRID)

    def excess(width: float) -> float:
        return np.abs(idct(spectrum * np.exp(-((frequency * width) ** 2) / 2))).sum() - width

    return min(float(brentq(excess, 0, 2)), 1.0)


def _probabilities(confidence: ArrayLike) -> np.ndarray:
    values = _numbers("confidence", confidence)
    _check("confidence", values, (values >= 0) & (values <= 1), "from 0 to 1 (divide percentages by 100)")
    return values


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise CalibError(f"{name} must be a list of numbers with none missing: {error}") from None
    if numbers.ndim != 1 or not numbers.size:
        raise CalibError(f"{name} must be a flat list that is not empty, but has shape {numbers.shape}.")
    _check(name, numbers, ~np.isnan(numbers), "present (drop unreadable and ungraded rows first)")
    return numbers


def _check(name: str, values: np.ndarray, valid: np.ndarray, rule: str) -> None:
    if not valid.all():
        index = valid.argmin()
        raise CalibError(f"{name} is {values[index]} at index {index}, but must be {rule}.")
