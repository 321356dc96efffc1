"""The rules, fixed before recording, that turn a 95% interval into a verdict on a claim."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from calib import bootstrap
from calib.errors import CalibError, suggest

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
MIN_CLUSTERS = 20  # With fewer resampled units, a percentile interval is too narrow to decide anything.
MARGIN = 0.02
ROUNDING = 1e-12
COLUMNS = ["claim", "setting", "metric", "n", "estimate", "low", "high", "verdict"]


def difference(low: float, high: float, expect: Literal["lower", "higher"], clusters: int) -> str:
    """A claimed difference is decided when its interval lies on one side of 0."""
    if expect not in ("lower", "higher"):
        raise CalibError(f"Cannot expect '{expect}'. {suggest(expect, ['lower', 'higher'])}")
    below, above = low <= high < -ROUNDING, ROUNDING < low <= high
    return decide(below, above, clusters) if expect == "lower" else decide(above, below, clusters)


def no_effect(low: float, high: float, clusters: int, margin: float = MARGIN) -> str:
    """A claim of no effect, or a minor one, is decided when its interval lies within or beyond the margin.

    Where no unit changed, the interval is a point, yet 3 in so many units still may (the rule of three).
    """
    edge = margin + ROUNDING
    blind = high - low <= ROUNDING and clusters * edge < 3
    return decide(
        -edge <= low <= high <= edge and not blind, low <= high < -edge or edge < low <= high, clusters
    )


def judge(frame: pd.DataFrame, claim: str, expect: Literal["lower", "higher", "none"]) -> pd.DataFrame:
    """A verdict for each row of `compare` or `slopes`, whose columns before `metric` name the setting.

    `expect` is taken literally for every row, so judge AUROC, where higher is better, in a call of its own.
    A claim of no trend is judged, and shown, as the change over the whole range of x.
    """
    by = frame.columns[: frame.columns.get_loc("metric")]
    table = []
    for row in frame.to_dict("records"):
        scale = row.get("span", 1) if expect == "none" else 1
        size = "slope" if "slope" in row else "difference"
        estimate, low, high = (row[name] * scale for name in (size, "low", "high"))
        if expect == "none":
            verdict = no_effect(low, high, row["clusters"])
        else:
            verdict = difference(low, high, expect, row["clusters"])
        setting = ", ".join(str(row[name]) for name in by)
        table.append([claim, setting, row["metric"], row["n"], estimate, low, high, verdict])
    return pd.DataFrame(table, columns=COLUMNS)


def judge_mean(
    rows: pd.DataFrame,
    metric: str,
    by: Sequence[str],
    claim: str,
    expect: Literal["lower", "higher"],
    bound: float = 0,
) -> pd.DataFrame:
    """For each setting, a verdict on whether the mean of the column `metric` is lower or higher than a bound."""
    table = []
    for setting, own in rows.dropna(subset=metric).groupby(list(by), sort=False):
        mean, low, high = bootstrap.mean_interval(own[metric], own.cluster)
        verdict = difference(low - bound, high - bound, expect, own.cluster.nunique())
        name = ", ".join(map(str, setting))
        table.append([claim, name, metric, own.question.nunique(), mean, low, high, verdict])
    return pd.DataFrame(table, columns=COLUMNS)


def decide(supported: bool, contradicted: bool, clusters: int) -> str:
    """The verdict that the evidence gives, provided that enough units were resampled."""
    if clusters >= MIN_CLUSTERS and (supported or contradicted):
        return SUPPORTED if supported else CONTRADICTED
    return INCONCLUSIVE
