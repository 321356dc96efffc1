"""Chains as plain text, for the notebooks' worked examples."""

import textwrap

import pandas as pd

from calib.question import Question

WIDTH = 110


def wrap(text: str, most: int | None = None) -> str:
    """Indented and wrapped; of a text over `most` characters, the start and the end."""
    if most and len(text) > most:
        text = f"{text[: most // 2]} […] {text[-most // 2 :]}"
    lines = (textwrap.fill(line, WIDTH) for line in text.splitlines() if line.strip())
    return textwrap.indent("\n".join(lines), "    ")


def transcript(question: Question, rows: pd.DataFrame, most: int | None = 2400) -> str:
    """A question, then each row's chain and read-out."""
    parts = [f"Question: {question.question}\nAccepted: {'; '.join(question.answers) or 'not known'}"]
    for row in rows.to_dict("records"):
        verdict = "ungraded" if pd.isna(row["correct"]) else "correct" if row["correct"] else "wrong"
        condition = f", {row['condition']}" if "condition" in row else ""
        cut_off = row.get("forced_ending") in ("capped", "looped") and row["tokens"] > row["unforced"]
        forced = f"; its forced confidence reasoning {row['forced_ending']}" if cut_off else ""
        parts.append(
            f"{row['model']}, {row['mode']}{condition}: {row['tokens']} tokens, {row['ending']}{forced}\n"
            f"{wrap(row['chain'], most)}\nAnswer: {row['answer']} ({verdict}). Confidence: {row['confidence']}"
        )
    return "\n\n".join(parts)
