"""The combined confidence: a logistic regression over the signals, and the folds that keep it honest.

Questions are dealt and counted by their `cluster`, so that traps from one template stay together.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from calib.errors import CalibError
from calib.signals import CHAIN
from calib.study import Settings

FOLDS = 10
MIN_QUESTIONS = 20  # to fit on
PLACES = 9  # of a weight; later ones differ between CPUs


class Logistic(Settings):
    """The confidence is sigmoid(intercept + the sum of weight × signal)."""

    intercept: float
    weights: dict[str, float] = Field(min_length=1)

    @classmethod
    def fit(cls, rows: pd.DataFrame, names: Sequence[str]) -> Self:
        """On standardised signals, with scikit-learn's default penalty. Each chain weighs the same."""
        from sklearn.linear_model import LogisticRegression  # applying a fit does without it

        values, correct = rows[list(names)].to_numpy(float), rows.correct.to_numpy(bool)
        weight = 1 / rows.groupby(CHAIN).cut.transform("size").to_numpy()
        if correct.all() or not correct.any():  # nothing tells them apart: Laplace's rule of succession
            odds = (weight[correct].sum() + 1) / (weight[~correct].sum() + 1)
            return cls(intercept=math.log(odds), weights=dict.fromkeys(names, 0.0))
        mean = np.average(values, 0, weight)
        spread = np.sqrt(np.average((values - mean) ** 2, 0, weight))
        spread[spread < 1e-9] = np.inf  # a signal that never varies gets no weight
        model = LogisticRegression().fit((values - mean) / spread, correct, sample_weight=weight)
        slopes = model.coef_[0] / spread
        intercept = model.intercept_[0] - slopes @ mean
        return cls(
            intercept=intercept.round(PLACES), weights=dict(zip(names, slopes.round(PLACES), strict=True))
        )

    def __call__(self, signals: pd.DataFrame | Mapping[str, float]) -> Any:
        """The confidence for one read-out's signals, or for each row's."""
        score = self.intercept + sum(weight * signals[name] for name, weight in self.weights.items())
        if np.isnan(score).any():
            raise CalibError(
                "The fit uses the answer's token probabilities, which this engine does not give."
            )
        return expit(score)


def size(rows: pd.DataFrame) -> int:
    return 0 if rows.empty else rows.cluster.nunique()


def shuffled(rows: pd.DataFrame, seed: int = 0) -> np.ndarray:
    """The clusters, in an order that depends on neither the rows' order nor their contents."""
    return np.random.default_rng(seed).permutation(sorted(rows.cluster.unique()))


def folds(rows: pd.DataFrame, *, balanced: bool = False) -> pd.Series:
    """Each row's fold. If `balanced`, right and wrong answers are spread evenly over the folds."""
    order = shuffled(rows)
    if balanced:
        accuracy = rows.correct.astype(float).groupby(rows.cluster).mean().loc[order]
        order = order[accuracy.to_numpy().argsort(kind="stable")]
    return rows.cluster.map(dict(zip(order, np.arange(len(order)) % FOLDS, strict=True)))


def with_a_fold_to_spare(questions: int) -> int:
    """How many questions it takes to have so many left, whichever fold is held out."""
    return math.ceil(questions * FOLDS / (FOLDS - 1))


def out_of_fold(answers: pd.DataFrame, names: Sequence[str], most: int | None = None) -> pd.Series:
    """Each answer's confidence from a fit on the other folds, or on `most` of their questions."""
    fold, parts = folds(answers, balanced=True), []
    for number in fold.unique():
        rest = answers[fold != number]
        rest = rest[rest.cluster.isin(shuffled(rest, number)[:most])]
        parts.append(Logistic.fit(rest, names)(answers[fold == number]))
    return pd.concat(parts).loc[answers.index]


def too_few(part: str, needed: int, have: int) -> str:
    return f"{part} needs {needed:,} graded questions, and has {have:,}."
