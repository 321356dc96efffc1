"""A combined confidence and its stop rule, fitted on a run's records and kept as plain JSON.

calib.fit(calib.Run(study="mine.toml"), risk=0.05).save("fit.json")
calib.trace("Who wrote Middlemarch?", fit="fit.json").assessment
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from calib import combined, risk_control, signals
from calib.combined import Logistic
from calib.errors import CalibError, suggest
from calib.experiments import better_confidence
from calib.runs import Run
from calib.steps import Step
from calib.study import Count, Mode, Settings, StopRule, invalid
from calib.subjects import Subject

FORMAT = 1
NEEDS_EVERY = "A stop rule needs read-outs at fixed intervals: set progression.every, for example to 64."


class Origin(Settings):
    """The model and the prompt that a fit holds for. Prompts are named by their digests, as in records."""

    model: str
    mode: Mode
    revision: str | None
    setup: dict[str, Any]
    instructions: str
    assessment: str | None

    @classmethod
    def of(cls, chain: Step) -> Self:
        known = chain.provenance | chain.provenance["settings"]
        return cls.model_validate_json(json.dumps({name: known.get(name) for name in cls.model_fields}))


class Certified(StopRule):
    confidence: Logistic  # at a checkpoint
    threshold: float = Field(ge=0, le=1)


@dataclass(frozen=True)
class WouldStop:
    """What the stop rule returns."""

    early: bool  # False if it lets the chain end
    tokens: int  # the chain's length there
    spent: int  # with every probe
    answer: str | None
    confidence: float
    risk: float


@dataclass(frozen=True)
class Assessment:
    """A whole chain's answer with both confidences, and where the fit's stop rule would have ended it."""

    answer: str | None
    stated: float
    combined: float
    signals: dict[str, float]
    stop: WouldStop | None  # None if the fit has no stop rule
    note: str | None  # why it has none

    def lines(self) -> list[str]:
        if not (stop := self.stop):
            outcome = f"The fit has no stop rule. {self.note or ''}".strip()
        elif stop.early:
            outcome = (
                f"At a risk of {100 * stop.risk:g}%, it would have stopped at token {stop.tokens:,} "
                f"({stop.spent:,} with probes), at a confidence of {stop.confidence:.2f}, "
                f"with the answer: {stop.answer or '(no answer)'}"
            )
        else:
            outcome = f"At a risk of {100 * stop.risk:g}%, it would not have stopped early."
        return [f"Combined confidence: {self.combined:.2f}", outcome]


class Fit(Settings):
    format: int = FORMAT
    made_for: Origin
    questions: Count  # how many it was fitted on
    max_tokens: Count  # the cap on their chains
    every: Count | None  # tokens between read-outs; None for each tenth of the chain
    confidence: Logistic  # of a whole chain
    stop: Certified | None = None
    note: str | None = None  # why there is no stop rule

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.stop and not self.every:
            raise ValueError("a stop rule needs 'every'")
        for model in (self.confidence, *([self.stop.confidence] if self.stop else [])):
            if unknown := set(model.weights) - set(signals.NAMES):
                raise ValueError(
                    f"there is no signal '{min(unknown)}'. {suggest(min(unknown), signals.NAMES)}"
                )
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            fields = json.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
            version = fields["format"]
        except OSError as error:
            raise CalibError(f"Cannot read the fit {path}: {error.strerror}.") from None
        except ValueError, KeyError, TypeError:
            raise CalibError(f"{path} is not a fit, which is a JSON object with a 'format'.") from None
        if version != FORMAT:
            raise CalibError(f"{path} has fit format {version!r}, and this calib reads format {FORMAT}.")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise invalid(error, f"the fit {path}") from None

    def save(self, path: str | Path) -> Path:
        """To a file; or into a folder that exists, under the model's name."""
        if (path := Path(path).expanduser()).is_dir():
            path /= "fit_{}.json".format(re.sub(r"[^\w.-]+", "_", self.made_for.model).strip("._")[-100:])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return path

    def subjects(self, run: Run) -> list[Subject]:
        """The fit's model in the run's study, in the fit's mode. Another model is refused by its name alone."""
        ours, ids = self.made_for, [model.id for model in run.study.models]
        if ours.model not in ids:
            raise CalibError(
                f"The fit was made for {ours.model}, not {' or '.join(ids)}. Use that model, or refit."
            )
        found = (one for one in run.subjects.select(continuing=True) if one.model.id == ours.model)
        return sorted(found, key=lambda one: one.mode != ours.mode)

    def check(self, chain: Step) -> None:
        """Refuse a chain of another model or prompt. A server's revision is unknown, and passes."""
        ours, theirs = self.made_for.model_dump(), Origin.of(chain).model_dump()
        words = {"instructions": "prompt", "assessment": "forced confidence prompt"}
        for name in ours:
            if ours[name] != theirs[name] and (name != "revision" or (ours[name] and theirs[name])):
                raise CalibError(
                    f"The fit was made for another {words.get(name, name)}: {ours[name]}, not {theirs[name]}. "
                    "Use the study that it came from, or refit."
                )

    def assess(self, run: Run, step: Step) -> Assessment:
        """Apply the fit to the chain that a step reads along."""
        self.check(step.root)
        rows = run.rows(lambda _: [better_confidence.reading(step, self.every)])
        [last] = signals.final(rows, self.every).to_dict("records")
        stop = None
        if self.stop and self.every:
            rule = risk_control.CombinedStop(self.stop.confidence, self.every, self.stop.threshold)
            [end] = rule.apply(signals.live(rows, self.every)).to_dict("records")
            stop = WouldStop(
                end["early"], end["cut"], end["spent"], _answer(end), end["confidence"], self.stop.risk
            )
        used = {name: last[name] for name in self.confidence.weights}
        return Assessment(_answer(last), last["stated"], float(self.confidence(used)), used, stop, self.note)


