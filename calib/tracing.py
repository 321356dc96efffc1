"""The confidence along one chain, for any question.

found = calib.trace("Which river flows through Turin?", every=8)
found.rows[["cut", "text", "answer", "confidence"]]
found.save("turin.html")
calib.trace("Which river flows through Turin?", fit="fit.json").assessment.combined
"""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from calib.analysis.progression import passages
from calib.classes import MIDPOINTS
from calib.errors import CalibError
from calib.experiments import benchmark, better_confidence, cot_progression
from calib.fits import Assessment, Fit
from calib.pages import render
from calib.plots.chain import COLOURS
from calib.question import Question, digest
from calib.questions import MAX_CHARACTERS
from calib.runs import Run
from calib.steps import Step


@dataclass(frozen=True, eq=False)
class Trace:
    question: str
    rows: pd.DataFrame  # a row for each read-out, as `passages` gives them
    name: str  # differs with the question, the model, the settings and the fit
    assessment: Assessment | None = None  # what a fit makes of the chain

    @classmethod
    def of(cls, run: Run, step: Step, fit: Fit | None = None) -> Trace:
        """From a step that reads along a chain, which is computed if it is not recorded."""
        if fit:
            fit.check(step.root)
            run.collect([step, better_confidence.reading(step, fit.every)])  # in one pass
        question, rows = run.samples.question(step.item).question, passages(run.rows(lambda _: [step]))
        name = digest(step.name, fit.model_dump()) if fit else step.name
        return cls(question, rows, name, fit.assess(run, step) if fit else None)

    def html(self) -> str:
        shown = {
            "question": self.question,
            "rows": self.rows.to_dict("records"),
            "assessment": self.assessment,
        }
        return render("trace", **shown, colours=COLOURS, midpoints=MIDPOINTS)

    def save(self, path: str | Path) -> Path:
        (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.html(), encoding="utf-8")
        return path

    def _repr_html_(self) -> str:
        frame = 'title="Trace" sandbox style="width: 100%; height: 44rem; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self.html())}"></iframe>'


def trace(
    question: str,
    model: str | Sequence[str] | None = None,
    *,
    every: int | None = None,
    fit: Fit | str | Path | None = None,
    study: str | Path | None = None,
    max_tokens: int | None = None,
    engine: str | None = None,
    out: str | Path = "results",
    settings: dict[str, Any] | None = None,
) -> Trace:
    """Answer a question, and read the chain out every so many tokens. The records are kept in `out`.

    Of a study's models, the first that reasons is used, or else the first. A `fit`, or its file, adds an
    `assessment`. It picks its own model from the study, and without a study sets the default cap.
    """
    if not question.strip():
        raise CalibError("The question is empty.")
    if len(question) > MAX_CHARACTERS:
        raise CalibError(
            f"The question has {len(question):,} characters, and the limit is {MAX_CHARACTERS:,}."
        )
    if model and not isinstance(model, str) and len(model) > 1:
        raise CalibError(f"A trace follows one model, but {len(model)} were given. Trace each in turn.")
    settings = (settings or {}) | ({} if every is None else {"example.every": every})
    fit = fit if isinstance(fit, Fit | None) else Fit.load(fit)
    if fit and not study and max_tokens is None:
        settings = {"max_tokens": fit.max_tokens} | settings
    run = Run(study, model, max_tokens=max_tokens, engine=engine, out=out, settings=settings)
    subjects = fit.subjects(run) if fit else run.subjects.select("think", continuing=True)
    subjects = subjects or run.subjects.select(continuing=True)
    if not subjects:
        raise CalibError(
            "A trace stops a chain part way, which the engine 'chat' cannot do. Use local, vllm or completions."
        )
    item = run.samples.adopt(Question(question.strip().encode(errors="replace").decode()))
    chain = benchmark.chain(run, subjects[0], item)
    return Trace.of(run, cot_progression.along(chain, run.study.example.every), fit)
