"""How often each confidence class is stated in each condition."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from calib.calibration import BINS, bin_of
from calib.classes import MIDPOINTS
from calib.plots import grid, series_names, styles


def class_shares(rows: pd.DataFrame) -> Figure:
    """A row of panels for each model and a column for each condition, with the question sets pooled."""
    rows = rows.assign(series=series_names(rows))
    models, looks = list(rows.series.unique()), styles(rows.condition)
    figure, axes = grid(len(models), len(looks), width=max(2.7, 8 / len(looks)), height=3.4)
    for panels, model in zip(axes, models, strict=True):
        for axis, (condition, look) in zip(panels, looks.items(), strict=True):
            stated = rows.confidence[(rows.series == model) & (rows.condition == condition)].dropna()
            if n := len(stated):
                counts = np.bincount(bin_of(stated.to_numpy()), minlength=BINS)
                ends = np.array([binomtest(count, n).proportion_ci(method="wilson") for count in counts])
                spread = np.abs(ends.T - counts / n) * (counts > 0)
                faint = {"lw": 1, "alpha": 0.35}
                axis.bar(MIDPOINTS, counts / n, 0.09, yerr=spread, color=look["color"], error_kw=faint)
            title = f"{condition.replace('_', ' ')}\nn = {n:,}"
            axis.set(title=title, xlabel="Stated confidence", xlim=(0, 1), ylim=(0, 1.03))
        panels[0].set_ylabel(f"{model}\nShare, with 95% interval")
    return figure
