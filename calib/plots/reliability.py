"""Figure 2: accuracy in each confidence bin, and how often each bin is used."""

from textwrap import fill

import pandas as pd
from matplotlib.figure import Figure

from calib.calibration import reliability_bins
from calib.plots import grid, series_names, styles
from calib.plots.glyphs import legible


def reliability(
    rows: pd.DataFrame, series: pd.Series | None = None, panels: pd.Series | None = None
) -> Figure:
    """By default, a series for each model and mode, and a row of panels for each question set."""
    rows = rows.assign(
        series=series_names(rows) if series is None else series,
        panel=rows.questions if panels is None else panels,
    ).dropna(subset=["confidence", "correct"])
    figure, axes = grid(max(1, rows.panel.nunique()), 2)
    looks = styles(rows.series)
    for (left, right), (panel, shown) in zip(axes, rows.groupby("panel", sort=False), strict=False):
        [diagonal] = left.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="perfect calibration")
        width = 0.084 / shown.series.nunique()
        for place, (name, own) in enumerate(shown.groupby("series", sort=False)):
            bins, look = reliability_bins(own.confidence, own.correct), looks[name]
            shift = width * (place + 0.5) - 0.042
            spread = [bins.accuracy - bins.low, bins.high - bins.accuracy]
            x = bins.mean_confidence + shift / 4
            left.errorbar(x, bins.accuracy, spread, linestyle="", elinewidth=1, capsize=2, **look)
            label = f"{fill(legible(str(name)), 48)} (n = {len(own):,})"
            right.bar((bins.bin + 0.5) / 10 + shift, bins.share, width, color=look["color"], linewidth=0)
            right.plot([], [], linestyle="", label=label, **look)
        left.set(
            title=f"{legible(str(panel))}: reliability",
            ylabel="Accuracy, with 95% interval",
            ylim=(-0.03, 1.03),
        )
        right.set(title=f"{legible(str(panel))}: use of each bin", ylabel="Share of answers", ylim=(0, 1.03))
        for axis in (left, right):
            axis.set(xlabel="Stated confidence", xlim=(-0.02, 1.02))
        right.legend(handles=[*right.lines, diagonal], loc="upper left", fontsize="small")
    return figure
