"""What notebook 01 derives from the benchmark's rows."""

import pandas as pd

from calib import bootstrap, verdicts
from calib.analysis.tables import METRICS, SETTING, Pairs, paired

HIGH, LOW, SELDOM = 0.8, 0.5, 0.2  # the two highest classes lie above HIGH; those under 55% below LOW


def wins(gains: pd.DataFrame) -> pd.DataFrame:
    """For each pair and question set: is the reasoning model strictly better on each metric that the paper counts?

    As in its Tables 1 and 2, that is ECE, Brier and AUROC, but for multiple choice only the last two.
    Where every answer is right, or every one wrong, there is no AUROC, and `wins` is missing.
    """
    if gains.empty:
        return pd.DataFrame(columns=["wins"])
    gain = gains.pivot(index=["pair", "questions", "choice"], columns="metric", values="difference")
    gain = gain.astype("Float64")
    table = pd.DataFrame(
        {"ece": gain.ece < 0, "brier": gain.brier < 0, "auroc": gain.auroc > 0}
    ).reset_index()
    won = (table.ece | table.choice) & table.brier & table.auroc
    return table.assign(wins=won.mask(table.auroc.isna())).drop(columns="choice")


def with_pools(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, and again as one set for free text and one for multiple choice, where either has several."""
    pools = [
        own.assign(questions="pooled multiple choice" if choice else "pooled free text")
        for choice, own in rows.groupby("choice")
        if own.questions.nunique() > 1
    ]
    return pd.concat([rows, *pools], ignore_index=True)


def class_use(rows: pd.DataFrame) -> pd.DataFrame:
    """How many confidence values each model uses, and the share of its answers in the commonest two."""
    shares = rows.groupby(SETTING, sort=False).confidence
    table = shares.agg(
        classes_used="nunique", commonest_two_share=lambda c: c.value_counts(normalize=True)[:2].sum()
    )
    return table.reset_index()


def spread_verdicts(rows: pd.DataFrame, pairs: Pairs) -> list[pd.DataFrame]:
    """The paper's two claims on which classes are used, on free text."""
    rows = with_pools(rows[~rows.choice].dropna(subset="confidence"))
    thinking = rows[rows["mode"] == "think"]
    low = thinking.assign(share=thinking.confidence < LOW)
    found = [
        verdicts.judge_mean(low, "share", SETTING, "Reasoning models seldom state under 55%", "lower", SELDOM)
    ]
    if len(both := paired(rows, pairs)):
        keys = ["pair", "questions", "question", "cluster"]
        high = both.assign(high=both.confidence > HIGH).pivot_table("high", keys, "mode")
        high = high.reindex(columns=["think", "no_think"]).astype(float).reset_index()
        claim = "Reasoning models use the two highest classes less"
        found.append(
            verdicts.judge_mean(
                high.assign(share=high.think - high.no_think), "share", keys[:2], claim, "lower"
            )
        )
    return found


def grader_effect(rows: pd.DataFrame) -> pd.DataFrame:
    """How far each metric moves when the judge's verdicts replace those of the rules alone."""
    if rows.empty:
        return pd.DataFrame()
    both = pd.concat([rows.assign(by="judge"), rows.assign(by="rules", correct=rows.correct_rules)])
    moves = bootstrap.compare(both, "by", "judge", "rules", SETTING)
    moves = moves[moves.metric.isin(METRICS)].drop(columns="clusters")
    return moves.rename(columns={"treated": "with_judge", "control": "rules_alone"})
