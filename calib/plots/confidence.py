"""The combined confidence: what it ranks, what it takes to learn, and what stopping on it saves."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from calib.analysis.confidence import COMBINED
from calib.plots import grid, legend_below, series_names, styles
from calib.plots.curves import draw_curves

BANDS = "with 95% interval"


def risk_coverage(table: pd.DataFrame) -> Figure:
    """A panel for each model: the error among the answers that each signal ranks highest."""
    figure, panels = _panels(table, 1, width=7.5, height=4.6)
    for [axis], title, own in panels:
        _draw_signals(axis, own, "coverage", "error")
        axis.set(title=title, xlabel="Share of answers kept, most confident first")
        axis.set(ylabel=f"Share wrong, {BANDS}", ylim=(-0.02, None))
    legend_below(figure, 5)
    return figure


def learning_curve(table: pd.DataFrame) -> Figure:
    """A row of panels for each model: out-of-fold metrics against the number of questions fitted on."""
    figure, panels = _panels(table, 2)
    for axes, title, own in panels:
        for axis, (metric, label) in zip(axes, {"auroc": "AUROC", "brier": "Brier"}.items(), strict=True):
            _draw_signals(axis, own, "labelled", metric)
            axis.set(
                title=title, xscale="log", xlabel="Labelled questions in a fit", ylabel=f"{label}, {BANDS}"
            )
            axis.set_xticks(sizes := own.labelled.unique(), map(str, sizes))
            axis.xaxis.set_minor_locator(NullLocator())
    legend_below(figure, 2)
    return figure


def savings(table: pd.DataFrame) -> Figure:
    """A panel for each model: the tokens saved and the accuracy lost at each accepted risk."""
    figure, panels = _panels(table, 1, width=7.5, height=4.6)
    names = table.risk.map(lambda risk: f"accepted risk {100 * risk:g}%")
    looks = styles(names)
    for [axis], title, own in panels:
        axis.plot(0, 0, "k*", markersize=12, label="full chain")
        for place, row in own.iterrows():
            look = looks[names[place]]
            axis.plot(row.tokens_saved, row.accuracy_loss, linestyle="", label=names[place], **look)
            axis.hlines(row.accuracy_loss, row.tokens_saved_low, row.tokens_saved_high, color=look["color"])
            axis.vlines(row.tokens_saved, row.accuracy_loss_low, row.accuracy_loss_high, color=look["color"])
        axis.set(
            title=title, xlabel=f"Tokens saved, probes included, {BANDS}", ylabel=f"Accuracy lost, {BANDS}"
        )
        axis.xaxis.set_major_formatter(PercentFormatter(1))
        axis.yaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, 4)
    return figure


def _panels(
    table: pd.DataFrame, columns: int, **size: float
) -> tuple[Figure, Iterator[tuple[Any, str, pd.DataFrame]]]:
    models = table.groupby(series_names(table), sort=False)
    figure, axes = grid(models.ngroups, columns, **size)
    rows = zip(axes, models, strict=True)
    return figure, ((row, f"{name} (n = {own.n.max():,})", own) for row, (name, own) in rows)


def _draw_signals(axis: Any, table: pd.DataFrame, x: str, y: str) -> None:
    """The combined confidence goes first, so that it has one colour in all figures."""
    table = table.sort_values("signal", key=lambda signal: signal != COMBINED, kind="stable")
    draw_curves(axis, table, x, y, f"{y}_low", f"{y}_high", table.signal.str.replace("_", " "))
