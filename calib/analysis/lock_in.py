"""CDUR's explanation of drift: a model commits to an answer early, and further reasoning only defends it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from calib import bootstrap, verdicts
from calib.agreement import agree
from calib.analysis.drift import is_wrong
from calib.analysis.tables import SETTING
from calib.matching import match

MOST = 0.5  # a claim that answers persist or repeat is a claim that most do


def predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """Verdicts on the four predictions, less those that need more budgets or seeds than the rows have."""
    order = rows.budget.unique().tolist()
    rows = rows.assign(level=rows.budget.map(order.index), wrong=is_wrong(rows))
    steps = _pairs(rows, rows.assign(level=rows.level - 1))
    if rows.seed.nunique() > 1:  # one seed makes the same draws at every budget, which would pass for lock-in
        steps = steps.query("seed != seed_other")
    seeds = _pairs(rows, rows).query("seed != seed_other")
    stayed = steps[steps.same].assign(rise=lambda pairs: pairs.confidence_other - pairs.confidence)
    found = [
        _judge(steps[steps.wrong], "same", "Most wrong answers persist to the next budget", MOST),
        _judge(seeds[seeds.wrong], "same", "Most wrong answers repeat under another seed", MOST),
        _judge(stayed, "rise", "Confidence rises while the answer stays"),
        _judge(stayed[stayed.wrong], "rise", "Confidence rises while a wrong answer stays"),
    ]
    if len(reasoned := [budget for budget in order if budget != "none"]) > 1:
        span = f"from {reasoned[0]} to {reasoned[-1]}"
        change = bootstrap.compare(rows, "budget", reasoned[-1], reasoned[0], SETTING)
        found += [
            verdicts.judge(change[change.metric == "accuracy"], f"Accuracy plateaus {span}", "none"),
            verdicts.judge(change[change.metric == "mean_confidence"], f"Confidence grows {span}", "higher"),
        ]
    return pd.concat([frame for frame in found if len(frame)] or found, ignore_index=True)


def tempted(rows: pd.DataFrame, tempting: Mapping[str, str | None]) -> pd.DataFrame:
    """For each budget, the share of the `wrong` replies that give the question's tempting answer."""
    table = []
    for setting, own in bootstrap.groups(rows, [*SETTING, "budget"]):
        wrong = own[is_wrong(own)]
        answers = zip(wrong.question, wrong.answer.fillna(""), strict=True)
        fell = [match(answer, tempting[question] or "") for question, answer in answers]
        share, low, high = bootstrap.mean_interval(pd.Series(fell, dtype=float), wrong.cluster)
        size = {"n": own.question.nunique(), "wrong": len(wrong)}
        table.append(setting | size | {"tempting": share, "tempting_low": low, "tempting_high": high})
    return pd.DataFrame(table)


def _pairs(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Replies to one question at one `level` side by side, and whether they give the `same` answer."""
    keys = [*SETTING, "question", "cluster", "level"]
    kept = [*keys, "seed", "answer", "wrong", "confidence"]
    pairs = rows[kept].merge(others[kept], on=keys, suffixes=("", "_other"))
    return pairs.assign(same=np.fromiter(map(agree, pairs.answer, pairs.answer_other, strict=True), bool))


def _judge(pairs: pd.DataFrame, column: str, claim: str, above: float = 0) -> pd.DataFrame:
    metric = {"same": "share", "rise": "confidence change"}[column]
    return verdicts.judge_mean(
        pairs.rename(columns={column: metric}), metric, SETTING, claim, "higher", above
    )
