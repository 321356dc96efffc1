"""The appendix's plans, and its tables against values worked by hand."""

import statistics

import pandas as pd
import pytest

from calib.analysis import robustness as analysis
from calib.experiments import benchmark, budget_forcing, cot_progression, robustness
from calib.runs import Run
from calib.study import Model
from calib.subjects import Subject

PAIRS = [(Subject(Model(id="m"), "think"), Subject(Model(id="m"), "no_think"))]


def answers(confidence, mode, condition="baseline", n=20, **columns):
    """Wrong answers at one confidence, whose square is therefore the Brier score."""
    fixed = {"model": "m", "questions": "set", "question": range(n), "answer": "Oslo", "correct": False}
    return pd.DataFrame({"mode": mode, "condition": condition, "confidence": confidence} | fixed | columns)


def stack(*frames):
    return pd.concat(frames, ignore_index=True)


# The last ten questions are the benchmark's alone, and would spoil any comparison that took them in.
BASELINE = stack(
    answers([0.3] * 20 + [1] * 10, "think", n=30), answers([0.7] * 20 + [0] * 10, "no_think", n=30)
)


def briers(differences):
    return differences[differences.metric == "brier"].difference.tolist()


def test_plans_reuse_the_benchmark_and_vary_one_thing(tmp_path):
    run = Run(n=2, out=tmp_path, settings={"robustness.n": 1}, offline=True)
    assert [step.name for step in robustness.baseline(run)] == [step.name for step in benchmark.plan(run)]
    prompted = [(step.subject.mode, step.labels["condition"]) for step in robustness.prompted(run)]
    assert prompted == [("no_think", "two_turn"), ("no_think", "top_k"), ("no_think", "multi_step")]
    assert "onfiden" not in robustness.prompted(run)[0].settings["instructions"]
    words, number = (step.settings for step in robustness.scales(run)[:2])
    assert "- Likely\n" in words["instructions"] and not words["numeric"]
    assert "Likely" not in number["instructions"] and number["numeric"]
    sampled = robustness.sampled(run)
    assert {(step.subject.mode, step.settings["temperature"]) for step in sampled} == {("think", 0.6)}
    assert len({step.settings["seed"] for step in sampled}) == 5


def test_sampled_chains_can_cover_more_questions_than_the_other_conditions(tmp_path):
    run = Run(n=4, out=tmp_path, settings={"robustness.n": 1, "robustness.sampled": 3}, offline=True)
    plans = (robustness.prompted, robustness.scales, robustness.sampled)
    assert [len({step.item for step in plan(run)}) for plan in plans] == [1, 1, 3]


def test_a_set_stays_out_of_just_the_experiments_that_it_skips(tmp_path):
    sets = ["triviaqa", {"name": "nonambigqa", "skip": ["robustness"]}]
    run = Run(n=2, out=tmp_path, settings={"questions": sets}, offline=True)
    plans = (robustness.prompted, robustness.sampled, benchmark.plan, cot_progression.plan)
    taken = [{step.item.questions for step in plan(run)} for plan in plans]
    assert taken == [{"triviaqa"}] * 2 + [{"triviaqa", "nonambigqa"}] * 2


def test_a_chat_service_skips_only_the_led_prompts(tmp_path):
    run = Run(
        model=["deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "Qwen/Qwen2.5-7B-Instruct"],
        n=1,
        engine="chat",
        out=tmp_path,
        offline=True,
    )
    assert [len(plan(run)) for plan in robustness.PLANS] == [1, 2, 0, 4, 5]


def test_each_prompt_is_compared_with_the_reasoning_baseline_on_its_own_questions():
    prompted = stack(answers(0.5, "no_think", "two_turn"), answers(0.1, "no_think", "top_k"))
    assert analysis.with_baseline(prompted, BASELINE).question.max() == 19
    assert briers(analysis.prompting_gains(prompted, BASELINE, PAIRS)) == pytest.approx([-0.16, 0.08])


@pytest.mark.parametrize(("name", "experiment"), [("robustness", robustness), ("forcing", budget_forcing)])
def test_an_experiment_that_every_set_skips_has_no_steps(name, experiment, tmp_path):
    run = Run(out=tmp_path, settings={"questions": [{"name": "bundled", "skip": name}]}, offline=True)
    assert benchmark.plan(run) and not run.steps(*experiment.PLANS)


def test_a_bare_number_is_compared_with_the_same_models_classes():
    scales = stack(answers(0.5, "think", "number"), answers(0.9, "no_think", "number"))
    assert briers(analysis.scale_effect(scales, BASELINE)) == pytest.approx([0.16, 0.32])


def test_sampled_runs_are_scored_one_by_one():
    """The runs are under- and overconfident by 0.4 and 0.2; pooled, their ECE would be 0.1."""
    right = [[True] * 18 + [False] * 2, [True] * 6 + [False] * 14]
    sampled = stack(*(answers(0.5, "think", "sampled", run=i + 1, correct=right[i]) for i in range(2)))
    table = analysis.over_runs(sampled, BASELINE).set_index("statistic")
    expected = {"single_run": 0.7, "mean": 0.3, "std": statistics.stdev([0.4, 0.2])}
    assert table.ece.to_dict() == pytest.approx(expected)
    gains = analysis.sampling_gains(sampled, BASELINE, PAIRS).set_index("metric").difference
    assert (gains["ece"], gains["brier"]) == pytest.approx((-0.4, -0.24))


def test_subsets_spread_like_a_binomial_share():
    rows = answers(0.5, "think", n=400, correct=[True, False] * 200)
    table = analysis.over_subsets(rows).set_index("statistic")
    error = (0.25 / 400) ** 0.5
    assert table.accuracy["whole_sample"] == 0.5
    assert table.accuracy["mean"] == pytest.approx(0.5, abs=3 * error / 5**0.5)
    assert 0.25 * error < table.accuracy["std"] < 2 * error
    assert table.brier.tolist() == pytest.approx([0.25, 0.25, 0])
