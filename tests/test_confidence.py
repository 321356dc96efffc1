"""The signals, the combined confidence and their tables, on chains whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest
from planted import EVERY, read_outs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from calib import combined, signals
from calib.analysis import confidence, targets
from calib.combined import Logistic
from calib.errors import CalibError

NONE = pd.DataFrame()


@pytest.fixture(scope="module")
def answers():
    return signals.final(read_outs(300))


def chain(cuts, said, **columns):
    first = read_outs(1).iloc[[0] * len(cuts)].reset_index(drop=True)
    return first.assign(**{"cut": cuts, "answer": said, "tokens": cuts[-1], "unforced": cuts[-1]} | columns)


def test_signals_by_hand():
    rows = chain([0, 64, 128, 150], ["the Alps", None, "Urals", "Alps"], confidence=0.95, cost=[5, 6, 7, 8])
    rows = rows.assign(probs=[[0.25, *[0] * 8, 0.75]] * 4, logprobs=[[math.log(0.5), math.log(0.8)]] * 4)
    found = signals.along(rows)
    assert found[list(signals.NAMES)].iloc[-1].tolist() == pytest.approx(
        [0.95, 0.725, 0.4, 1 / 3, 1 / 3, math.log(151)]
    )
    assert found.answer_probability[1] == 0
    assert found.stability[:3].tolist() == [0, 0, 0]
    assert found.probes.tolist() == [0, 5, 11, 18]


def test_support_counts_an_answer_inside_a_sentence_but_not_one_that_is_denied():
    said = ["The Drin flows through it", "Not the Drin", "Osum", None, "Drin", "It is the Drin"]
    found = signals.along(chain([0, 64, 128, 192, 256, 300], said))
    assert found.support[2:].tolist() == pytest.approx([0, 0, 1 / 4, 1 / 5])
    assert not found.stability.any()


def test_a_checkpoint_knows_nothing_of_what_follows():
    rows, names = read_outs(20), list(signals.NAMES)
    whole = signals.live(rows, EVERY).query("cut <= 128")
    cut_off = signals.live(rows[rows.cut <= 128].assign(tokens=128, unforced=128), EVERY)
    np.testing.assert_array_equal(whole[names], cut_off[names])


def test_a_rule_sees_its_own_grid_and_no_forced_reasoning():
    rows = chain([0, 32, 64, 96, 128, 150], list("abcdef"), unforced=100)
    assert signals.live(rows, 64)[["cut", "answer"]].values.tolist() == [[0, "a"], [64, "c"], [100, "f"]]
    assert signals.along(chain([0, 0, 1, 1], "a")).stability.tolist() == [0, 1]


def test_a_chain_with_an_ungraded_read_out_is_left_out_whole():
    rows = read_outs(3)
    rows.loc[1, "correct"] = pd.NA
    assert signals.graded(rows).question.unique().tolist() == ["set-0-1", "set-0-2"]


def test_the_saved_weights_are_scikit_learns_model(answers):
    values = answers[list(signals.NAMES)].to_numpy()
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(values, answers.correct.astype(int))
    ours = Logistic.fit(answers, signals.NAMES)
    assert ours(answers).tolist() == pytest.approx(theirs.predict_proba(values)[:, 1], abs=1e-6)


def test_answers_that_are_all_right_give_a_constant_below_one(answers):
    assert Logistic.fit(answers[:8].assign(correct=True), ["stated"])({"stated": 0.1}) == pytest.approx(0.9)


@pytest.mark.filterwarnings("error")
def test_a_signal_that_never_varies_gets_no_weight():
    weights = Logistic.fit(signals.live(read_outs(30), EVERY).assign(stated=0.85), signals.NAMES).weights
    assert weights["stated"] == 0 < weights["stability"]


def test_an_engine_without_token_probabilities_loses_just_that_signal(answers):
    without = signals.final(read_outs(30).assign(logprobs=None))
    found = set(confidence.scores(without).signal)
    assert "combined" in found and "answer_probability" not in found
    with pytest.raises(CalibError, match="token probabilities"):
        Logistic.fit(answers, signals.NAMES)(without)


def test_a_planted_signal_is_found(answers):
    table = confidence.summary(scores := confidence.scores(answers)).set_index("signal")
    assert set(table.questions) == {"pooled"}
    assert table.auroc["combined"] > 0.85 and abs(table.auroc["stated"] - 0.5) < 0.1
    assert table.brier["stated_recalibrated"] == pytest.approx(table.uncertainty["stated"], abs=0.01)
    assert table.tokens["combined"] - table.tokens["stated"] == pytest.approx(answers.probes.mean())
    assert np.isnan(table.brier["length"]) and table.auroc["length"] > 0
    found = targets.judged(answers, scores, NONE, NONE, NONE, 0.05)
    assert found.verdict[:2].tolist() == ["supported"] * 2
    assert set(found.verdict[3:]) == {"inconclusive"} and set(found.n[3:]) == {0}


def test_noise_meets_no_target():
    noise = signals.final(read_outs(400, informative=False))
    found = targets.judged(noise, confidence.scores(noise), NONE, NONE, NONE, 0.05)
    assert found.verdict[:2].tolist() == ["contradicted"] * 2


@pytest.mark.parametrize("most", [None, 10])
def test_no_fit_sees_the_cluster_that_it_scores(answers, most, monkeypatch):
    def memorise(train, names):
        assert train.cluster.nunique() == (most or 54)
        return lambda test: test.cluster.isin(train.cluster)

    monkeypatch.setattr(Logistic, "fit", memorise)
    seen = combined.out_of_fold(answers.assign(cluster=answers.index // 5), signals.NAMES, most)
    assert len(seen) == 300 and not seen.any()


def test_the_order_of_the_rows_changes_nothing(answers):
    forward, backward = (combined.out_of_fold(rows, signals.NAMES) for rows in (answers, answers[::-1]))
    assert backward.sort_index().tolist() == pytest.approx(forward.tolist())


def test_too_few_questions_leave_the_raw_signals_and_one_line(answers, capsys):
    assert "combined" in set(confidence.scores(answers[:23]).signal)
    assert not {"combined", "stated_recalibrated"} & set(confidence.scores(answers[:22]).signal)
    for count in (23, 22):
        confidence.say_if_few(answers[:count], confidence.NEEDED, "It")
    assert capsys.readouterr().out == "lab/m: It needs 23 graded questions, and has 22.\n"


def test_transfer_fits_on_the_other_set_alone(answers):
    """The signal is reversed in the second set, so only a fit that never saw it can be so wrong there."""
    other = signals.final(read_outs(100, 1, "other"))
    both = confidence.stack([answers[:100], other.assign(correct=~other.correct)])
    table = confidence.transfer(both).query("signal == 'combined'")
    assert table[["fitted_on", "questions"]].values.tolist() == [["set", "other"], ["other", "set"]]
    assert (table.auroc < 0.2).all()
    assert confidence.transfer(confidence.stack([answers, answers.assign(questions="copy")])).empty


def test_more_labels_give_a_better_confidence(answers):
    curve = confidence.learning_curve(answers).query("signal == 'combined'")
    assert curve.labelled.tolist() == [10, 20, 40, 80, 160, 270]
    assert curve.brier.iloc[-1] < curve.brier.iloc[0] - 0.02


def test_tied_answers_are_kept_in_equal_part():
    rows = pd.DataFrame({"confidence": [0.9, 0.6, 0.6, 0.1], "correct": [1, 1, 0, 0], "cluster": range(4)})
    errors = confidence.selective_errors(rows, np.array([0.25, 0.5, 0.75, 1]))
    assert errors[0] == pytest.approx([0, 0.25, 1 / 3, 0.5])


def test_self_consistency_is_agreement_with_the_same_answer(answers):
    first = answers[:1].assign(answer="Oslo")
    sampled = first.iloc[[0] * 5].assign(answer=["oslo", "Oslo.", "Lund", None, "Oslo"], tokens=100, cost=10)
    found = confidence.with_consistency(confidence.scores(confidence.stack([first, answers[1:30]])), sampled)
    assert found.signal.tolist() == ["stated", "combined", "self_consistency"]
    assert found.confidence.iloc[-1] == 0.6
    assert found.spent.iloc[-1] == found.spent[0] + 550


def test_the_ece_target_passes_a_calibrated_model_and_fails_an_overconfident_one():
    draw = np.random.default_rng(0)
    stated = draw.choice([0.25, 0.55, 0.85], (100, 200))
    passed = [
        np.mean([targets.excess_ece(row, draw.random(200) < row - gap)[1] <= 0 for row in stated])
        for gap in (0, 0.2)
    ]
    assert passed[0] >= 0.92 and passed[1] == 0
