"""The appendix's tables, and the reasoning model's gain under each of their conditions."""

from typing import Any

import numpy as np
import pandas as pd

from calib import bootstrap
from calib.analysis import tables
from calib.analysis.tables import METRICS, SETTING, Pairs

SUBSETS = 5


def with_baseline(rows: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """The rows, after every model's baseline on the same questions."""
    if rows.empty:
        return rows
    asked = baseline.merge(rows[["questions", "question"]].drop_duplicates())
    return pd.concat([asked, rows], ignore_index=True)


def prompting_gains(prompted: pd.DataFrame, baseline: pd.DataFrame, pairs: Pairs) -> pd.DataFrame:
    """The reasoning model, asked as in the benchmark, minus its counterpart under each other prompt."""
    if prompted.empty:
        return tables.gains(prompted, pairs, "condition")
    thinking = baseline[baseline["mode"] == "think"]
    copies = [thinking.assign(condition=name) for name in prompted.condition.unique()]
    rows = tables.pooled(pd.concat([*copies, prompted], ignore_index=True))
    return tables.gains(rows, [pair for pair in pairs if pair[1].continues], "condition")


def scale_effect(rows: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """A bare probability minus the benchmark's classes, in Brier score."""
    both = tables.pooled(with_baseline(rows, baseline))
    differences = bootstrap.compare(both, "condition", "number", "baseline", SETTING)
    return differences[differences.metric == "brier"]


def over_runs(sampled: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """Table 9: each metric's mean and standard deviation over sampled runs, and the non-reasoning greedy run."""
    if sampled.empty:
        return pd.DataFrame()
    table = []
    for setting, group in bootstrap.groups(_runs(sampled, baseline), SETTING):
        resamples = bootstrap.resample(group, "run")
        statistic = "mean" if setting["mode"] == "think" else "single_run"
        row = {**setting, "statistic": statistic, **resamples.size}
        table.append(row | _intervals({name: resamples[name].mean(axis=1) for name in METRICS}))
        if statistic == "mean":
            table.append(row | _deviations({name: resamples[name][0] for name in METRICS}))
    return pd.DataFrame(table)


def sampling_gains(sampled: pd.DataFrame, baseline: pd.DataFrame, pairs: Pairs) -> pd.DataFrame:
    """The mean over a reasoning model's sampled runs minus its counterpart's greedy run."""
    if sampled.empty or not pairs:
        return tables.gains(sampled, [], "condition")
    both, table = tables.paired(tables.pooled(_runs(sampled, baseline)), pairs), []
    for setting, group in bootstrap.groups(
        both.assign(condition="sampled"), ["pair", "questions", "condition"]
    ):
        resamples = bootstrap.resample(group, "run")
        for name in METRICS:
            gain, low, high = bootstrap.interval(resamples[name][:, 1:].mean(axis=1) - resamples[name][:, 0])
            table.append(
                {**setting, "metric": name, **resamples.size, "difference": gain, "low": low, "high": high}
            )
    return pd.DataFrame(table)


def over_subsets(baseline: pd.DataFrame) -> pd.DataFrame:
    """Table 10: the mean and standard deviation over the bootstrap's first resamples, beside the whole sample."""
    table = []
    for setting, group in bootstrap.groups(baseline, SETTING):
        resamples = bootstrap.resample(group, "mode")
        draws = {name: resamples[name][:, 0] for name in METRICS}
        subsets = {name: values[1 : 1 + SUBSETS] for name, values in draws.items()}
        row = {**setting, "statistic": "whole_sample", **resamples.size}
        means = {"statistic": "mean"} | {name: values.mean() for name, values in subsets.items()}
        table += [row | _intervals(draws), row | means, row | _deviations(subsets)]
    return pd.DataFrame(table)


def _runs(sampled: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """The sampled runs, with the non-reasoning models' greedy answers as run 0."""
    return with_baseline(sampled, baseline[baseline["mode"] == "no_think"].assign(run=0))


def _intervals(draws: dict[str, np.ndarray]) -> dict[str, float]:
    return {
        name + end: value
        for name, values in draws.items()
        for end, value in zip(("", "_low", "_high"), bootstrap.interval(values), strict=True)
    }


def _deviations(values: dict[str, np.ndarray]) -> dict[str, Any]:
    return {"statistic": "std"} | {name: each.std(ddof=1) for name, each in values.items()}
