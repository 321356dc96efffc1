"""Calibration across reasoning budgets."""

import pandas as pd
from matplotlib.figure import Figure

from calib.plots import grid, legend_below, series_names, with_size
from calib.plots.curves import draw_curves

PANELS = {"ece": "ECE", "brier": "Brier", "accuracy": "Accuracy", "mean_confidence": "Confidence"}


def drift(table: pd.DataFrame, xlabel: str) -> Figure:
    """A row of panels for each question set, from a table of metrics by `budget`.

    All panels run from 0 to 1, so that confidence can be read against accuracy, and a small move looks small.
    """
    figure, axes = grid(table.questions.nunique(), len(PANELS), width=4, height=3.4)
    for row, (questions, own) in zip(axes, table.groupby("questions", sort=False), strict=True):
        budgets = own.budget.unique().tolist()
        own = own.assign(place=own.budget.map(budgets.index))
        for axis, (metric, label) in zip(row, PANELS.items(), strict=True):
            draw_curves(axis, own, "place", metric, f"{metric}_low", f"{metric}_high", series_names(own))
            axis.set_xticks(range(len(budgets)), map(str, budgets))
            axis.set(
                title=with_size(str(questions), own),
                xlabel=xlabel,
                ylabel=f"{label}, with 95% interval",
                ylim=(-0.03, 1.03),
            )
    legend_below(figure, len(PANELS))
    return figure
