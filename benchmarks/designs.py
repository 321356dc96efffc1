"""The designs that were tried for the combined confidence and its stop rule, on the tuning questions alone.

    python benchmarks/designs.py

The records ship with calib, so no model loads. Every score is out of fold.
"""

import math
import re
from statistics import fmean

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss, roc_auc_score

from calib import combined, signals
from calib.combined import Logistic
from calib.experiments import better_confidence
from calib.risk_control import THRESHOLDS
from calib.runs import Run

TUNING = {"questions": ["triviaqa_tuning", "nonambigqa_tuning"], "n": 50}
DOUBTS = re.compile(r"\b(?:wait|maybe|not sure|alternatively|might)\b", re.IGNORECASE)
AT_THE_END = ["stated", "class_mean", "answer_probability", "log_length"]
CONFIDENCES = {
    "stated": ["stated"],
    "length": ["log_length"],
    "no probes": AT_THE_END,
    "length and stability": ["log_length", "stability"],
    "length and support": ["log_length", "support"],
    "five, with stability": [*AT_THE_END, "stability"],
    "five, with support": [*AT_THE_END, "support"],
    "stability, and mean token probability": [
        "stated",
        "class_mean",
        "mean_token",
        "log_length",
        "stability",
    ],
    "stability, and words of doubt": [*AT_THE_END, "stability", "doubts"],
}
LOSSES = (0, 1, 3, 6)


def confidences(answers: pd.DataFrame) -> pd.DataFrame:
    answers = answers.assign(
        mean_token=[math.exp(fmean(values)) if values else 0 for values in answers.logprobs],
        doubts=[math.log1p(len(DOUBTS.findall(text))) for text in answers.chain],
    )
    right = answers.correct.astype(bool)
    scores = {name: combined.out_of_fold(answers, used) for name, used in CONFIDENCES.items()}
    return pd.DataFrame(
        {"design": name, "auroc": roc_auc_score(right, score), "brier": brier_score_loss(right, score)}
        for name, score in scores.items()
    )


def predicted(live: pd.DataFrame, outcome: pd.Series) -> pd.Series:
    """The chance of an outcome at each checkpoint, from a fit on the other folds."""
    rows, fold, names = live.assign(correct=outcome), combined.folds(live), signals.to_fit(live)
    return pd.concat(Logistic.fit(rows[fold != own], names)(rows[fold == own]) for own in fold.unique())


def savings(live: pd.DataFrame, score: pd.Series, every: int) -> dict[str, float]:
    """The share of tokens saved as the threshold falls, just before it loses more than so many answers."""
    seen = live.assign(score=score.where(live.cut > 0, -1)).query(f"last or cut % {every} == 0")
    seen = seen.assign(spent=seen.cut + seen.groupby("question").cost.cumsum())
    full = live.query("last").set_index("question")
    stops = [seen[seen["last"] | (seen.score > t)].groupby("question").first() for t in THRESHOLDS]
    lost = np.maximum.accumulate([(full.correct & ~stop.correct).sum() for stop in stops])
    saved = pd.Series([1 - stop.spent.sum() / (full.cut + full.cost).sum() for stop in stops])
    return {f"{most} lost": saved.where(lost <= most).ffill().iloc[-1] for most in LOSSES}


def stop_rules(live: pd.DataFrame) -> pd.DataFrame:
    sure = predicted(live, live.correct)
    scores = {
        "sure to be right": sure,
        "sure either way": np.maximum(sure, 1 - sure),
        "sure to lose nothing": predicted(
            live, live.correct | ~live.groupby("question").correct.transform("last")
        ),
        "length alone": live.cut / (live.cut.max() + 1),
    }
    return pd.DataFrame(
        {"stop when": name, "every": every} | savings(live, score, every)
        for name, score in scores.items()
        for every in (64, 128)
    )


if __name__ == "__main__":
    run = Run("recorded", settings=TUNING)
    rows = run.rows(better_confidence.plan)
    for table in (confidences(signals.final(rows)), stop_rules(signals.live(rows, 64))):
        print(table.round(3).to_string(index=False), end="\n\n")
