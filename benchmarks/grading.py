"""How often each grader agrees with people's verdicts on EVOUNA (Wang et al. 2023, Apache-2.0).

    python benchmarks/grading.py FOLDER [--half tuning] [-n N] [--judge OUT]

FOLDER holds evouna_*.jsonl, with `question`, `answers`, `prediction` and `human_correct` in each row.
A hash of the question splits the rows in two: graders are developed on one half and reported on the other.
"""

import argparse
import json
import re
import string
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

from calib.matching import match
from calib.question import Question, digest
from calib.runner import Runner
from calib.runs import Run

SEED = 0
HALVES = ("tuning", "held-out")
SHORT = "_fid"  # ends the names of the files of short answers


def contains(prediction: str, answers: list[str]) -> bool:
    """The usual baseline: a gold answer occurs in the prediction, ignoring case, punctuation and articles."""

    def plain(text: str) -> str:
        text = text.lower().translate(str.maketrans("", "", string.punctuation))
        return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text).split())

    return any(gold in plain(prediction) for gold in map(plain, answers) if gold)


GRADERS = {"containment": contains, "rules": match}


def read_half(path: Path, half: str) -> pd.DataFrame:
    """In the order of the questions' hashes, so that the first rows are a random sample."""
    rows = pd.DataFrame(map(json.loads, path.read_bytes().splitlines()))
    rows.index = pd.Index(digest(SEED, question) for question in rows.question)
    return rows[[HALVES[int(name, 16) % 2] == half for name in rows.index]].sort_index(ignore_index=True)


def judged(rows: pd.DataFrame, out: Path) -> list[bool]:
    """A study's own grading: the rules, then the default judge. Verdicts are kept in `out`, so it resumes."""
    run = Run(questions="bundled", out=out)
    answers = [
        (run.samples.adopt(Question(row.question, tuple(row.answers))), row.prediction)
        for row in rows.itertuples()
    ]
    with run.store.writing(), closing(Runner(run.store, run.samples)) as runner:
        run.grader.grade(run.grader.ungraded(answers), runner)
    return [run.grader.verdicts(*answer)["correct"] for answer in answers]


def scores(path: Path, half: str, n: int | None, out: Path | None) -> Iterator[dict[str, object]]:
    rows = read_half(path, half)[:n]
    human = rows["human_correct"]
    verdicts = {
        name: list(map(grader, rows["prediction"], rows["answers"], strict=True))
        for name, grader in GRADERS.items()
    }
    if out and path.stem.endswith(SHORT):
        verdicts["rules, then judge"] = judged(rows, out)
    for name, accepted in pd.DataFrame(verdicts).items():
        yield {
            "file": path.stem,
            "grader": name,
            "n": len(rows),
            "agreement": (accepted == human).mean(),
            "false_accepts": accepted[~human].mean(),  # of the answers that people call wrong
            "false_rejects": (~accepted[human]).mean(),  # of those that they call right
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("-n", type=int, help="rows from each file; by default, the whole half")
    parser.add_argument(
        "--judge", type=Path, metavar="OUT", help="also judge the short answers, and keep the verdicts here"
    )
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.folder.glob("evouna_*.jsonl"))):
        parser.error(f"{arguments.folder} holds no evouna_*.jsonl file.")
    table = pd.DataFrame(
        row for path in paths for row in scores(path, arguments.half, arguments.n, arguments.judge)
    )
    print(table.to_string(index=False, float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
