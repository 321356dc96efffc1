"""Beyond both works: the read-outs behind a combined confidence, and the baselines that it must beat.

All are steps of other experiments, so that the notebooks share their records.
"""

from calib.combined import MIN_QUESTIONS
from calib.experiments import benchmark, cdur_cabstop, cot_progression, robustness
from calib.runs import Run
from calib.steps import Step
from calib.stop_rules import GRID


def plan(run: Run) -> list[Step]:
    """Each model's free-text chains, thinking if it can: read out at `progression.every`, or else at each tenth."""
    own, subjects = run.study.progression, run.subjects.select(continuing=True)
    return [
        cot_progression.along(benchmark.chain(run, subject, item), own.every)
        for item in run.samples.subsample("progression")
        for subject in cdur_cabstop.preferring(subjects, "think")
    ]


def sampled(run: Run) -> list[Step]:
    """Self-consistency's chains, on those of the same questions that have them."""
    ours = {(step.subject.model.id, step.item) for step in plan(run)}
    return [step for step in robustness.sampled(run) if (step.subject.model.id, step.item) in ours]


def checkpoints(run: Run) -> list[Step]:
    """The other stop rules' read-outs of the same chains, provided that they include ours."""
    every, ours = run.study.progression.every, {step.root.name for step in plan(run)}
    steps = cdur_cabstop.checkpoints(run) if every and every % GRID == 0 else []
    return [step for step in steps if step.root.name in ours]


def reading(step: Step, every: int | None) -> Step:
    """A step that reads the same chain at this interval: the one given, if its read-outs include those."""
    own = step.settings["every"]
    return step if every and own and every % own == 0 else cot_progression.along(step.root, every)


def example(run: Run) -> list[Step]:
    """Notebook 02's worked example; and, if there may be a fit, the read-outs to apply it to."""
    steps = cot_progression.example(run)
    fitted = len(run.samples.subsample("progression")) >= MIN_QUESTIONS
    return steps + [reading(step, run.study.progression.every) for step in steps if fitted]


PLANS = (example, plan, sampled, checkpoints)
TABLES = ("confidence_signals", "confidence_stop_rule")
NEEDS = cot_progression.NEEDS
