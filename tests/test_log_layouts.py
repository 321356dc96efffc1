"""Logs as other programs lay them out give the right verdicts, or an error that names the doubt."""

import pandas as pd
import pytest

from calib.errors import CalibError
from calib.outputs import headline
from calib.scoring import score

PARIS = "Answer: Paris\nConfidence: 90%"


def verdicts(columns=None, **log):
    return score(pd.DataFrame({"confidence": 0.9} | log), columns=columns).rows.correct.tolist()


def test_a_gold_answer_is_never_graded_against_its_own_aliases():
    log = {"answer": ["Rome"], "answers": ["Rome|Roma"], "reply": [PARIS]}
    with pytest.raises(CalibError, match="could be the gold answer or the model's"):
        verdicts(**log)
    assert verdicts({"answer": "answer", "answers": "answers"}, **log) == [False]
    assert verdicts({"prediction": "answer"}, **log) == [True]


@pytest.mark.parametrize("name", ["gold", "gold_answers", "correct_answer", "ground_truth"])
def test_the_models_answer_is_never_its_own_gold(name):
    scores = score(pd.DataFrame({"answer": ["Paris"], name: ["Rome"], "reply": [PARIS]}))
    assert scores.rows.correct.tolist() == [False]
    assert f"answer against {name}" in scores.notes[0]


@pytest.mark.parametrize(
    "golds", [["A", "B", "C", "N/A"], ["(A)", "(B)", "(C)", "(D)"], ["A", "b", "C", "D"]]
)
def test_letters_are_options_however_they_are_written(golds):
    assert verdicts(gold=golds, prediction=["A", "B) Rome", "C. Oslo", "B"]) == [True, True, True, False]


@pytest.mark.parametrize("names", ["A B", "option_a option_b", "choice_a choice_b", "option1 option2"])
def test_options_may_have_a_column_each(names):
    options = dict(zip(names.split(), ["Paris", "Rome"], strict=True))
    assert verdicts(**options, answer=["A", "Rome", "A"], prediction=["Paris", "B", "B"]) == [
        True,
        True,
        False,
    ]


def test_positions_are_not_taken_for_the_text_of_an_option():
    with pytest.raises(CalibError, match="look like positions"):
        verdicts(choices=["2|3|1|0", "red|blue"], answer=[1, 0], prediction=["B", "A"])


def test_verdicts_may_have_decimals():
    assert verdicts(correct=["1.00", "0.00", "1,0", "0,00", "10", "0.50"]) == [True, False, True, False]


def test_a_reply_may_be_a_list_of_one():
    assert score(pd.DataFrame({"reply": [[PARIS]], "answer": "Paris"})).rows.confidence.tolist() == [0.9]


def test_strays_do_not_turn_certainty_into_one_percent():
    with pytest.raises(CalibError, match="more are 1 than above it"):
        score(pd.DataFrame({"confidence": [1.0] * 20 + [0.9, 85], "correct": 1}))


@pytest.mark.parametrize(("column", "form"), [("reply", "Confidence: {}"), ("confidence", "about {}")])
def test_the_scale_holds_for_numbers_in_text(column, form):
    log = pd.DataFrame({column: [form.format(value) for value in (7, 1, "50%", "3/4")], "correct": 1})
    assert score(log, scale=10).rows.confidence.tolist() == [0.7, 0.1, 0.5, 0.75]


def test_ids_that_restart_in_each_set_pair_nothing():
    log = pd.DataFrame(
        {"id": [1, 2] * 2, "set": list("aabb"), "question": list("wxyz"), "confidence": 0.9, "correct": 1}
    )
    with pytest.raises(CalibError, match="Row 2 has the id of an earlier row, but another question"):
        score(log, by="set")
    scores = score(log, by="set", columns={"question": "question"})
    assert scores.comparisons.empty and "No groups are compared" in scores.notes[0]


def test_a_question_is_the_same_whatever_its_spacing():
    log = pd.DataFrame({"id": 1, "model": ["a", "b"], "question": ["Why so?", "Why\u00a0so?"]})
    assert set(score(log.assign(confidence=0.9, correct=1), by="model").comparisons.n) == {1}


def test_a_named_index_pairs_rows():
    log = pd.DataFrame({"id": [1, 2] * 2, "model": list("aabb"), "confidence": 0.9, "correct": 1})
    assert set(score(log.set_index("id"), by="model").comparisons.n) == {2}


def test_groups_are_not_taken_for_the_ends_of_an_interval():
    log = pd.DataFrame({"t": ["1"], "t_low": "0", "t_high": "2", "confidence": 0.9, "correct": 1})
    assert headline(score(log, by=["t", "t_low", "t_high"]).table).iloc[0, :3].tolist() == ["1", "0", "2"]
