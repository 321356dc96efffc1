"""The progress line's token counts, against sums worked by hand."""

import pytest

from calib import costs
from calib.experiments import ablations, budget_forcing
from calib.runs import Run


@pytest.fixture
def run(tmp_path):
    run = Run(n=1, out=tmp_path, offline=True)
    with run.store.writing():
        yield run


def record(run, step, tokens=None, readouts=(15,)):
    chain = {} if tokens is None else {"chain": {"text": "x" * tokens, "tokens": tokens}}
    run.store.add(step.kind, step.key(run.store), chain | {"readouts": [{"cost": cost} for cost in readouts]})


def test_a_forced_round_costs_only_what_it_adds(run):
    rounds = budget_forcing.plan(run)
    for step, tokens in zip([rounds[0].source, *rounds], [600, 550, 580, 700], strict=True):
        record(run, step, tokens)
    assert [costs.spent(step, run.store) for step in [rounds[0].source, *rounds]] == [615, 15, 45, 135]


def test_a_rewriter_reads_the_chain_and_the_model_reads_the_rewrite(run):
    last = next(step for step in ablations.plan(run) if step.labels["condition"] == "no_epistemic_markers")
    record(run, last.root, 600)
    record(run, last.source, 120, readouts=())
    record(run, last)
    assert [costs.spent(step, run.store) for step in (last.source, last)] == [720, 135]


def test_a_recorded_chain_is_read_again_once(run):
    chain, *others = ablations.plan(run)
    starts = [step for step in others if step.source.name == chain.name]
    assert costs.expected(starts, run.store) == 2 * 16
    record(run, chain, 600)
    assert costs.expected(starts, run.store) == 2 * 16 + 600


def test_the_guess_for_rewrites_is_near_what_the_recorded_ones_took(tmp_path):
    run = Run("recorded", out=tmp_path, offline=True)
    readings = [step for step in ablations.plan(run) if step.labels["condition"] in ablations.REWRITES]
    for steps in (readings, [step.source for step in readings]):
        spent = sum(costs.spent(step, run.store) for step in steps)
        assert sum(step.tokens for step in steps) == pytest.approx(spent, rel=0.3)
