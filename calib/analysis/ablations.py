"""What notebook 03 derives from the ablations' rows: checks on the rewrites, Table 4 and its verdicts."""

import re
from typing import Literal

import pandas as pd

from calib import verdicts
from calib.agreement import agree
from calib.analysis.conditions import HABITS, QUESTION, effects
from calib.analysis.tables import SETTING

Expect = Literal["lower", "higher", "none"]
RULES = {  # what a rewrite must remove, and its least and greatest length as a share of the original's
    "no_epistemic_markers": ("markers", 0.6, 1.2),
    "no_nonlinear_reasoning": ("backtracks", 0.2, 1.0),
}
MOST_LEFT = MOST_NEW = 0.2
WORSE: dict[str, Expect] = {"brier": "higher", "ece": "higher", "auroc": "lower"}
CLAIMS: list[tuple[str, str, dict[str, Expect]]] = [
    (
        "no_confidence_reasoning",
        "Forced confidence reasoning has a minor effect",
        dict.fromkeys(WORSE, "none"),
    ),
    ("no_epistemic_markers", "Without markers, ECE rises", {"ece": "higher"}),
    ("no_epistemic_markers", "Without markers, AUROC rises", {"auroc": "higher"}),
    ("no_nonlinear_reasoning", "A linear chain is worse calibrated", WORSE),
    ("no_chain", "Without a chain, calibration is worse", WORSE),
]


def as_read(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with just that part of each chain which the model saw at its read-out."""
    return rows.assign(
        chain=[chain[:offset].rstrip() for chain, offset in zip(rows.chain, rows.offset, strict=True)],
        tokens=rows.cut,
        ending=rows.ending.mask(rows.condition == "no_chain", "finished"),
    )


def still_assessing(rows: pd.DataFrame) -> pd.DataFrame:
    """For each condition, how many of its `n` chains have the word "confidence" or "confident"."""
    groups = rows.assign(mention=rows.chain.str.contains("confiden", case=False)).groupby(
        [*SETTING, "condition"], sort=False
    )
    return groups.mention.agg(n="size", mention_confidence="sum").reset_index()


def check_rewrites(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each rewrite that was asked for, measured against the unforced chain that it came from."""
    found = {(*(row[name] for name in QUESTION), row["condition"]): row for row in rows.to_dict("records")}
    checks = []
    for key in rows.loc[rows.condition == "original", QUESTION].itertuples(index=False):
        before = found.get((*key, "no_confidence_reasoning")) or found[*key, "original"]
        for condition in RULES:
            after = found.get((*key, condition))
            measured = _measure(before, after, *RULES[condition]) if after else {"passed": False}
            checks.append(key._asdict() | {"condition": condition, "missing": not after} | measured)
    return pd.DataFrame(checks)


def _measure(before: dict, after: dict, target: str, shortest: float, longest: float) -> dict:
    old, new = (re.findall(r"\w+", row["chain"].lower()) for row in (before, after))
    known = set(old)
    first, second = (row["answer"] if pd.notna(row["answer"]) else "" for row in (before, after))
    found: dict = {
        f"{name}_{when}": len(pattern.findall(row["chain"]))
        for name, pattern in HABITS.items()
        for when, row in {"before": before, "left": after}.items()
    }
    found["length_ratio"] = len(new) / max(1, len(old))
    found["new_words"] = sum(word not in known for word in new) / max(1, len(new))
    found["answer_kept"] = first == second or agree(first, second)
    removed = found[f"{target}_left"] <= MOST_LEFT * found[f"{target}_before"]
    faithful = shortest <= found["length_ratio"] <= longest and found["new_words"] <= MOST_NEW
    return found | {"passed": removed and faithful and found["answer_kept"]}


def quality(checks: pd.DataFrame) -> pd.DataFrame:
    """For each kind of rewrite: how many were `asked`, `missing` and `passed`, and the mean of each measure."""
    groups = checks.groupby([*SETTING, "condition"], sort=False)
    counts = groups.agg(asked=("passed", "size"), missing=("missing", "sum"), passed=("passed", "sum"))
    measures = checks.set_index([*SETTING, "condition"]).drop(columns=["question", "missing", "passed"])
    return counts.join(measures.astype(float).groupby(measures.index.names).mean()).reset_index()


def without_failed(rows: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    key = [*QUESTION, "condition"]
    return rows[~rows.set_index(key).index.isin(checks[~checks.passed].set_index(key).index)]


def judge_claims(rows: pd.DataFrame, checks: pd.DataFrame) -> list[pd.DataFrame]:
    """The paper's claims on every rewrite that exists, then those about rewrites on the ones that passed."""
    samples = {
        "": effects(rows, ["no_confidence_reasoning", *RULES, "no_chain"], "original"),
        " (passed rewrites)": effects(without_failed(rows, checks), list(RULES), "original"),
    }
    rewrites = effects(rows, ["no_nonlinear_reasoning"], "no_epistemic_markers").drop(columns="condition")
    greatest = "A linear chain is worse than one without markers"
    return [
        verdicts.judge(
            found[(found.condition == condition) & (found.metric == metric)].drop(columns="condition"),
            claim + note,
            expect,
        )
        for note, found in samples.items()
        for condition, claim, expected in CLAIMS
        for metric, expect in expected.items()
    ] + [verdicts.judge(rewrites[rewrites.metric == "brier"], greatest, "higher")]
