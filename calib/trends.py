"""How metrics move along a chain or across budgets: curves, slopes, and tests for a U or a peak.

Each group is analysed on the questions that it has at every level, and resampled in pairs.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from calib import verdicts
from calib.bootstrap import METRICS, defined_draws, groups, interval, resample
from calib.calibration import COVERAGE
from calib.errors import CalibError

FITTED = ("accuracy", "ece", "brier", "auroc")
SHAPES: dict[str, Literal["lower", "higher"]] = {"U": "lower", "peak": "higher"}


def curve(rows: pd.DataFrame, x: str, by: Sequence[str] = (), baseline: Any = None) -> pd.DataFrame:
    """A row for each group, metric and x: its `value`, and its relative `change` from the baseline.

    The baseline is the lowest x unless given. A change of -0.1 is a fall of 10%; one from 0 is NaN.
    """
    table = []
    for setting, group in groups(rows, by):
        resamples = resample(group, x)
        if baseline is not None and baseline not in resamples.levels:
            raise CalibError(f"The baseline {baseline!r} is not among the values of '{x}' in {setting}.")
        start = 0 if baseline is None else resamples.levels.index(baseline)
        for name in METRICS:
            draws = resamples[name]
            base = draws[:, [start]]
            change = (draws - base) / np.where(np.abs(base) > verdicts.ROUNDING, np.abs(base), np.nan)
            for index, level in enumerate(resamples.levels):
                row = {**setting, x: level, "metric": name, **resamples.size}
                row["value"], row["low"], row["high"] = interval(draws[:, index])
                row["change"], row["change_low"], row["change_high"] = interval(change[:, index])
                table.append(row)
    return pd.DataFrame(table)


def slopes(rows: pd.DataFrame, x: str, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each group and metric: the least-squares `slope` per unit of x, over a range of `span`.

    `p_value` is the paper's, which treats the points as independent although they share their questions.
    `low` and `high` come from resampling the questions, and decide the verdict.
    """
    table = []
    for setting, group in groups(rows, by):
        resamples = resample(group, x)
        points = pd.to_numeric(pd.Series(resamples.levels), errors="coerce").to_numpy(float)
        if np.isnan(points).any():
            raise CalibError(f"For a slope, '{x}' must hold numbers, but holds {resamples.levels}.")
        centred = points - points.mean()
        contrast = centred / (centred @ centred or np.nan)
        for name in FITTED:
            slope, low, high = interval((resamples[name] - resamples[name][:, :1]) @ contrast)
            fit = {"slope": slope, "p_value": _p_value(points, resamples[name][0]), "low": low, "high": high}
            table.append({**setting, "metric": name, **resamples.size, **fit, "span": np.ptp(points)})
    return pd.DataFrame(table)


def shapes(
    rows: pd.DataFrame, column: str, order: Sequence[Any], metric: str = "ece", by: Sequence[str] = ()
) -> pd.DataFrame:
    """Two rows a group, for a U and for a peak: is some inner level below, or above, both ends?

    `level` is the inner level that comes nearest, and `from_first` and `from_last` are its value minus each
    end's. Their intervals hold for all inner levels at once, which pays for choosing among them. A shape is
    supported if both contrasts of one level are, and contradicted if every level has a contrast that is.
    A level that equals an end in every resample, as a budget that no chain reaches does, is part of that end.
    """
    if len(order) < 3:
        raise CalibError(f"A U or a peak needs at least three levels of '{column}', but got {list(order)}.")
    table = []
    for setting, group in groups(rows, by):
        resamples = resample(group, column, order)
        draws = resamples[metric]
        contrasts = draws[:, 1:-1, None] - draws[:, None, [0, -1]]
        estimate, low, high = _simultaneous(contrasts)
        tied = (np.abs(contrasts) <= verdicts.ROUNDING).all(axis=0)
        for shape, expect in SHAPES.items():
            with np.errstate(invalid="ignore"):
                found = np.vectorize(verdicts.difference)(low, high, expect, resamples.clusters)
            supported = (found == verdicts.SUPPORTED).all(axis=1)
            depth = (-estimate if expect == "lower" else estimate).min(axis=1)
            best = np.lexsort((depth, supported))[-1]
            row = {**setting, "metric": metric, "shape": shape, "level": order[1 + best], **resamples.size}
            for end, name in enumerate(("from_first", "from_last")):
                row |= {
                    name: estimate[best, end],
                    f"{name}_low": low[best, end],
                    f"{name}_high": high[best, end],
                }
            ruled_out = ((found == verdicts.CONTRADICTED) | tied).any(axis=1).all()
            table.append({**row, "verdict": verdicts.decide(supported.any(), ruled_out, resamples.clusters)})
    return pd.DataFrame(table)


def _simultaneous(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimates with intervals that cover all together, from the largest standardised error of each draw."""
    estimate, defined = draws[0], defined_draws(draws)
    radius = np.full_like(estimate, np.nan)
    if len(defined):
        error = np.maximum(defined.std(axis=0), verdicts.ROUNDING)
        radius = error * np.quantile((np.abs(defined - estimate) / error).max(axis=(1, 2)), COVERAGE)
    return estimate, estimate - radius, estimate + radius


def _p_value(x: np.ndarray, y: np.ndarray) -> float:
    from statsmodels.regression.linear_model import OLS

    if len(x) < 3 or not np.ptp(y) > verdicts.ROUNDING:
        return np.nan
    return float(OLS(y, np.vander(x, 2)).fit().pvalues[0])
