"""Which of a log's columns holds what. Where the names allow two readings, the user has to choose."""

from collections.abc import Mapping

import pandas as pd

from calib.errors import CalibError, suggest
from calib.files import column_name

ROLES = {
    "confidence": ("confidence",),
    "correct": ("correct", "is_correct"),
    "reply": ("reply", "response", "completion", "output"),
    "answers": ("answers", "gold_answers"),
    "answer": ("gold", "gold_answer", "correct_answer", "ground_truth", "answer"),
    "prediction": ("prediction", "answer"),
    "options": ("options", "choices"),
    "question": ("question_id", "id", "question"),
}
GOLD = {"answer", "answers"}


def find_column(table: pd.DataFrame, name: str) -> str:
    if column_name(name) not in table:
        raise CalibError(f"There is no column '{name}'. {suggest(name, table.columns)}")
    return column_name(name)


def by_role(table: pd.DataFrame, columns: Mapping[str, str]) -> dict[str, str]:
    """The log's column for each role that it fills. `columns` are the user's own choices."""
    if unknown := [role for role in columns if role not in ROLES]:
        raise CalibError(f"A column cannot be mapped to '{unknown[0]}'. {suggest(unknown[0], ROLES)}")
    chosen = {role: find_column(table, name) for role, name in columns.items()}
    for role, names in ROLES.items():
        present = [name for name in names if name in table and name not in chosen.values()]
        if role == "question" and len(present) > 1:  # an id that never repeats may only number the rows
            present.sort(key=lambda name: table[name].astype(str).is_unique)
        if present and role not in chosen and not (role in GOLD and GOLD & set(chosen)):
            chosen[role] = present[0]
    roles = set(chosen)
    gradable = roles & {"reply", "prediction"} and roles & GOLD
    if not (roles & {"confidence", "reply"} and ("correct" in roles or gradable)):
        raise CalibError(
            "A log needs the columns 'confidence' and 'correct', or 'reply' and the gold 'answer'. This one "
            f"has: {', '.join(table)[:300]}. Map other names to these, as in confidence=my_column."
        )
    guessed = {role: name for role, name in chosen.items() if role not in columns}
    if guessed.get("prediction") == "answer" and "reply" in roles and "correct" not in roles:
        _check_prediction(chosen.get("answers", "gold"))
    if guessed.get("question") in ("question_id", "id") and "question" in table:
        _check_ids(table, chosen["question"])
    return chosen


def _check_prediction(aliases: str) -> None:
    if "gold" not in aliases:
        raise CalibError(
            f"Beside '{aliases}', the column 'answer' could be the gold answer or the model's. "
            f"Map answer=answer and answers={aliases} for the first, or prediction=answer for the second."
        )


def _check_ids(table: pd.DataFrame, name: str) -> None:
    pairs = table[[name, "question"]].astype(str)
    pairs = pairs[(pairs != "").all(axis=1)].drop_duplicates()
    pairs = pairs.assign(question=["".join(text.split()) for text in pairs.question]).drop_duplicates()
    if (again := pairs[name].duplicated()).any():
        raise CalibError(
            f"Row {again.idxmax()} has the {name} of an earlier row, but another question. "
            f"Map question=question to pair rows by their text, or question={name} to pair them by {name}."
        )
