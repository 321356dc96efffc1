"""Metrics, intervals and paired comparisons for results produced elsewhere."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from calib.bootstrap import compare, summarise
from calib.columns import ROLES, by_role, find_column
from calib.errors import CalibError
from calib.files import column_name, read_table, tidy
from calib.logs import read_log

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_GROUPS = 200
GROUPS_A_PANEL = 6
ALL_PAIRS_UP_TO = 8  # groups; with more, each is compared with the first
COMPARED = ["metric", "n", "treated", "control", "difference", "low", "high"]


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # a row for each group
    comparisons: pd.DataFrame  # a row for each metric and pair of groups that share questions
    unreadable: pd.DataFrame  # row, reason
    rows: pd.DataFrame  # the readable rows: the `by` columns, question, confidence, correct
    notes: list[str]  # how the log was read, to show beside the table

    def to_json(self) -> str:
        """The results alone: the same for the same data, whatever the file's name, format or row order."""
        frames = {"table": self.table, "comparisons": self.comparisons}
        results = {name: json.loads(frame.to_json(orient="records")) for name, frame in frames.items()}
        return json.dumps({**results, "unreadable": len(self.unreadable)}, indent=2)

    def plot(self) -> "Figure":  # noqa: UP037  # unquoted, inspect.signature would fail on it
        """The reliability plot, with a series for each group."""
        from calib.plots.glyphs import legible
        from calib.plots.reliability import reliability

        keys = self.rows.drop(columns=["question", "confidence", "correct"])
        group = keys.groupby(list(keys)).ngroup() if len(keys.columns) else pd.Series(0, keys.index)
        firsts = group.drop_duplicates()
        names = {number: legible(" / ".join(keys.loc[row])) or "all" for row, number in firsts.items()}
        parts = {
            n: f"Part {n // GROUPS_A_PANEL + 1}" if len(names) > GROUPS_A_PANEL else "Log" for n in names
        }
        rows = self.rows.loc[group.sort_values(kind="stable").index, ["confidence", "correct"]]
        return reliability(rows, group.map(names), group.map(parts))


def score(
    source: str | Path | pd.DataFrame,
    by: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    scale: float | None = None,
) -> Scores:
    """Score a log, in groups by the `by` columns.

    `columns` maps our names to the log's, as in {"confidence": "p"}. `scale` is the number that means
    certain, if it is not to be decided from the column.
    """
    if scale is not None and not 0 < scale < np.inf:
        raise CalibError(f"scale must be above 0, not {scale}.")
    by, columns = [by] if isinstance(by, str) else list(by or []), columns or {}
    table = _table(source, set(map(column_name, chain(by, columns.values(), *ROLES.values()))))
    names = [find_column(table, name) for name in by]
    keys, roles = table[list(dict.fromkeys(names))].astype(str), by_role(table, columns)
    rows, notes = read_log(table, roles, scale)
    readable = rows.confidence.notna() & rows.correct.notna()
    unreadable = rows.pop("reason")[~readable].rename_axis("row").reset_index()
    if not readable.any():
        raise CalibError(f"No row can be scored. Row {unreadable.row[0]}: {unreadable.reason[0]}.")
    rows["group"] = keys.groupby(list(keys)).ngroup() if names else 0
    if (count := rows.group.max() + 1) > MAX_GROUPS:
        raise CalibError(f"{', '.join(keys)} makes {count:,} groups, and the limit is {MAX_GROUPS}.")
    rows["question"] = _question_numbers(rows, table.get(roles.get("question")))
    firsts = rows.group.drop_duplicates().sort_values()
    settings = keys.loc[firsts.index].reset_index(drop=True)
    parts = [part for _, part in rows[readable].groupby("group")]
    summary = _summary(rows, readable)
    if clash := set(keys) & {*summary, "question", "confidence", "correct"}:
        raise CalibError(f"Cannot group by '{clash.pop()}', a name that the results use. Rename the column.")
    comparisons = pd.DataFrame(
        _comparisons(parts, settings), columns=["treated_group", "control_group", *COMPARED]
    )
    if len(parts) > 1 and comparisons.empty:
        notes.append("No groups are compared: that needs a 'question' or 'id' that they share.")
    return Scores(
        pd.concat([settings, summary], axis=1),
        comparisons,
        unreadable,
        pd.concat([keys, rows[["question", "confidence", "correct"]]], axis=1)[readable].astype(
            {"correct": bool}
        ),
        notes + _repeats(rows),
    )


def _table(source: str | Path | pd.DataFrame, expected: set[str]) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        return read_table(source, expected)
    named = [name for name in source.index.names if name is not None and name not in source]
    if (table := tidy(source.reset_index(named).reset_index(drop=True), expected)).empty:
        raise CalibError("There are no rows to score.")
    return table


def _question_numbers(rows: pd.DataFrame, ids: pd.Series | None) -> np.ndarray:
    """Numbers that ignore the order of the rows. A row without an id is a question of its own."""
    ids = pd.Series("", rows.index) if ids is None else ids.astype(str)
    numbers = pd.factorize(ids, sort=True)[0]
    alone = np.flatnonzero(ids == "")
    order = np.lexsort(rows[["correct", "confidence", "group"]].to_numpy()[alone].T)
    numbers[alone[order]] = len(rows) + np.arange(len(alone))
    return numbers


def _summary(rows: pd.DataFrame, readable: pd.Series) -> pd.DataFrame:
    summary = summarise(rows, ["group"]).set_index("group").sort_index()
    counts = readable.groupby(rows.group)
    summary = summary.assign(n=counts.sum(), unreadable=counts.size() - counts.sum())
    return summary.rename(columns={"clusters": "questions"}).drop(columns=["capped", "looped", "ungraded"])


def _comparisons(parts: list[pd.DataFrame], settings: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Pairs of groups that differ in one column and share questions."""
    members, labels = {part.group.iloc[0]: part for part in parts}, settings.to_numpy()
    for column in settings:
        families: dict[tuple[str, ...], list[int]] = {}
        for group in members:
            families.setdefault(tuple(settings.drop(columns=column).loc[group]), []).append(group)
        for family in families.values():
            pairs = list(combinations(family, 2))
            for control, treated in pairs if len(family) <= ALL_PAIRS_UP_TO else pairs[: len(family) - 1]:
                if members[treated].question.isin(members[control].question).any():
                    both = pd.concat([members[treated], members[control]])
                    names = {"treated_group": treated, "control_group": control}
                    for row in compare(both, "group", treated, control).to_dict("records"):
                        yield row | {side: " / ".join(labels[group]) for side, group in names.items()}


def _repeats(rows: pd.DataFrame) -> list[str]:
    key = rows.question * MAX_GROUPS + rows.group
    if not (again := key.duplicated()).any():
        return []
    row = again.idxmax()
    return [
        f"Rows that repeat a question within a group: {again.sum():,} (row {row} repeats row "
        f"{(key == key[row]).idxmax()}). All count, and are resampled together. If they come from different "
        "models or settings, group by that column."
    ]
