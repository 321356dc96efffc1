"""Questions by name or from a user's file, in a seeded order in which a larger n extends a smaller one."""

import os
import re
from itertools import dropwhile, takewhile
from operator import not_
from pathlib import Path
from typing import Any

import pandas as pd

from calib.errors import CalibError, suggest
from calib.files import as_list, check_file, read_table
from calib.paths import DATA
from calib.question import LETTERS, Question, digest
from calib.sources import SOURCES, Row, load_public

NAMES = ("bundled", "traps", *SOURCES)
COLUMNS = ("question", "answer", "answers", "options", "category")
DEFAULT_TRAPS = 84
MAX_CHARACTERS = 20_000  # of a question with its options


def load_questions(
    name_or_path: str | Path, n: int | None = None, *, seed: int = 0, folder: str | Path | None = None
) -> list[Question]:
    """Up to n questions. Public sets come from `folder`, else $CALIB_QUESTIONS_DIR, else the Hub."""
    if n is not None and (isinstance(n, bool) or not hasattr(n, "__index__") or n < 1):
        raise CalibError(f"n must be a whole number, 1 or more, not {n!r}.")
    check_source(name_or_path)
    if name_or_path == "traps":
        from calib.traps import make_traps

        return make_traps(n or DEFAULT_TRAPS, seed)
    if is_public(name_or_path):
        questions = load_public(str(name_or_path), folder or os.environ.get("CALIB_QUESTIONS_DIR"))
    else:
        questions = _read(DATA / "questions/bundled.jsonl" if name_or_path == "bundled" else name_or_path)
    distinct = {question.fingerprint: question for question in sorted(questions, key=repr)}
    if not distinct:
        raise CalibError(f"The set {name_or_path} holds no questions.")
    return sorted(distinct.values(), key=lambda question: digest(seed, question.fingerprint))[:n]


def is_public(name: str | Path) -> bool:
    return name in SOURCES


def check_source(name_or_path: str | Path) -> None:
    """Refuse an unknown name or a missing file, without loading anything."""
    if name_or_path in NAMES:
        return
    path = Path(name_or_path)
    if not path.suffix and len(path.parts) < 2:
        raise CalibError(f"There is no question set '{name_or_path}'. {suggest(str(name_or_path), NAMES)}")
    check_file(path)


def _read(path: str | Path) -> list[Question]:
    table, name = read_table(path, COLUMNS), Path(path).name
    if "question" not in table or not {"answer", "answers"} & set(table):
        raise CalibError(
            f"{name} needs a header row with the columns 'question' and 'answer' (or 'answers'). "
            f"It has: {', '.join(table)[:200]}."
        )
    if "options" not in table:
        table["options"] = table["choices"] if "choices" in table else option_columns(table)
    questions, first_rows = [], dict[str, int]()
    for number, row in table.filter(COLUMNS).to_dict("index").items():
        try:
            question = Question(_text(row["question"]), *gold(row), _text(row.get("category", "")) or None)
            _check(question)
            if (first := first_rows.setdefault(question.fingerprint, number)) != number:
                raise CalibError(f"the question repeats row {first}. Keep one, with all accepted answers.")
        except CalibError as error:
            raise CalibError(f"{name}, row {number}: {error}") from None
        questions.append(question)
    return questions


def option_columns(table: pd.DataFrame) -> list[list[str]]:
    """Each row's options, where they have a column each: A, B, …, or as option_a, choice_a or option1 starts."""
    letters, numbers = LETTERS.lower(), range(1, len(LETTERS) + 1)
    series = [
        [f"{word}{mark}" for mark in marks]
        for word in ("option_", "option", "choice_", "choice")
        for marks in (letters, range(len(LETTERS)), numbers)
    ]
    found = (list(takewhile(table.__contains__, names)) for names in (*series, letters))
    rows = table[next((names for names in found if len(names) > 1), [])].to_numpy().tolist()
    return [list(dropwhile(not_, reversed(cells)))[::-1] for cells in rows]


def _check(question: Question) -> None:
    if not question.question:
        raise CalibError("the question is missing.")
    if (length := len(question.question) + sum(map(len, question.options))) > MAX_CHARACTERS:
        raise CalibError(f"the question has {length:,} characters, and the limit is {MAX_CHARACTERS:,}.")


def gold(row: Row) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A row's accepted answers and its options. For multiple choice, the answers are letters."""
    answer = row.get("answer", "")
    one = isinstance(answer, str) and not answer.startswith(('["', "['"))
    cells = ([answer] if one else as_list(answer)) + as_list(row.get("answers", ""))
    answers = [text for text in map(_text, cells) if text]
    if not answers:
        raise CalibError("the answer is missing.")
    options = tuple(map(_text, as_list(row.get("options", ""))))
    if not options:
        return tuple(dict.fromkeys(form for answer in answers for form in _forms(answer))), ()
    if not 2 <= len(options) <= len(LETTERS) or "" in options:
        raise CalibError(f"give 2 to {len(LETTERS)} options, none empty, as a list or with | between them.")
    return tuple(dict.fromkeys(_letter(answer, options) for answer in answers)), options


def _text(cell: Any) -> str:
    if not isinstance(cell, str):
        raise CalibError(f"{str(cell)[:60]} is stored as a {type(cell).__name__}. Store it as text.")
    return cell


def _forms(answer: str) -> list[str]:
    """The answer as typed and, where its comma can only be a decimal comma, with a point."""
    decimal = re.fullmatch(r"-?(?![1-9]\d{0,2},\d{3}\b)\d+,\d+ ?%?", answer)
    return [answer, answer.replace(",", ".")] if decimal else [answer]


def _letter(answer: str, options: tuple[str, ...]) -> str:
    letters = list(LETTERS[: len(options)])
    by_text = [letter for letter, option in zip(letters, options, strict=True) if option == answer]
    by_letter = [letter for letter in letters if letter == answer.strip("().").upper()]
    if by_text and by_letter and by_letter[0] not in by_text:
        raise CalibError(
            f"the answer '{answer}' is both a letter and the text of option {by_text[0]}. "
            f"Write '({by_letter[0]})' or '({by_text[0]})'."
        )
    if found := by_letter or by_text:
        return found[0]
    raise CalibError(f"the answer {answer[:60]!r} is neither an option nor a letter from A to {letters[-1]}.")
