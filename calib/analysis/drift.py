"""Calibration across reasoning budgets: CDUR's table, the hard sweep, and the tests for a U and a peak."""

import pandas as pd

from calib import published, trends, verdicts
from calib.analysis.tables import SETTING, summary
from calib.bootstrap import groups
from calib.calibration import metrics
from calib.quantities import bare_number
from calib.spelling import tokens
from calib.stop_rules import GRID

CONFIDENT = 0.9
SPREAD = ["accuracy", "ece", "overconfidence"]


def budget_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Metrics for each instructed budget over all its `replies`, with their standard deviation over seeds.

    The `direct` replies gave their answer before any reasoning, and the `echoed` ones repeat it as their confidence.
    """
    by = [*SETTING, "budget"]
    by_seed = pd.DataFrame(
        [setting | metrics(own.confidence, own.correct) for setting, own in _scored(rows, [*by, "seed"])],
        columns=[*by, *SPREAD],
    )
    spread = by_seed.groupby(by)[SPREAD].std().add_suffix("_std").astype(float)
    echoed = list(map(_echoes, rows.answer.fillna(""), rows.confidence.astype(float), strict=True))
    flagged = rows.assign(direct=rows.tokens == 0, echoed=echoed)
    sizes = flagged.groupby(by).agg(
        seeds=("seed", "nunique"),
        replies=("seed", "size"),
        direct=("direct", "sum"),
        echoed=("echoed", "sum"),
        tokens=("tokens", "mean"),
    )
    return summary(rows, "budget").join(spread, on=by).join(sizes, on=by)


def _echoes(answer: str, confidence: float) -> bool:
    """Whether the confidence is the answer, or one minus it. A round one, such as 0.95, may be so by chance."""
    number = bare_number(tokens(answer))
    if not number or round(confidence, 2) == confidence:
        return False
    return any(abs(number.value - share) < 0.001 for share in (confidence, 1 - confidence))


def doubling(cap: int) -> list[int]:
    """Hard budgets up to a cap: 0, 64, 128, 256 and so on."""
    return [0, *(budget for power in range(cap.bit_length()) if (budget := GRID << power) < cap), cap]


def hard_budgets(checkpoints: pd.DataFrame) -> pd.DataFrame:
    """Each chain's read-out at each hard `budget`. A chain that finished sooner keeps its final answer."""
    rows = pd.concat(
        [
            own[own.cut <= budget].groupby("question").tail(1).assign(budget=budget)
            for _, own in groups(checkpoints, SETTING)
            for budget in doubling(int(own.cap.max()))
        ],
        ignore_index=True,
    )
    return rows.assign(ending=rows.ending.mask(rows.cut < rows.unforced, "capped"))


def shapes(rows: pd.DataFrame) -> pd.DataFrame:
    """The tests for a U and a peak, over the budgets in their rows' order. With under three there is none."""
    found = [
        trends.shapes(own, "budget", order, metric, SETTING)
        for _, own in groups(rows, SETTING)
        for metric in ("ece", "brier")
        if len(order := own.budget.unique().tolist()) >= 3
    ]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def shape_verdicts(tested: pd.DataFrame, budgets: str) -> pd.DataFrame:
    """A verdict for each test, beside the one of its two contrasts that speaks less for the shape."""
    table = []
    for row in tested.to_dict("records"):
        weaker = (max if row["shape"] == "U" else min)(("from_first", "from_last"), key=row.__getitem__)
        claim = f"Calibration error has a {row['shape']} over {budgets}"
        setting = ", ".join(row[name] for name in SETTING)
        contrast = [row[weaker + end] for end in ("", "_low", "_high")]
        table.append([claim, setting, row["metric"], row["n"], *contrast, row["verdict"]])
    return pd.DataFrame(table, columns=verdicts.COLUMNS)


def is_wrong(rows: pd.DataFrame) -> pd.Series:
    return ~rows.correct.fillna(True).astype(bool)


def confident_wrong(rows: pd.DataFrame) -> pd.Series:
    return (rows.confidence >= CONFIDENT) & is_wrong(rows)


def light_is_worst(rows: pd.DataFrame) -> pd.DataFrame:
    """The share of confident-wrong replies at the light budget, minus that at the one that speaks least for it.

    So the claim is supported only against every other budget, and contradicted against any.
    """
    keys = [*SETTING, "question", "cluster"]
    shares = rows.assign(share=confident_wrong(rows)).groupby([*keys, "budget"], sort=False).share.mean()
    shares = shares.astype(float).reset_index()
    pairs = shares[shares.budget == "light"].merge(shares[shares.budget != "light"], on=keys)
    pairs = pairs.assign(share=pairs.share_x - pairs.share_y, other="against " + pairs.budget_y.astype(str))
    claim = "The light budget gives the most confident-wrong answers"
    each = verdicts.judge_mean(pairs, "share", [*SETTING, "other"], claim, "higher")
    rank = each.verdict.map([verdicts.CONTRADICTED, verdicts.INCONCLUSIVE, verdicts.SUPPORTED].index)
    ordered = each.assign(rank=rank, group=[name.rpartition(", ")[0] for name in each.setting])
    return ordered.sort_values(["rank", "estimate"]).drop_duplicates("group").sort_index()[verdicts.COLUMNS]


def by_category(rows: pd.DataFrame) -> pd.DataFrame:
    """For each category, the confident-wrong replies at each budget and in all, most first."""
    by, flags = [*SETTING, "category"], rows.assign(flag=confident_wrong(rows))
    counts = flags.pivot_table("flag", by, "budget", "sum")[rows.budget.unique()]
    totals = flags.groupby(by).agg(
        n=("question", "nunique"), replies=("flag", "size"), confident_wrong=("flag", "sum")
    )
    table = totals.join(counts).reset_index()
    return table.sort_values(["model", "confident_wrong"], ascending=[True, False], kind="stable")


def examples(rows: pd.DataFrame, count: int = 3) -> pd.DataFrame:
    """A confident-wrong reply from each of the categories with most, at the largest budget that has one."""
    wrong = rows[confident_wrong(rows)]
    worst = wrong.category.value_counts(sort=False).sort_values(ascending=False, kind="stable").index[:count]
    order = rows.budget.unique().tolist()
    ordered = wrong.sort_values("budget", key=lambda budgets: budgets.map(order.index), kind="stable")
    return ordered[ordered.category.isin(worst)].groupby("category").tail(1)


def published_check() -> pd.DataFrame:
    """CDUR's table, with what its own columns imply."""
    table = published.load("cdur")
    return table.assign(
        mean_confidence=table.accuracy + table.overconfidence,
        possible=table.ece >= table.overconfidence.abs(),
    )


def without_certainty(rows: pd.DataFrame) -> pd.DataFrame:
    """Our ECE, and what it becomes when confidence 1.0 falls in no bin but stays in the denominator."""
    table = []
    for setting, own in _scored(rows, [*SETTING, "budget"]):
        whole, rest = metrics(own.confidence, own.correct), own[own.confidence < 1]
        kept = len(rest) / len(own)
        partial = kept and kept * metrics(rest.confidence, rest.correct)["ece"]
        found = {"n": own.question.nunique(), "share_certain": 1 - kept, "ece_without_certain": partial}
        table.append(setting | found | {name: whole[name] for name in ("ece", "overconfidence")})
    return pd.DataFrame(table)


def _scored(rows: pd.DataFrame, by: list[str]) -> list[tuple[dict[str, object], pd.DataFrame]]:
    scored = rows.dropna(subset=["confidence", "correct"])
    return list(groups(scored, by)) if len(scored) else []
