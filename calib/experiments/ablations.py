"""Section 4.2: which part of a reasoning model's chain makes it calibrated?"""

from dataclasses import replace

from calib.experiments import benchmark
from calib.prompts import prompt
from calib.protocols.ablating import read_rewrite, read_start, rewrite
from calib.runs import Run
from calib.samples import Item
from calib.steps import READOUT_TOKENS, Step

REWRITES = {  # the prompt, and the label before each rewrite
    "no_epistemic_markers": ("rewrite_markers", "The same reasoning in full, with every hedge removed:"),
    "no_nonlinear_reasoning": ("rewrite_linear", "The same reasoning, with every detour removed:"),
}


def _conditions(run: Run, original: Step) -> list[Step]:
    """A chain in each condition. Confidence reasoning can be taken out only where it was forced in."""
    subject, item, length = original.subject, original.item, original.tokens
    asked, assessment = original.settings["instructions"], original.settings.get("assessment")
    rewriter = run.subjects.assistant(run.study.rewriter)

    def start(unforced: bool) -> Step:
        settings = {"instructions": asked, "unforced": unforced}
        return Step("ablations", read_start, subject, item, settings, READOUT_TOKENS, original)

    def rewritten(name: str, label: str) -> Step:
        settings = {"instructions": prompt(name, label=label), "label": label, "assessment": assessment}
        source = Step("rewrites", rewrite, rewriter, item, settings, length, original)
        return Step("ablations", read_rewrite, subject, item, {"instructions": asked}, length // 4, source)

    steps = {
        "original": original,
        **({"no_confidence_reasoning": start(unforced=True)} if assessment else {}),
        **{condition: rewritten(*how) for condition, how in REWRITES.items()},
        "no_chain": start(unforced=False),
    }
    return [replace(step, labels={"condition": condition}) for condition, step in steps.items()]


def _steps(run: Run, items: list[Item]) -> list[Step]:
    thinkers = run.subjects.select("think", continuing=True)
    chains = (benchmark.chain(run, subject, item) for item in items for subject in thinkers)
    return [step for chain in chains for step in _conditions(run, chain)]


def plan(run: Run) -> list[Step]:
    return _steps(run, run.samples.subsample("ablations"))


def example(run: Run) -> list[Step]:
    """The worked example, by the first reasoning model."""
    return [
        step
        for first in plan(run)[:1]
        for step in _conditions(run, benchmark.chain(run, first.subject, benchmark.example_item(run)))
    ]


PLANS = (example, plan)
TABLES = ("table_04",)
NEEDS = "free-text questions and a reasoning model on an engine that can continue a prefix"
