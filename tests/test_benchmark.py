"""Notebook 01's counts and its verdicts on the classes, from rows whose answers are known."""

import numpy as np
import pandas as pd
import pytest

from calib.analysis.benchmark import spread_verdicts, wins
from calib.study import Model
from calib.subjects import Subject


def test_a_win_needs_every_counted_metric_and_an_auroc():
    gains = {
        ("won", False): (-0.1, -0.1, 0.1),
        ("lost on ece", False): (0.1, -0.1, 0.1),
        ("ece not counted", True): (0.1, -0.1, 0.1),
        ("no auroc", True): (-0.1, 0.1, np.nan),
    }
    table = pd.DataFrame(
        {"pair": "m", "questions": name, "choice": choice, "metric": metric, "difference": difference}
        for (name, choice), differences in gains.items()
        for metric, difference in zip(("ece", "brier", "auroc"), differences, strict=True)
    )
    won = wins(table).set_index("questions").wins
    assert won.dropna().to_dict() == {"won": True, "lost on ece": False, "ece not counted": True}


def test_the_spread_of_classes():
    stated = {"think": [0.45] * 20 + [0.55] * 10 + [0.85] * 10, "no_think": [0.75] * 4 + [0.95] * 36}
    rows = pd.DataFrame(
        {"mode": mode, "question": number, "cluster": number, "confidence": confidence}
        for mode, values in stated.items()
        for number, confidence in enumerate(values)
    ).assign(model="m", questions="set", choice=False)
    pair = tuple(Subject(Model(id="m"), mode) for mode in stated)
    found = pd.concat(spread_verdicts(rows, [pair]))
    assert found.estimate.tolist() == pytest.approx([20 / 40, (10 - 36) / 40])
    assert found.verdict.tolist() == ["contradicted", "supported"]
    assert pd.concat(spread_verdicts(rows.assign(choice=True), [pair])).empty
