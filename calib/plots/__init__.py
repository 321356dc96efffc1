"""Figures: tidy frames in, a matplotlib figure out, all in one theme that suits colour-blind readers."""

from itertools import cycle
from math import ceil
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

# A title at a fixed height saves measuring every tick label at each draw.
RC = {"text.parse_math": False, "axes.titley": 1.0}
sns.set_theme(context="notebook", style="whitegrid", palette="colorblind", rc=RC)
MODES = {"think": "thinking", "no_think": "non-thinking"}


def grid(rows: int, columns: int, width: float = 5.2, height: float = 3.9) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def legend_below(figure: Figure, columns: int, title: str | None = None) -> None:
    """One legend in place of the panels' own, where it hides no data. The figure grows to hold it."""
    entries = {
        label: line
        for axis in figure.axes
        for line, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    for axis in figure.axes:
        if own := axis.get_legend():
            own.remove()
    figure.set_figheight(figure.get_figheight() + 0.25 * ceil(len(entries) / columns))
    look: dict[str, Any] = {"loc": "outside lower center", "fontsize": "small", "frameon": False}
    figure.legend(entries.values(), entries.keys(), ncols=columns, title=title, **look)


def series_names(frame: pd.DataFrame) -> pd.Series:
    """A short name for each row's model and mode."""
    return frame.model.str.split("/").str[-1] + ", " + frame["mode"].map(MODES)


def with_size(title: str, table: pd.DataFrame) -> str:
    """A title with the number of questions behind a table's rows, or its range."""
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (table.n.min(), table.n.max())))
    return f"{title}, n = {sizes}" if len(table) else title


def styles(names: pd.Series) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each series, so that neither alone has to tell them apart."""
    looks = zip(names.unique(), cycle(sns.color_palette("colorblind")), cycle("o^sDvPX"))
    return {name: {"color": color, "marker": marker} for name, color, marker in looks}
