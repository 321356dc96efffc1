"""What each stop rule costs, against the quality of what it returns."""

import pandas as pd
from matplotlib.figure import Figure

from calib.analysis.stopping import CABSTOP, NO_STOPPING
from calib.plots import grid, legend_below, series_names, styles, with_size

PANELS = {
    "accuracy": "Accuracy",
    "ece": "ECE",
    "brier": "Brier",
    "confident_wrong_share": "Confident-wrong share",
}


def cost_against_quality(table: pd.DataFrame, delta: float | None = None) -> Figure:
    """A row of panels for each model and question set. A line joins a rule's settings; a ring marks `delta`."""
    settings = table.groupby(series_names(table) + ": " + table.questions, sort=False)
    figure, axes = grid(settings.ngroups, len(PANELS), width=4, height=3.6)
    looks = styles(table.rule)
    for row, (title, shown) in zip(axes, settings, strict=True):
        for axis, (metric, label) in zip(row, PANELS.items(), strict=True):
            for rule, own in shown.groupby("rule", sort=False):
                look, span = looks[str(rule)], own.parameter.agg(["min", "max"])
                name = f"{rule}, δ from {span['min']:g} to {span['max']:g}" if rule == CABSTOP else rule
                size = 11 if rule == NO_STOPPING else 6  # other rules often end on top of it
                axis.plot(own.tokens, own[metric], label=name, markersize=size, linewidth=1, **look)
                faint = {"color": look["color"], "alpha": 0.3, "linewidth": 1}
                axis.vlines(own.tokens, own[f"{metric}_low"], own[f"{metric}_high"], **faint)
                axis.hlines(own[metric], own.tokens_low, own.tokens_high, **faint)
            if len(chosen := shown[(shown.rule == CABSTOP) & (shown.parameter == delta)]):
                ring = {"markersize": 16, "fillstyle": "none", "label": f"CABStop, δ = {delta:g}"}
                axis.plot(chosen.tokens, chosen[metric], "ko", **ring)
            axis.set_title(with_size(str(title), shown), fontsize="small")
            axis.set(xlabel="Tokens spent on a question", ylabel=label)
            top = max(axis.get_ylim()[1], 0.1)
            axis.set_ylim(-0.04 * top, top)
    legend_below(figure, len(looks) + 1, "Bars are 95% intervals")
    return figure
