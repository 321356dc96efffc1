"""Section 5: make reasoning models think on, and compare the pairs' calibration by size."""

from calib.experiments import benchmark
from calib.protocols.forcing import stop_unforced, think_on
from calib.runs import Run
from calib.samples import Item
from calib.steps import READOUT_TOKENS, Step
from calib.subjects import Subject

NUDGE = "Wait,"


def rounds(run: Run, subject: Subject, item: Item) -> list[Step]:
    """Round 0 and the forced rounds. Each extends the one before, by at most half the chain's cap."""
    chain = benchmark.chain(run, subject, item)
    settings = {"instructions": chain.settings["instructions"]}
    steps = [Step("forcing", stop_unforced, subject, item, settings, READOUT_TOKENS, chain, (), {"round": 0})]
    cap = max(1, run.samples.max_tokens(item) // 2)
    settings = settings | {"nudge": NUDGE, "max_tokens": cap, "cut_loops": run.study.cut_loops}
    tokens = min(cap, 150 + cap // 8) + READOUT_TOKENS
    for number in range(1, run.study.forcing.rounds + 1):
        steps.append(
            Step("forcing", think_on, subject, item, settings, tokens, steps[-1], (), {"round": number})
        )
    return steps


def plan(run: Run) -> list[Step]:
    thinkers = run.subjects.select("think", continuing=True)
    items = run.samples.subsample("forcing")
    return [step for item in items for subject in thinkers for step in rounds(run, subject, item)]


def sized_pairs(run: Run) -> list[tuple[Subject, Subject]]:
    return [pair for pair in run.subjects.pairs() if pair[0].model.size]


def by_size(run: Run) -> list[Step]:
    """The benchmark's free-text chains, for both sides of every pair whose size is known."""
    sides = {(side.model.id, side.mode): side for pair in sized_pairs(run) for side in pair}
    items = run.samples.free_text("forcing")
    return [benchmark.chain(run, side, item) for item in items for side in sides.values()]


def example(run: Run) -> list[Step]:
    return [
        step for first in plan(run)[:1] for step in rounds(run, first.subject, benchmark.example_item(run))
    ]


PLANS = (example, plan, by_size)
TABLES = ("budget_forcing", "model_scale")
NEEDS = (
    "free-text questions and a reasoning model that can continue a prefix, or has a size and a counterpart"
)
