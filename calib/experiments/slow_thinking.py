"""Section 4.3: non-reasoning models answer with and without examples of a reasoning model's chains."""

from dataclasses import replace

from calib.errors import CalibError
from calib.experiments import benchmark
from calib.prompts import prompt
from calib.protocols.imitating import imitate
from calib.runs import Run
from calib.samples import Item
from calib.steps import Step
from calib.subjects import Subject

EXEMPLARS = 3


def held_out(run: Run) -> list[Item]:
    """The exemplars' questions: the first of their set, but of `bundled` the last, which few studies reach."""
    source = run.study.slow_thinking.exemplars
    items = run.samples.sample(source, 1_000 if source == "bundled" else EXEMPLARS)[-EXEMPLARS:]
    if len(items) < EXEMPLARS:
        raise CalibError(f"slow_thinking.exemplars needs {EXEMPLARS} questions; {source} has {len(items)}.")
    return items


def _teachers(run: Run) -> list[tuple[Subject, Subject]]:
    """Each non-reasoning model after the one that it imitates: its pair's, or else the study's first."""
    thinkers = run.subjects.select("think", continuing=True)
    pairs = [(thinker, plain.model.id) for thinker, plain in run.subjects.pairs() if thinker.continues]
    return [
        (next((thinker for thinker, paired in pairs if paired == pupil.model.id), thinkers[0]), pupil)
        for pupil in (run.subjects.select("no_think") if thinkers else ())
    ]


def _steps(run: Run, items: list[Item], teachers: list[tuple[Subject, Subject]]) -> list[Step]:
    steps = []
    for teacher, pupil in teachers if items else ():
        examples = tuple(benchmark.chain(run, teacher, item) for item in held_out(run))
        seen = {step.item.fingerprint for step in examples}
        shown = {"frame": prompt("exemplars", exemplars="$exemplars"), "tags": teacher.model.tags}
        for item in (item for item in items if item.fingerprint not in seen):
            baseline = benchmark.chain(run, pupil, item, labels={"condition": "baseline"})
            taught = replace(
                baseline,
                kind="slow_thinking",
                protocol=imitate,
                settings=baseline.settings | shown,
                tokens=baseline.tokens * 3 // 2,
                examples=examples,
                labels={"condition": "slow_thinking"},
            )
            steps += [baseline, taught]
    return steps


def plan(run: Run) -> list[Step]:
    return _steps(run, run.samples.subsample("slow_thinking"), _teachers(run))


def exemplars(run: Run) -> list[Step]:
    return list({shown.name: shown for step in plan(run) for shown in step.examples}.values())


def example(run: Run) -> list[Step]:
    """The worked example, by the first non-reasoning model."""
    return _steps(run, [benchmark.example_item(run)], _teachers(run)[:1]) if plan(run) else []


PLANS = (exemplars, example, plan)
TABLES = ("table_05",)
NEEDS = "free-text questions, a non-reasoning model, and a reasoning model on an engine that can continue a prefix"
