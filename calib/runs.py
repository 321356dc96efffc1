"""A study at work in an output folder. This is what notebooks and the command call.

run = Run(model="HuggingFaceTB/SmolLM3-3B", questions="my_questions.csv", n=50, out="results")
rows = run.rows(benchmark.plan)  # computes what is missing; a row for each read-out
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from calib.errors import CalibError
from calib.grading import Answer, Grader
from calib.paths import DATA
from calib.runner import Runner
from calib.samples import Samples
from calib.steps import Step, missing
from calib.store import Record, Store
from calib.study_file import load_study
from calib.subjects import Subjects

type Plan = Callable[[Run], list[Step]]


class Run:
    def __init__(
        self,
        study: str | Path | None = None,
        model: str | Sequence[str] | None = None,
        questions: str | Path | Sequence[str] | None = None,
        n: int | None = None,
        max_tokens: int | None = None,
        engine: str | None = None,
        judge: str | None = None,
        out: str | Path = "results",
        settings: dict[str, Any] | None = None,
        *,
        shard: tuple[int, int] | None = None,
        offline: bool = False,
    ) -> None:
        """`settings` overrides anything else in the study, as in `{"cabstop.delta": 0}`.

        Without a study, this is the recorded one, unless a model, questions, a size or an engine is chosen.
        """
        chosen = {
            "models": model,
            "questions": questions,
            "n": n,
            "max_tokens": max_tokens,
            "engine.name": engine,
        }
        chosen = {name: value for name, value in chosen.items() if value is not None}
        study = study or (None if chosen else "recorded")
        if not isinstance(settings, dict | None):
            raise CalibError("settings must be a mapping. With papermill, give it with -y or -f.")
        self.study = load_study(study, chosen | ({"judge": judge} if judge else {}) | (settings or {}))
        self.out, self.shard = Path(str(out)), shard or (1, 1)
        shipped = DATA / "recorded/records" if study == "recorded" else None
        self.store = Store(self.out / "records", shipped, ".{}-of-{}".format(*shard) if shard else "")
        self.subjects = Subjects(self.study, self.store, offline)
        self.samples = Samples(self.study, self.store, offline)
        self.grader = Grader(self.store, self.subjects, self.study.judge)

    def steps(self, *plans: Plan) -> list[Step]:
        """The plans' steps on this shard's questions."""
        return [step for plan in plans for step in plan(self) if self._mine(step)]

    def collect(self, steps: list[Step], retry: bool = False) -> None:
        """Compute and grade whatever these steps lack. If that is nothing, no model is loaded.

        A judge may charge, so only `retry` asks it again where it gave no readable verdict.
        """

        def to_grade() -> list[Answer]:
            return [answer for answer in self.ungraded(steps) if retry or not self.grader.failed(*answer)]

        if not (lacking := missing(steps, self.store)) and not to_grade():
            return
        runner = Runner(self.store, self.samples)
        runner.check(lacking)
        self.grader.check(step.item for step in lacking)
        with self.store.writing():
            try:
                runner.compute([step for step in missing(steps, self.store) if self._mine(step)])
                self.grader.grade(to_grade(), runner)
            finally:
                runner.close()

    def ungraded(self, steps: list[Step]) -> list[Answer]:
        readouts = ((step, r) for step in steps for r in (step.record(self.store) or {}).get("readouts", ()))
        return self.grader.ungraded((step.item, r["answer"]) for step, r in readouts if r["answer"])

    def rows(self, *plans: Plan) -> pd.DataFrame:
        """A row for each read-out of the plans' steps, with its chain, its labels and its verdicts."""
        self.collect(steps := self.steps(*plans))
        rows = pd.DataFrame([row for step in steps for row in self._rows(step)])
        types = {"confidence": float, "correct": "boolean", "correct_rules": "boolean"}
        return rows if rows.empty else rows.astype(types)

    def _rows(self, step: Step) -> list[Record]:
        record, item = step.record(self.store) or {}, step.item
        chain = record.get("chain") or ((step.source and step.source.record(self.store)) or {}).get(
            "chain", {}
        )
        about = {
            "model": step.subject.model.id,
            "mode": step.subject.mode,
            "questions": item.questions,
            "question": item.fingerprint,
            "cluster": item.template or item.fingerprint,
            "category": item.category,
            "choice": item.choice,
            "chain": chain.get("text"),
            **{name: chain.get(name) for name in ("tokens", "unforced", "ending", "forced_ending")},
        }
        return [
            about | step.labels | readout | self.grader.verdicts(item, readout["answer"])
            for readout in record.get("readouts", ())
        ]

    def _mine(self, step: Step) -> bool:
        index, count = self.shard
        return int(step.item.fingerprint, 16) % count == index - 1
