"""Writing tables and figures to an output folder. Users' and models' text stays text in each format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

HEADLINE = ("n", "accuracy", "ece", "brier", "auroc")
ENDS = ("_low", "_high")


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """For reading: each number to three places, in one cell with its interval."""
    shown = table.copy()
    numbers = {name for name in table if not any(isinstance(cell, str) for cell in table[name])}
    bounded = [name for name in table if all(name + end in numbers for end in ("", *ENDS))]
    for name in {*table.select_dtypes("floating"), *(name + end for name in bounded for end in ("", *ENDS))}:
        shown[name] = table[name].map(_rounded, na_action="ignore").astype(object).fillna("–")
    for name in bounded:
        low, high = (f"{name}{end}" for end in ENDS)
        shown[name] += (" [" + shown.pop(low) + ", " + shown.pop(high) + "]").where(table[low].notna(), "")
    return shown


def _rounded(value: float) -> str:
    """A fourth place shows which side of 0 a small number is on."""
    value = round(value, 12)  # so that a tie falls the same way, in whatever order it was summed
    return f"{value:.4f}" if 0.00005 < abs(value) < 0.0005 else f"{value:.3f}"


def headline(table: pd.DataFrame, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """A table as people read it. Of a table of metrics, that is the main ones."""
    shown = with_intervals(table)
    if columns is None and set(HEADLINE) <= set(table):
        columns = [*table.columns[: table.columns.get_loc("n")], *HEADLINE]
        columns += [name for name in ("unreadable", "ungraded") if name in table and table[name].any()]
    return shown if columns is None else shown.filter(columns)


def save_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    """As tidy CSV, and as LaTeX."""
    folder.mkdir(parents=True, exist_ok=True)
    table.map(_inert).to_csv(folder / f"{name}.csv", index=False, float_format="%.6g", lineterminator="\n")
    style = (
        with_intervals(table)
        .style.hide()
        .format(escape="latex", na_rep="–")
        .format_index(escape="latex", axis=1)
    )
    style.to_latex(folder / f"{name}.tex", hrules=True, encoding="utf-8")


def save_figure(figure: Any, folder: Path, name: str) -> Path:
    """As PNG and PDF, in one layout, which the figure then keeps. Returns the PNG's path."""
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(png := folder / f"{name}.png", dpi=120)
    figure.set_layout_engine(None)  # laying it out takes longer than drawing it
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return png


def clear(folder: Path, written: Path) -> None:
    """Remove the tables and figures that `written` names, lest an earlier study's pass for this one's."""
    written.mkdir(parents=True, exist_ok=True)
    for marker in written.iterdir():
        for suffix in ("csv", "tex", "png", "pdf"):
            (folder / f"{marker.name}.{suffix}").unlink(missing_ok=True)
        marker.unlink()


def _inert(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
