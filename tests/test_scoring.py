import inspect
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

from calib.errors import CalibError
from calib.logs import read_log
from calib.scoring import Scores, score


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    confidence = random.integers(0, 101, 60) / 100
    names = {"id": [*range(30)] * 2, "model": ["a"] * 30 + ["b"] * 30}
    return pd.DataFrame({**names, "confidence": confidence, "correct": random.random(60) < confidence})


def confidences(cells, scale=None):
    table = pd.DataFrame({"confidence": cells, "correct": "1"})
    rows, _ = read_log(table, {name: name for name in table}, scale)
    return rows.confidence.fillna(-1).tolist()


def test_metrics_and_comparisons_agree_with_scikit_learn(log):
    scores = score(log.iloc[:-5], by="Model")
    a, b = log.iloc[:30], log.iloc[30:-5]
    assert scores.table[["model", "n"]].to_numpy().tolist() == [["a", 30], ["b", 25]]
    assert scores.table.auroc[0] == pytest.approx(roc_auc_score(a.correct, a.confidence))
    brier = scores.comparisons.set_index("metric").loc["brier"]
    assert (brier.treated_group, brier.control_group, brier.n) == ("b", "a", 25)
    expected = brier_score_loss(b.correct, b.confidence) - brier_score_loss(a.correct[:25], a.confidence[:25])
    assert brier.low < brier.difference == pytest.approx(expected)


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_json_ignores_format_scale_and_row_order(log, tmp_path, dropped):
    log = log.drop(columns=dropped)
    shuffled = log.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    shuffled.astype({"confidence": "float32"}).to_parquet(tmp_path / "b.parquet")
    percent = shuffled.assign(confidence=shuffled.confidence * 100, correct=shuffled.correct.astype(int))
    percent.to_excel(tmp_path / "c.xlsx")
    expected = score(log, "model").to_json()
    assert [score(path, "model").to_json() for path in tmp_path.iterdir()] == [expected] * 3
    assert bool(json.loads(expected)["comparisons"]) == (not dropped)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "1"], [0, 1]),
        (["1", "0.5", "50", "90"], [0.01, 0.005, 0.5, 0.9]),
        (["0.9", "0,8", "1", "85"], [0.9, 0.8, 1, -1]),
        (["0.9", "1 %", "Likely", "7/10"], [0.9, 0.01, 0.65, 0.7]),
        (["０．９", "８０％", "70\u202f%"], [0.9, 0.8, 0.7]),
        (["80%", "1"], [0.8, 0.01]),
        (["50", "101", "-3", "nan", "inf", "", "high", "[0.2, 0.8]"], [0.5] + [-1] * 7),
    ],
)
def test_the_scale_is_decided_once_for_a_column(cells, expected):
    assert confidences(cells) == expected


def test_a_doubtful_scale_must_be_given():
    with pytest.raises(CalibError, match="scale is unclear"):
        confidences(["1", "7", "10"])
    with pytest.raises(CalibError, match="mix scales"):
        confidences(["0.9", "90"] * 3)
    assert confidences(["1", "7", "10"], scale=10) == [0.1, 0.7, 1]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(0, 100), max_size=8))
def test_percentages_and_fractions_read_alike(numbers):
    numbers = [*numbers, 50]
    fractions = [number / 100 for number in numbers]
    assert confidences(list(map(str, numbers))) == confidences(list(map(str, fractions))) == fractions


def test_unreadable_rows_are_counted_and_shown(tmp_path):
    (path := tmp_path / "log.csv").write_text("m,P,ok\na,0.9,Yes\n\na,,no\na,0.5,maybe\nb,?,1\n")
    scores = score(path, "m", {"confidence": "P", "correct": "ok"})
    assert scores.unreadable.row.tolist() == [4, 5, 6]
    assert "'maybe'" in scores.unreadable.reason[1]
    a, b = json.loads(scores.to_json())["table"]
    assert (a["n"], a["unreadable"], a["auroc"], b["n"], b["brier"]) == (1, 2, None, 0, None)


def test_replies_are_parsed_and_graded():
    replies = ["Answer: Oslo\nConfidence: 90%", "Answer: Bergen\nConfidence: Unlikely", "Answer: Oslo"]
    scores = score(pd.DataFrame({"response": replies, "answers": [["Christiania", "Oslo"]] * 3}))
    assert scores.rows[["confidence", "correct"]].to_numpy().tolist() == [[0.9, True], [0.35, False]]
    assert scores.unreadable.to_numpy().tolist() == [[2, "the reply states no confidence on a clear scale"]]


def test_gold_letters_are_graded_as_multiple_choice():
    replies = ["Answer: (A) a fox\nConfidence: 0.9", "Answer: B. a hen\nConfidence: 0.8"]
    assert score(pd.DataFrame({"reply": replies, "answer": "A"})).rows.correct.tolist() == [True, False]


@pytest.mark.parametrize("gold", ["gold", "answers"])
def test_an_answer_column_beside_the_gold_is_the_prediction(gold):
    log = pd.DataFrame({"answer": ["Oslo", "Bergen"], gold: "Oslo", "confidence": 0.5})
    assert score(log).rows.correct.tolist() == [True, False]


def test_repeated_questions_are_resampled_together_and_reported(log):
    scores = score(log)
    assert (scores.table.n[0], scores.table.questions[0]) == (60, 30)
    assert "row 30 repeats row 0" in scores.notes[0]


def test_only_groups_that_differ_in_one_column_and_share_questions_are_compared(log):
    pairs = score(log.assign(half=log.id // 15), ["model", "half"]).comparisons
    assert set(pairs.treated_group + " - " + pairs.control_group) == {"b / 0 - a / 0", "b / 1 - a / 1"}


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda log: log, {"by": "modle"}, "Did you mean 'model'"),
        (lambda log: log, {"by": "correct"}, "Cannot group by"),
        (lambda log: log, {"columns": {"confidnce": "id"}}, "Did you mean 'confidence'"),
        (lambda log: log, {"scale": 0}, "above 0"),
        (lambda log: log.drop(columns="correct"), {}, "has: id, model, confidence"),
        (lambda log: log.assign(correct="?"), {}, "No row can be scored"),
        (lambda log: log.iloc[:0], {}, "no rows"),
        (lambda log: pd.concat([log] * 4).assign(id=range(240)), {"by": "id"}, "240 groups"),
    ],
)
def test_faults_are_named(log, change, arguments, message):
    with pytest.raises(CalibError, match=message):
        score(change(log), **arguments)


def test_scoring_needs_no_torch():
    code = "import sys, calib.scoring; print({'torch', 'datasets'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_notebook_can_show_the_signature_of_plot():
    assert list(inspect.signature(Scores.plot).parameters) == ["self"]
