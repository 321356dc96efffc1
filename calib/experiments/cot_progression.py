"""Section 4.1: read out the benchmark's chains as they unfold."""

from calib.experiments import benchmark
from calib.protocols.answering import read_along
from calib.runs import Run
from calib.steps import READOUT_TOKENS, Step


def along(source: Step, every: int | None = None) -> Step:
    """Read-outs at each tenth of a chain, or at every so many tokens."""
    settings = {"instructions": source.settings["instructions"], "every": every}
    tokens = READOUT_TOKENS * (source.tokens // every if every else 10)
    return Step("progression", read_along, source.subject, source.item, settings, tokens, source)


def _chains(run: Run) -> list[Step]:
    items = run.samples.subsample("progression")
    return [benchmark.chain(run, one, item) for item in items for one in run.subjects.select(continuing=True)]


def plan(run: Run) -> list[Step]:
    return [along(chain) for chain in _chains(run)]


def at_intervals(run: Run) -> list[Step]:
    """Checkpoints that a live rule could use, as they do not depend on the chain's final length."""
    every = run.study.progression.every
    return [along(chain, every) for chain in _chains(run) if every and chain.subject.thinks]


def example(run: Run) -> list[Step]:
    """Figure 1: one chain read out densely, by a reasoning model if there is one."""
    subjects = run.subjects.select("think", continuing=True) or run.subjects.select(continuing=True)
    chains = (benchmark.chain(run, subject, benchmark.example_item(run)) for subject in subjects[:1])
    return [along(chain, run.study.example.every) for chain in chains if plan(run)]


PLANS = (example, plan, at_intervals)
TABLES = ("table_03",)
NEEDS = "free-text questions and an engine that can continue a prefix"
