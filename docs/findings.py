"""Write the table of `findings.md`, and the README's rows of it, from the verdicts in `figures/`."""

import re
from pathlib import Path

import pandas as pd

from calib.outputs import with_intervals

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)
HEADLINE = (
    "is better calibrated$|^Reasoning models improve|^The light budget|^Combined: AUROC|^Stop rule: 40%"
)
SUBSETS = "mmlu_pro|supergpqa"  # shown pooled


def findings() -> pd.DataFrame:
    """A row for each claim in `claims.csv` and each setting that tests it."""
    verdicts = pd.concat(map(pd.read_csv, sorted((ROOT / "figures").glob("verdicts_*.csv"))))
    claims = pd.read_csv(ROOT / "docs/claims.csv")
    table = claims.merge(verdicts[~verdicts.setting.str.contains(SUBSETS)], how="left")
    if table.verdict.isna().any():
        raise SystemExit(f"No notebook has a verdict on: {list(table.claim[table.verdict.isna()])}")
    table = with_intervals(table.rename(columns={"low": "estimate_low", "high": "estimate_high"}))
    return table.assign(
        setting=table.setting.str.replace(r"^\S+/\S+, ", "", regex=True),
        ours=table.metric.str.replace("_", " ") + " " + table.estimate,
    )


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns.str.capitalize().str.replace("^N$", "n", regex=True), ["---"] * table.shape[1]]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [*rows, *table.to_numpy()])


def pages() -> dict[Path, str]:
    """What each page should hold."""
    table = findings()[["source", "claim", "published", "setting", "n", "ours", "verdict"]]
    main = table.claim.str.contains(HEADLINE) & ~table.setting.str.contains("choice|^triviaqa|^nonambigqa")
    headline = table.loc[main, ["source", "claim", "setting", "n", "ours", "verdict"]]
    shown = {ROOT / "docs/findings.md": table, ROOT / "README.md": headline}
    return {path: BLOCK.sub(markdown(rows), path.read_text("utf-8")) for path, rows in shown.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
