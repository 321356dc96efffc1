"""CDUR's instructed budgets, and the analyses of drift, lock-in and stop rules, against worked values."""

import pandas as pd
import pytest
from scripted import HYBRID, Scripted, speaker

from calib.analysis import drift, lock_in, stopping, tables
from calib.engines.base import Reply
from calib.experiments import cdur_cabstop
from calib.plots.drift import drift as plot_drift
from calib.plots.stopping import cost_against_quality
from calib.protocols.budgets import within_budget, within_budget_by_chat
from calib.protocols.speaker import Speaker
from calib.question import Question
from calib.runs import Run
from calib.steps import missing

ABOUT = {"model": "m", "mode": "no_think", "questions": "traps", "category": "algebra", "ending": "finished"}
HOW = {"instructions": "Count.", "temperature": 0.7}


def replies(*cases, questions=1):
    """Rows from (budget, seed, answer, confidence), the same for each question. The right answer is 4."""
    return pd.DataFrame(
        ABOUT
        | {"question": f"q{i}", "cluster": f"q{i}", "tokens": 10, "correct": answer == "4"}
        | {"budget": budget, "seed": seed, "answer": answer, "confidence": confidence}
        for i in range(questions)
        for budget, seed, answer, confidence in cases
    )


def chains(questions=20):
    """Chains of 256 tokens, unsure at 128 and confidently wrong at the end. Even ones are right at 128."""
    return pd.DataFrame(
        ABOUT
        | {"question": f"q{i}", "cluster": f"q{i}", "cap": 512, "unforced": 256, "cut": cut, "wait": False}
        | {"answer": str(cut), "confidence": 0.95 if cut == 256 else 0.55, "logprobs": [-1.0]}
        | {"correct": cut == 128 and i % 2 == 0, "cost": 10, "answer_cost": 5}
        | {"samples": ["x"] * (cut == 128) * 4, "sample_costs": [4] * (cut == 128) * 4}
        for i in range(questions)
        for cut in range(0, 257, 64)
    )


def test_without_a_budget_the_answer_is_cued_at_once_and_sampled():
    engine = Scripted()
    for seed in (1, 2):
        result = engine.finish(
            within_budget(speaker("no_think"), Question("?"), max_tokens=0, seed=seed, **HOW)
        )
        assert (result["chain"]["tokens"], result["chain"]["ending"]) == (0, "finished")
    assert engine.prompts[0].endswith("</think>\nAnswer:")
    assert len({r.seed for r in engine.requests if getattr(r, "temperature", 0) == 0.7}) == 2


def test_a_capped_reply_is_read_out():
    engine = Scripted(lambda prompt, seed: " 4\n" if prompt.endswith(":") else "So" + " on" * 30)
    result = engine.finish(within_budget(speaker("no_think"), Question("?"), max_tokens=5, seed=1, **HOW))
    assert (result["chain"]["text"], result["chain"]["ending"]) == ("So on on on on", "capped")
    assert result["readouts"][0]["answer"] == "4"


def test_a_chat_reply_that_was_cut_off_is_asked_for_its_answer():
    voice = Speaker(HYBRID, "no_think", None)
    task = within_budget_by_chat(voice, Question("?"), max_tokens=0, seed=1, reminder="Now.", **HOW)
    assert next(task)[0].max_tokens == 64
    [request] = task.send([Reply("Let me see", "", "length", 64)])
    assert [message["content"] for message in request.messages[1:]] == ["Let me see", "Now."]
    with pytest.raises(StopIteration) as done:
        task.send([Reply("Answer: 4\nConfidence: 0.8", "", "end", 9)])
    assert done.value.value["readouts"] == [{"answer": "4", "confidence": 0.8, "cost": 9}]


def test_the_plans_use_each_mode_and_cap_and_a_new_delta_needs_nothing(scripted, tmp_path):
    given = {"questions": "traps", "n": 1, "judge": "rules", "out": tmp_path}
    run = Run(**given, settings={"cdur.max_tokens": 600})
    budgets, [read] = cdur_cabstop.budgets(run), cdur_cabstop.checkpoints(run)
    assert [step.settings["max_tokens"] for step in budgets[::3]] == [0, 128, 512, 600]
    assert len({step.settings["instructions"] for step in budgets}) == 4
    assert ({step.subject.mode for step in budgets}, read.subject.mode) == ({"no_think"}, "think")
    assert "assessment" not in read.source.settings
    run.collect(run.steps(*cdur_cabstop.PLANS))
    other = Run(**given, settings={"cabstop.delta": 0, "cdur.budgets": ["light"], "cdur.seeds": [2]})
    assert not missing(other.steps(*cdur_cabstop.PLANS), other.store)


