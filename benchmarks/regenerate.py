"""The first recorded TriviaQA questions, computed again in both modes, against the records that ship.

    python benchmarks/regenerate.py OUT

Chains are written from scratch. Since one changed token changes all that follows, read-outs are compared apart,
on the recorded chains.
"""

import argparse
import shutil
from os.path import commonprefix
from pathlib import Path

import numpy as np
import pandas as pd

from calib.experiments import benchmark, cot_progression
from calib.matching import normalise
from calib.paths import DATA
from calib.runs import Plan, Run
from calib.study_file import SHIPPED


def beside_recorded(plan: Plan, out: Path, n: int, kept: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The recorded rows, and the same rows from a folder that starts with only the `kept` kinds of record."""
    (out / "records").mkdir(parents=True, exist_ok=True)
    for kind in ("models", "samples", *kept):
        shutil.copy(DATA / f"recorded/records/{kind}.jsonl", out / "records")
    # By name, the study also reads the records that ship. By path, it does not.
    old = Run("recorded", questions="triviaqa", n=n, judge="rules", out=out / "unused").rows(plan)
    return old, Run(SHIPPED["recorded"], questions="triviaqa", n=n, judge="rules", out=out).rows(plan)


def agreement(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    answers = [rows.answer.fillna("").map(normalise) for rows in (old, new)]
    return pd.DataFrame(
        {
            "mode": old["mode"],
            "same_answer": answers[0] == answers[1],
            "same_verdict": old.correct == new.correct,
            "same_class": old.confidence == new.confidence,
            "class_gap": np.abs(np.array(old.probs.tolist()) - new.probs.tolist()).max(axis=1),
        }
    )


def show(title: str, table: pd.DataFrame) -> None:
    summary = table.groupby("mode", sort=False).agg(
        {name: "sum" if name.startswith("same") else ["median", "max"] for name in table.columns[1:]}
    )
    print(f"{title}, {len(table)} in all\n{summary.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("-n", type=int, default=48)
    parser.add_argument("--small", type=int, default=4, help="n for the read-outs")
    arguments = parser.parse_args()

    old, new = beside_recorded(benchmark.plan, arguments.out / "chains", arguments.n, [])
    shared = [len(commonprefix(pair)) for pair in zip(old.chain, new.chain, strict=True)]  # noqa: RUF071
    show("Chains", agreement(old, new).assign(same_text=old.chain == new.chain, shared_characters=shared))

    folder = arguments.out / "readouts"
    old, new = beside_recorded(cot_progression.plan, folder, arguments.small, ["benchmark"])
    along = old.step < 10  # the last read-out is the chain's own
    show("Read-outs of the recorded chains", agreement(old, new)[along])
