"""What a chain's read-outs say about the latest of its answers. No signal looks at a later read-out.

{"stated": 0.85, "class_mean": 0.78, "answer_probability": 0.91, "stability": 0.5, "support": 0.75,
 "log_length": 5.55}
"""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from calib.agreement import agree, spelled_alike
from calib.analysis.tables import SETTING
from calib.classes import MIDPOINTS
from calib.stop_rules import Checkpoint

NAMES = ("stated", "class_mean", "answer_probability", "stability", "support", "log_length")
FROM_PROBES = ("stability", "support")  # they need the earlier read-outs
CHAIN = [*SETTING, "question"]


def at(seen: Sequence[Checkpoint]) -> dict[str, float]:
    """The signals at the last of these read-outs. The answer's probability is NaN if the engine gave none."""
    *earlier, now = seen
    logprobs, answered = now["logprobs"], isinstance(now["answer"], str)
    probability = math.exp(sum(logprobs)) if isinstance(logprobs, list) else math.nan
    return {
        "stated": now["confidence"],
        "class_mean": fmean(MIDPOINTS, now["probs"]),
        "answer_probability": min(probability, 1.0) if answered else 0.0,
        "stability": fmean([spelled_alike(now["answer"], one["answer"]) for one in earlier] or [0]),
        "support": fmean([agree(now["answer"], one["answer"]) for one in earlier] or [0]),
        "log_length": math.log1p(now["cut"]),
    }


def along(rows: pd.DataFrame, every: int | None = None) -> pd.DataFrame:
    """Read-outs with their signals, the tokens of the `probes` before each, and whether it is the `last`.

    With `every`, only the read-outs at its multiples and at a chain's end are used.
    """
    if rows.empty:
        return rows
    rows = rows.drop_duplicates([*CHAIN, "cut"])  # the tenths of a short chain coincide
    rows = rows.assign(last=rows.cut == rows.groupby(CHAIN).cut.transform("max"))
    rows = rows[rows["last"] | (rows.cut % (every or 1) == 0)].reset_index(drop=True)
    readouts = rows[["cut", "answer", "confidence", "probs", "logprobs"]].to_dict("records")
    found: dict[int, dict[str, float]] = {}
    for places in rows.groupby(CHAIN).indices.values():
        chain = [readouts[place] for place in places]
        found |= {place: at(chain[: count + 1]) for count, place in enumerate(places)}
    rows["probes"] = rows.groupby(CHAIN).cost.cumsum() - rows.cost
    return rows.join(pd.DataFrame.from_dict(found, orient="index"))


def final(rows: pd.DataFrame, every: int | None = None) -> pd.DataFrame:
    """A row for each whole chain: its answer, with its signals."""
    return rows if rows.empty else along(rows, every).query("last").reset_index(drop=True)


def live(rows: pd.DataFrame, every: int) -> pd.DataFrame:
    """What a stop rule sees: the read-outs before any forced reasoning, and then the whole chain's.

    That last one is placed where the unforced chain ends, so that skipping forced reasoning saves nothing.
    """
    if rows.empty:
        return rows
    last = rows.groupby(CHAIN).cut.transform("max")
    rows = rows.assign(cut=rows.cut.clip(upper=rows.unforced), cap=last.clip(upper=rows.unforced))[
        (rows.cut < rows.unforced) | (rows.cut == last)
    ]
    return along(rows.drop_duplicates([*CHAIN, "cut"], keep="last"), every)


def graded(rows: pd.DataFrame) -> pd.DataFrame:
    """The chains in which every read-out has a verdict."""
    if rows.empty:
        return rows
    return rows[rows.correct.notna().groupby([rows[name] for name in CHAIN]).transform("all")]


def available(rows: pd.DataFrame) -> list[str]:
    """The signals that all these rows have."""
    return [name for name in NAMES if rows[name].notna().all()]


def to_fit(rows: pd.DataFrame) -> list[str]:
    """The combined confidence's signals. On the tuning questions, support did stability's work better."""
    return [name for name in available(rows) if name != "stability"]