def test_the_budget_table_pools_seeds_and_gives_their_spread():
    [row] = drift.budget_table(replies(("light", 1, "4", 0.9), ("light", 2, "5", 0.9))).to_dict("records")
    expected = {
        "n": 1,
        "replies": 2,
        "accuracy": 0.5,
        "ece": 0.4,
        "overconfidence": 0.4,
        "confident_wrong": 1,
    }
    expected |= {"accuracy_std": 0.5**0.5, "ece_std": 0.8 * 0.5**0.5}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_peak_is_told_from_a_u():
    rows = replies(("none", 1, "5", 0.3), ("light", 1, "5", 0.9), ("heavy", 1, "5", 0.5), questions=20)
    found = drift.shape_verdicts(drift.shapes(rows), "budgets").query("metric == 'ece'")
    assert found.verdict.tolist() == ["contradicted", "supported"]
    assert found.estimate.tolist() == pytest.approx([0.6, 0.4])
    assert drift.shapes(rows[rows.budget != "none"]).empty


def test_error_that_falls_and_then_stays_is_no_u():
    rows = replies(("none", 1, "5", 0.9), ("light", 1, "5", 0.5), ("heavy", 1, "5", 0.5), questions=20)
    assert set(drift.shapes(rows).verdict) == {"contradicted"}


def test_leaving_out_certainty_hides_its_errors():
    rows = replies(("none", 1, "5", 1.0), ("none", 2, "5", 1.0), ("none", 3, "5", 1.0), ("none", 4, "4", 0.8))
    [row] = drift.without_certainty(rows).to_dict("records")
    assert [row["ece"], row["ece_without_certain"]] == pytest.approx([3.2 / 4, 0.2 / 4])
    assert not drift.published_check().possible.any()


def test_lock_in_is_measured_on_pairs_of_replies():
    rows = replies(
        *[("light", 1, "0.5", 0.6), ("light", 2, "1/2", 0.6), ("light", 3, "7", 0.6)],
        *[("heavy", 1, "1/2", 0.9), ("heavy", 2, "1/2", 0.7), ("heavy", 3, "4", 0.8)],
        questions=20,
    )
    found = lock_in.predictions(rows)
    assert found.estimate.tolist() == pytest.approx([2 / 6, 4 / 10, 0.2, 0.2, 1 / 3, 0.2])
    assert [verdict[0] for verdict in found.verdict] == list("ccsscs")
    tempted = lock_in.tempted(rows, dict.fromkeys(rows.question, "1/2"))
    assert tempted.tempting.tolist() == pytest.approx([2 / 3, 1])
    assert lock_in.predictions(replies(("none", 1, "5", 0.9))).empty


def test_a_reworded_answer_persists():
    found = lock_in.predictions(replies(("light", 1, "80", 0.6), ("heavy", 1, "80 km/h", 0.9)))
    assert found.estimate[:2].tolist() == pytest.approx([1, 0.3])


def test_a_finished_chain_keeps_its_answer_under_larger_hard_budgets():
    hard = drift.hard_budgets(chains(1))
    assert dict(zip(hard.budget, hard.cut, strict=True)) == {0: 0, 64: 64, 128: 128, 256: 256, 512: 256}
    assert tables.summary(hard, "budget").capped.tolist() == [1, 1, 1, 0, 0]


def test_replies_that_skip_their_reasoning_are_counted():
    rows = replies(("light", 1, "4", 0.9), ("light", 2, "5", 0.9), ("light", 3, "5", 0.9))
    assert drift.budget_table(rows.assign(tokens=[0, 0, 30]))[["direct", "tokens"]].values.tolist() == [
        [2, 10]
    ]


