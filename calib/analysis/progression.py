"""What notebook 02 derives from read-outs along chains: one chain's passages, and the trends' verdicts."""

import numpy as np
import pandas as pd

from calib import verdicts
from calib.agreement import agree
from calib.analysis import tables
from calib.classes import MIDPOINTS, NAMES
from calib.prompts import prompt


def passages(rows: pd.DataFrame) -> pd.DataFrame:
    """One chain's read-outs, each with the `text` written since the one before.

    `stated` names the class, `expected` is the mean over the class probabilities, `changed` marks a new
    answer, and `forced_at` is where in `text` the sentence that we added begins, or -1.
    """
    chain, answers = rows.chain.iloc[0], rows.answer.fillna("").tolist()
    ends = rows.offset.cummax().to_numpy()  # a cut inside a character can decode longer than the next one
    starts = np.append(0, ends[:-1])
    forced = chain.find(prompt("assessment")) if rows.unforced.iloc[0] < rows.tokens.iloc[0] else -1
    pairs = zip(answers, answers[:1] + answers, strict=False)
    return rows.reset_index(drop=True).assign(
        text=[chain[start:end] for start, end in zip(starts, ends, strict=True)],
        answer=[answer or "(no answer)" for answer in answers],
        stated=[NAMES[MIDPOINTS.index(confidence)] for confidence in rows.confidence],
        expected=[np.average(MIDPOINTS, weights=probs) for probs in rows.probs],
        changed=[now != before and not agree(now, before) for now, before in pairs],
        forced_at=np.where((starts <= forced) & (forced < ends), forced - starts, -1),
    )


def turning_points(chain: pd.DataFrame, most: int) -> pd.DataFrame:
    """The passages that matter most, in order: the last, then new answers, then the largest moves."""
    weight = chain.expected.diff().abs() + chain.changed + 2 * (chain.index == chain.index[-1])
    return chain.loc[weight.dropna().nlargest(most).index.sort_values()]


def slope_table(slopes: pd.DataFrame) -> pd.DataFrame:
    """Table 3, with a row for each setting and metric."""
    table = slopes.rename(columns={"low": "slope_low", "high": "slope_high"})
    return table[[*tables.SETTING, "metric", "n", "slope", "slope_low", "slope_high", "p_value"]]


def as_published(slopes: pd.DataFrame) -> pd.DataFrame:
    """The slopes alone, with a column for each metric."""
    return slopes.pivot(index=[*tables.SETTING, "n"], columns="metric", values="slope").reset_index()


def trend_verdicts(slopes: pd.DataFrame) -> list[pd.DataFrame]:
    thinks = slopes["mode"] == "think"
    flat = (slopes[~thinks & (slopes.metric == metric)] for metric in ("brier", "ece", "auroc"))
    return [
        *tables.better_calibrated(slopes[thinks], "Reasoning models improve (slope per tenth)"),
        *(verdicts.judge(part, "Non-reasoning models show no trend (whole chain)", "none") for part in flat),
    ]
