"""Figure 4: the relative change in Brier score from forced rounds, and from reasoning at each model size."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from calib.plots import grid, with_size
from calib.plots.curves import draw_curves

DODGE = 1.05  # the ratio between the places of pairs of one size


def forcing_and_size(rounds: pd.DataFrame, sizes: pd.DataFrame) -> Figure:
    """A row of panels for each question set, from the tables `by_round` and `by_size`. One may be empty."""
    sets = pd.concat([table.questions for table in (rounds, sizes) if len(table)]).unique()
    figure, axes = grid(len(sets), 2, width=6.2, height=4.2)
    for (left, right), name in zip(axes, sets, strict=True):
        left.set(title=f"{name}: budget forcing", xlabel='Rounds of "Wait,"', ylabel="Brier against round 0")
        right.set(title=f"{name}: model size", xlabel="Billions of parameters")
        right.set(ylabel="Brier against the counterpart")
        if len(rounds):
            _draw(left, rounds[rounds.questions == name], "round")
            left.set_xticks(rounds["round"].unique())
        if len(sizes):
            _draw_sizes(right, sizes[sizes.questions == name])
    for axis in axes.flat:
        if not axis.lines:
            axis.set(xticks=[], yticks=[])
            axis.text(0.5, 0.5, "Does not apply to this study", ha="center", transform=axis.transAxes)
    figure.suptitle("Relative change in Brier score, with 95% intervals. Lower is better.", fontsize="medium")
    return figure


def _draw_sizes(axis: Axes, table: pd.DataFrame) -> None:
    equals, ticks = table.groupby("size")["size"], table["size"].unique()
    offset = equals.cumcount() - (equals.transform("count") - 1) / 2
    axis.set_xscale("log", base=2)
    _draw(axis, table.assign(place=table["size"] * DODGE**offset), "place")
    axis.set_xticks(ticks, [f"{size:g}" for size in ticks])
    if len(ticks) == 1:
        axis.set(title=f"{axis.get_title()} (one size, so no trend)", xlim=(ticks[0] / 2, ticks[0] * 2))


def _draw(axis: Axes, table: pd.DataFrame, x: str) -> None:
    axis.set_title(with_size(axis.get_title(), table))
    names = table.model.str.split("/").str[-1]
    draw_curves(axis, table, x, "brier_change", "brier_change_low", "brier_change_high", names)
    axis.legend(fontsize="x-small", loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=3, frameon=False)
    axis.xaxis.grid(False)
    axis.axhline(0, color="grey", linestyle="--", linewidth=1)
    axis.yaxis.set_major_formatter(PercentFormatter(1))