def fit(run: Run, model: str | None = None, *, risk: float | None = None) -> Fit:
    """Fit on a run's graded free-text questions, computing any read-outs that it lacks.

    A `risk` that cannot be certified is an error. Without one the study's is tried, and if that cannot be
    certified the fit has no stop rule, and a `note` that says why.
    """
    try:
        wanted = StopRule.model_validate(
            run.study.stop_rule.model_dump() | ({} if risk is None else {"risk": risk})
        )
    except ValidationError as error:
        raise invalid(error, "the stop rule") from None
    steps, every = _steps(run, model), run.study.progression.every

    def obstacle(have: int) -> str | None:
        """Why so many questions give no stop rule, if that can be borne."""
        if have < combined.MIN_QUESTIONS:
            raise CalibError(combined.too_few("A fit", combined.MIN_QUESTIONS, have))
        needed = risk_control.to_learn(wanted)
        few = combined.too_few(risk_control.describe(wanted), needed, have) if have < needed else None
        if (reason := few if every else NEEDS_EVERY) and risk is not None:
            raise CalibError(reason)
        return reason

    obstacle(len({step.item.template or step.item.fingerprint for step in steps if step.item.gold}))
    rows = signals.graded(run.rows(lambda _: steps))
    note, answers, stop = obstacle(combined.size(rows)), signals.final(rows), None
    if every and not note:
        rule = risk_control.learn(signals.live(rows, every), every, wanted)
        stop = Certified(**wanted.model_dump(), confidence=rule.confidence, threshold=rule.threshold)
    return Fit(
        made_for=Origin.of(steps[0].root),
        questions=len(answers),
        max_tokens=max(step.root.settings["max_tokens"] for step in steps),
        every=every,
        confidence=Logistic.fit(answers, signals.to_fit(answers)),
        stop=stop,
        note=note,
    )


def _steps(run: Run, model: str | None) -> list[Step]:
    if not (steps := better_confidence.plan(run)):
        raise CalibError(f"A fit needs {better_confidence.NEEDS}.")
    ids = list(dict.fromkeys(step.subject.model.id for step in steps))
    if model is None and len(ids) > 1:
        raise CalibError(f"A fit is for one model. Choose from: {', '.join(ids)}.")
    if model not in (None, *ids):
        raise CalibError(f"The study reads out no model '{model}'. {suggest(str(model), ids)}")
    return [step for step in steps if model in (None, step.subject.model.id)]


def _answer(row: dict[Any, Any]) -> str | None:
    return row["answer"] if isinstance(row["answer"], str) else None
