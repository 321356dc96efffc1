import math

import pandas as pd

from calib.outputs import with_intervals


def test_a_tie_is_shown_alike_whatever_its_last_bit():
    ties = pd.DataFrame({"brier": [math.nextafter(0.2695, 0), 0.2695, math.nextafter(0.2695, 1)]})
    assert with_intervals(ties).brier.tolist() == ["0.270"] * 3
