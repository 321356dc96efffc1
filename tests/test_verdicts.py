from math import nan

import pandas as pd
import pytest
from pytest import approx

from calib.errors import CalibError
from calib.verdicts import difference, judge, no_effect

YES, NO, OPEN = "supported", "contradicted", "inconclusive"


@pytest.mark.parametrize(
    ("low", "high", "lower", "higher", "none"),
    [
        (-0.2, -0.1, YES, NO, NO),
        (0.03, 0.2, NO, YES, NO),
        (0.01, 0.2, NO, YES, OPEN),
        (0.001, 0.01, NO, YES, YES),
        (-0.1, 0.1, OPEN, OPEN, OPEN),
        (-0.02, 0.52 - 0.5, OPEN, OPEN, YES),
        (-0.1, 0, OPEN, OPEN, OPEN),
        (1e-17, 0.1, OPEN, OPEN, OPEN),
        (nan, nan, OPEN, OPEN, OPEN),
        (0.1, nan, OPEN, OPEN, OPEN),
    ],
)
def test_rules(low, high, lower, higher, none):
    def verdicts(n):
        return difference(low, high, "lower", n), difference(low, high, "higher", n), no_effect(low, high, n)

    assert verdicts(20) == (lower, higher, none)
    assert verdicts(19) == (OPEN, OPEN, OPEN)


def test_questions_that_all_stay_as_they_were_show_no_effect_only_when_many():
    assert 0.98**149 < 0.05 < 0.98**148  # the chance of seeing no change where 2% of questions change
    assert [no_effect(0, 0, n) for n in (20, 148, 150)] == [OPEN, OPEN, YES]


def test_no_trend_is_judged_over_the_whole_range():
    fit = {
        "metric": "brier",
        "n": 99,
        "clusters": 99,
        "slope": 0.004,
        "low": 0.003,
        "high": 0.005,
        "span": 10,
    }
    frame = pd.DataFrame([{"model": "m", "mode": "think", **fit}])
    assert list(judge(frame, "Flat", "none").iloc[0]) == approx(
        ["Flat", "m, think", "brier", 99, 0.04, 0.03, 0.05, NO]
    )
    assert list(judge(frame, "Rises", "higher").iloc[0][["estimate", "verdict"]]) == [0.004, YES]
    assert judge(frame.assign(clusters=5), "Rises", "higher").verdict[0] == OPEN


def test_a_misspelt_expectation_is_refused():
    with pytest.raises(CalibError, match="Did you mean 'lower'"):
        difference(0, 1, "low", 50)
