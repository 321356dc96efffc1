"""Turn a log made elsewhere into a confidence and a verdict for each row, or the reason that it has none."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from calib.columns import GOLD
from calib.errors import CalibError
from calib.matching import match
from calib.parsing import parse, read_answer, read_confidence
from calib.question import LETTERS
from calib.questions import gold, option_columns

VERDICTS = {
    **dict.fromkeys(("1", "true", "yes", "y", "correct"), 1.0),
    **dict.fromkeys(("0", "false", "no", "n", "incorrect"), 0.0),
}
LETTER = re.compile(r"\(?[A-Za-z][).]?")


def read_log(
    table: pd.DataFrame, roles: Mapping[str, str], scale: float | None
) -> tuple[pd.DataFrame, list[str]]:
    """`confidence` and `correct`, each NaN if unreadable, with a `reason` there; and notes on the reading."""
    log, notes = pd.DataFrame({role: table[name] for role, name in roles.items()}), []
    if not {"correct", "options"} & set(log) and any(options := option_columns(table)):
        log["options"] = options
    if "confidence" not in log or "correct" not in log:
        rows = _read_replies(log, scale)
    else:
        rows = pd.DataFrame({"reason": ""}, index=log.index)
    if "correct" in log:
        verdicts = log.correct.astype(str)
        known = {text: VERDICTS.get(re.sub(r"[.,]0+$", "", text.lower())) for text in verdicts.unique()}
        rows["correct"] = verdicts.map(known).astype(float)
        _blame(rows, log, "correct", "1/0, true/false or yes/no")
    else:
        said, golds = (
            roles.get("prediction") or roles["reply"],
            sorted(roles[role] for role in GOLD & set(roles)),
        )
        notes.append(f"Answers were graded by rule, with no judge: {said} against {' and '.join(golds)}.")
    if "confidence" in log:
        rows["confidence"], scale = _confidences(log.confidence.astype(str).str.normalize("NFKC"), scale)
        _blame(rows, log, "confidence", f"a class name, a percentage or a number from 0 to {scale:g}")
        notes += [f"Confidences were read as out of {scale:g}."] if scale != 1 else []
    else:
        rows.loc[rows.confidence.isna(), "reason"] = "the reply states no confidence on a clear scale"
    return rows, notes


def _blame(rows: pd.DataFrame, log: pd.DataFrame, column: str, expected: str) -> None:
    cells = log[column][faulty := rows[column].isna()]
    rows.loc[faulty, "reason"] = [
        f"{column} {str(cell)[:40]!r} is not {expected}" if cell != "" else f"{column} is empty"
        for cell in cells
    ]


def _confidences(cells: pd.Series, scale: float | None) -> tuple[pd.Series, float]:
    percent = cells.str.endswith("%")
    digits = cells.str.rstrip("% ").str.replace(",", ".")
    numeric = digits.str.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
    numbers = digits.where(numeric).astype("double[pyarrow]").astype(float)
    given, scale = scale, scale or _scale(numbers[~percent], signs=percent.any())
    values = (numbers / np.where(percent, 100, scale)).round(12)
    words = cells[~numeric & ~cells.str.startswith(("[", "{"))]
    read = {text: read_confidence(text, given if scale == 1 else scale) for text in words.unique()}
    values.loc[words.index] = words.map(read).astype(float)
    return values.where(values.between(0, 1)), scale


def _scale(numbers: pd.Series, signs: bool) -> float:
    """1 or 100, as most of the column says: one stray value must not rescale the rest."""
    small, large = numbers[(numbers > 0) & (numbers < 1)], numbers[(numbers > 1) & (numbers <= 100)]
    fewer, more = sorted((small, large), key=len)
    if len(fewer) > max(2, len(more) / 10):
        raise CalibError(
            f"The confidences mix scales: row {small.index[0]} has {small.iloc[0]:g}, and row "
            f"{large.index[0]} has {large.iloc[0]:g}. Put them on one scale, or set scale to 1 or 100."
        )
    if len(small) > len(large) or not (len(large) or signs):
        return 1
    mostly_ones = (numbers == 1).sum() > len(large) > 0
    if mostly_ones or (large.max() <= 10 and not signs):
        raise CalibError(
            f"The highest confidence is {large.max():g}, in row {large.idxmax()}"
            f"{', but more are 1 than above it' * int(mostly_ones)}, so the scale is unclear. "
            "Set scale to the value that means certain, such as 1, 5, 10 or 100."
        )
    return 100


def _read_replies(log: pd.DataFrame, scale: float | None) -> pd.DataFrame:
    golds = [str(cell) for role in GOLD & set(log) for cell in log[role].explode().dropna() if cell != ""]
    lettered = 2 * sum(bool(LETTER.fullmatch(cell)) for cell in golds) > len(golds)
    readings = [
        _read_reply(dict(zip(log.columns, cells, strict=True)), lettered, scale)
        for cells in log.itertuples(index=False, name=None)
    ]
    table = pd.DataFrame(readings, index=log.index, columns=["confidence", "correct", "reason"])
    strays = table.reason[table.reason.str.contains("is neither an option")]
    if len(strays) and all(re.fullmatch(r"\d", cell) for cell in golds):
        raise CalibError(
            f"Row {strays.index[0]}: {strays.iloc[0]}. The gold answers look like positions; write them as letters."
        )
    return table.astype({"confidence": float, "correct": float})


def _read_reply(
    row: dict[str, Any], lettered: bool, scale: float | None
) -> tuple[float | None, bool | None, str]:
    reply, prediction = (_only(row.get(role, "")) for role in ("reply", "prediction"))
    if "correct" in row:
        return parse(reply, scale=scale).confidence, None, ""
    try:
        answers, options = gold(row)
    except CalibError as error:
        return parse(reply, scale=scale).confidence, None, str(error).rstrip(".")
    if lettered and not options and all(map(LETTER.fullmatch, answers)):
        answers, options = gold(row | {"options": list(LETTERS)})
    parsed = parse(reply, options, scale=scale)
    answer = read_answer(prediction, options) if "prediction" in row else parsed.answer
    if answer is None:
        return parsed.confidence, None, "no answer could be read"
    return parsed.confidence, answer in answers if options else match(answer, answers), ""


def _only(cell: Any) -> str:
    """Harnesses that can sample several replies store even one in a list."""
    return str(cell[0] if isinstance(cell, list) and len(cell) == 1 else cell)