@pytest.mark.parametrize(
    ("answer", "confidence", "echoed"),
    [
        ("1/11", 0.0909, 1),
        ("1/64", 0.984375, 1),
        ("93.75%", 0.9375, 1),
        ("1/26", 0.9231, 0),
        ("$0.05", 0.95, 0),
        ("Paris", 0.9375, 0),
        (None, 0.9375, 0),
        ("1/11", None, 0),
    ],
)
def test_a_confidence_that_repeats_the_answer_is_counted(answer, confidence, echoed):
    rows = replies(("none", 1, answer, confidence), ("none", 2, "4", 0.9))
    assert drift.budget_table(rows).echoed.tolist() == [echoed]


def test_drift_is_drawn_on_one_scale():
    rows = replies(("none", 1, "5", 0.96), ("light", 1, "4", 0.92), questions=2)
    panels = plot_drift(drift.budget_table(rows), "Budget").axes
    assert {axis.get_ylim() for axis in panels} == {(-0.03, 1.03)}
    assert not any(axis.get_legend() for axis in panels)
    assert [text.get_text() for text in panels[0].figure.legends[0].texts] == ["m, non-thinking"]
    drawn = [value for axis in panels for value in axis.lines[0].get_ydata()]
    assert drawn == pytest.approx([0.96, 0.08, 0.96**2, 0.08**2, 0, 1, 0.96, 0.92])


@pytest.mark.parametrize(("confidence", "verdict"), [(0.95, "contradicted"), (0.55, "inconclusive")])
def test_the_claimed_fall_is_judged_where_whole_chains_are_never_confidently_wrong(confidence, verdict):
    rows = chains()
    stops = stopping.compared(rows.assign(confidence=confidence, correct=rows.cut == 256), delta=0.1)
    [claimed] = stopping.claims(stops)[1].itertuples()
    assert pd.isna(claimed.estimate) and claimed.verdict == verdict
    frontier = cost_against_quality(stopping.costs_and_quality(stops.assign(parameter=0.1)))
    assert min(frontier.axes[-1].get_ylim()) > -0.05 * max(frontier.axes[-1].get_ylim())


def test_rules_are_compared_with_all_their_tokens():
    stops = stopping.compared(chains(), delta=0.1)
    table = stopping.costs_and_quality(stops).set_index("rule")
    expected = {"no stopping": 266, "CABStop": 154, "fixed budget": 154, "DEER": 266, "Dynasor": 281}
    assert table.tokens.to_dict() == pytest.approx(expected)
    assert stops[stops.rule == "fixed budget"].cut.value_counts().to_dict() == {128: 15, 192: 5}
    assert table.stopped_early.tolist() == [0, 1, 1, 0, 0]
    assert table.confident_wrong[["no stopping", "CABStop"]].tolist() == [20, 0]
    claimed = stopping.claims(stops)[1]
    assert (claimed.estimate[0], claimed.verdict[0]) == (-1, "supported")
    assert stopping.claims(stopping.compared(chains(), delta=0.9))[1].verdict[0] == "contradicted"


def test_examples_are_confident_wrong_replies_at_the_largest_budget():
    rows = replies(("none", 1, "5", 0.9), ("light", 1, "5", 0.9), ("heavy", 1, "5", 0.89))
    assert drift.examples(rows).budget.tolist() == ["light"]
    assert drift.by_category(rows)[["confident_wrong", "none", "light", "heavy"]].values.tolist() == [
        [2, 1, 1, 0]
    ]
    assert drift.examples(rows[rows.budget == "heavy"]).empty


@pytest.mark.parametrize(
    ("heavy", "rival", "estimate", "verdict"),
    [(5, "none", 0.5, "supported"), (30, "heavy", 0, "inconclusive"), (40, "heavy", -0.25, "contradicted")],
)
def test_the_light_budget_must_be_worse_than_every_other_one(heavy, rival, estimate, verdict):
    wrong = {"none": 10, "light": 30, "heavy": heavy}  # of 40 questions
    rows = pd.DataFrame(
        {"budget": budget, "question": number, "cluster": number, "correct": number >= count}
        for budget, count in wrong.items()
        for number in range(40)
    ).assign(model="m", mode="no_think", questions="traps", confidence=0.9)
    [found] = drift.light_is_worst(rows).itertuples()
    assert (found.setting.split()[-1], found.estimate, found.verdict) == (rival, estimate, verdict)
    assert drift.light_is_worst(rows[rows.budget != "light"]).empty
