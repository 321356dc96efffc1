"""A study's samples of questions.

An output folder remembers which questions of a public set it drew, so that a rerun needs no dataset.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from calib.errors import CalibError
from calib.question import Question, digest
from calib.questions import check_source, is_public, load_questions
from calib.store import Record, Store
from calib.study import Experiment, QuestionSet, Study


@dataclass(frozen=True)
class Item:
    """A question as records know it: without its text or its gold answers."""

    questions: str  # the set's name in tables
    source: str  # the set's name or file
    fingerprint: str
    gold: str | None  # a digest, so that changed answers are graded again
    choice: bool
    category: str | None = None
    template: str | None = None

    @property
    def by_rule(self) -> bool:
        """Multiple choice and traps never go to a judge."""
        return self.choice or self.template is not None


class Samples:
    def __init__(self, study: Study, store: Store, offline: bool = False) -> None:
        """When `offline`, nothing is downloaded, and placeholders stand for the questions not yet drawn."""
        self.study, self.store, self.offline = study, store, offline
        self._texts: dict[str, dict[str, Question]] = {}
        labels = [_label(entry.name) for entry in study.questions]
        for entry, label in zip(study.questions, labels, strict=True):
            check_source(entry.name)
            if labels.count(label) > 1:
                raise CalibError(f"Two question sets are called '{label}'. Rename or remove one.")
            if not is_public(entry.name):
                self._load(entry.name)

    def select(self) -> list[Item]:
        """The study's questions, set by set."""
        return [item for entry in self.study.questions for item in self._first(entry)]

    def subsample(self, experiment: Experiment, n: int | None = None) -> list[Item]:
        """An experiment's questions: the first `n`, or its own `n`, of each set that it takes."""
        return self.free_text(experiment, n or getattr(self.study, experiment).n)

    def free_text(self, experiment: Experiment, n: int | None = None) -> list[Item]:
        """The free-text sets that do not skip an experiment: whole, or the first `n` of each."""
        taken = (entry for entry in self.study.questions if experiment not in entry.skip)
        return [item for entry in taken for item in self._first(entry, n) if not item.choice]

    def max_tokens(self, item: Item) -> int:
        own = (entry.max_tokens for entry in self.study.questions if entry.name == item.source)
        return next(own, None) or self.study.max_tokens

    def sample(self, source: str, n: int) -> list[Item]:
        """The first `n` of a set. Of a public set, the questions that this folder drew before come first."""
        if not is_public(source):
            texts = self._load(source, n)
            return [self._own(source, question) for question in list(texts.values())[:n]]
        earlier = [
            r
            for r in self.store["samples"].values()
            if (r["questions"], r["seed"]) == (source, self.study.seed)
        ]
        drawn: Record = max(
            reversed(earlier), key=lambda record: len(record["items"]), default={"items": [], "whole": False}
        )
        items = [Item(source, source, *fields) for fields in drawn["items"]]
        at_hand = source in self._texts or self.study.questions_dir or os.environ.get("CALIB_QUESTIONS_DIR")
        if not at_hand and (len(items) >= n or drawn["whole"]):
            return items[:n]
        if not at_hand and self.offline:
            choice = source.endswith("math")
            return items + [
                Item(source, source, digest(source, i), None, choice) for i in range(len(items), n)
            ]
        texts = self._load(source)
        order = dict.fromkeys([*(item.fingerprint for item in items if item.fingerprint in texts), *texts])
        items = [_item(source, texts[fingerprint]) for fingerprint in list(order)[: max(n, len(items))]]
        fields = [[item.fingerprint, item.gold, item.choice, item.category] for item in items]
        record = {
            "questions": source,
            "seed": self.study.seed,
            "whole": len(items) == len(texts),
            "items": fields,
        }
        self.store.note("samples", digest(record), record)
        return items[:n]

    def adopt(self, question: Question) -> Item:
        """Take on a question that belongs to no set."""
        self._texts.setdefault("", {})[question.fingerprint] = question
        return replace(self._own("", question), questions="own")

    def question(self, item: Item) -> Question:
        texts = self._texts.get(item.source) or self._load(item.source)
        if item.fingerprint not in texts:
            raise CalibError(f"This folder's sample of {item.source} came from another version of that set.")
        return texts[item.fingerprint]

    def _own(self, source: str, question: Question) -> Item:
        """A fingerprint ignores spacing, but in code the indentation changes the question."""
        if len(lines := question.question.splitlines()) > 1:
            layout = digest([line.rstrip() for line in lines if line[:1].isspace() and line.strip()])
            self.store.note("layouts", question.fingerprint, {"layout": layout})
            if self.store["layouts"][question.fingerprint]["layout"] != layout:
                raise CalibError(
                    f"This folder has records of {question.question[:80]!r} with other indentation, which "
                    "it cannot tell apart. Use another folder, or change a word."
                )
        return _item(source, question)

    def _first(self, entry: QuestionSet, n: int | None = None) -> list[Item]:
        size = entry.n or self.study.n
        return self.sample(entry.name, min(size, n or size))

    def _load(self, source: str, n: int | None = None) -> dict[str, Question]:
        endless = source == "traps"
        if source not in self._texts or (endless and len(self._texts[source]) < (n or 0)):
            seed, folder = self.study.seed, self.study.questions_dir
            questions = load_questions(source, n if endless else None, seed=seed, folder=folder)
            self._texts[source] = {question.fingerprint: question for question in questions}
        return self._texts[source]


def _label(source: str) -> str:
    return Path(source).stem


def _item(source: str, question: Question) -> Item:
    gold = digest(question.answers) if question.answers else None
    choice = bool(question.options)
    return Item(
        _label(source), source, question.fingerprint, gold, choice, question.category, question.template
    )
