import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calib.classes import NAMES
from calib.errors import CalibError
from calib.parsing import Parsed, parse, read_answer, read_confidence

CASES = list(map(json.loads, (Path(__file__).parent / "cases/replies.jsonl").read_bytes().splitlines()))
OPTIONS = ["red", "E. coli", "I and II only", "A", "12.5", "blue", "green", "grey", "pink"]
seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_known_cases(case):
    assert parse(case["reply"], case.get("options")) == Parsed(case["answer"], case["confidence"])


@pytest.mark.parametrize(
    ("reply", "answer", "confidence"),
    [
        ("It is Lima.\n\nConfidence: 95%", "It is Lima", 0.95),
        ("Let me see.\nIt is far.\nConfidence: 95%", None, 0.95),
        ("Confidence: 0.7\nAnswer: Lima", "Lima", 0.7),
        ("Answer:\nConfidence: Likely", None, 0.65),
        ("Answer: Rome\nConfidence: Likely\nAnswer: Mil", "Rome", 0.65),
        ("## Answer\nLima\n## Confidence\n90%", "Lima", 0.9),
        ("<answer>Lima</answer><confidence>0.4</confidence>", "Lima", 0.4),
        ("[THINK]Answer: Quito[/THINK]Answer: Lima (Confidence: 60%)", "Lima", 0.6),
        ('```json\n{"confidence": "Likely", "final_answer": 1.50}\n```', "1.50", 0.65),
        ('{"answer": "Bogot\\u00e1", "confidence": null}', "Bogotá", None),
        ('{"answer": null, "confidence": 0.2}', None, 0.2),
        ("So\n$$\\boxed{\\frac{1}{3}}$$\nConfidence: \\boxed{0.9}", "\\frac{1}{3}", 0.9),
        ("Final Answer: The final answer is $\\boxed{7}$", "7", None),
        ("Hmm.\nThe answer is Lima. My confidence is 80%.", "Lima", 0.8),
    ],
)
def test_layouts(reply, answer, confidence):
    assert parse(reply) == Parsed(answer, confidence)


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        (' **"Lima"**.  ', "Lima"),
        (" Lima, *Confidence*: Likely", "Lima"),
        (" Lima<|im_end|>", "Lima"),
        (" Washington, D.C.", "Washington, D.C."),
        (" 1.5.", "1.5"),
        (" $5", "$5"),
        (" 2**3", "2**3"),
        (' "Help" and "Rain"', '"Help" and "Rain"'),
        (" a vote of no confidence", "a vote of no confidence"),
        (" None", "None"),
        (" ** ", None),
    ],
)
def test_free_text(line, answer):
    assert read_answer(line) == answer


@pytest.mark.parametrize(
    ("letter", "lines"),
    [
        ("A", ["A", "a)", "Red.", "[A]", "Option A", "A because it is warm", "\\boxed{\\text{A}}"]),
        ("B", ["E. coli", "B. E. coli", "B E. coli", "(b) E. coli", "The one that fits is B. E. coli."]),
        ("C", ["(C) I and II only", "I and II only", "I and II only (C)", "C (I and II only)"]),
        ("E", ["12.5", "12.5 (option E)", "<E>", "**E**: about twelve"]),
        (
            None,
            [
                "A or B",
                "(A) or (B)",
                "A, B",
                "A/B",
                "Z",
                "I think so",
                "A colour",
                "(a) First part",
                "Both",
                "I, II, IV",
                "red (B)",
                "not A. red",
            ],
        ),
    ],
)
def test_options(letter, lines):
    assert [read_answer(line, OPTIONS) for line in lines] == [letter] * len(lines)


def test_too_many_options():
    with pytest.raises(CalibError, match="27 options"):
        parse("Answer: A", ["x"] * 27)


@pytest.mark.parametrize(
    ("confidence", "texts"),
    [
        (0.8, ["0.8", ".8", "0,8", "80", "80 %", "80 percent", "8/10", "4 out of 5", "70-90%", "~0.8."]),
        (0.8, ["$80\\%$", "High (80%)", "0.7 to 0.9", "8e-1", "\n**0.8**\n- 2 sources"]),
        (0.35, ["unlikely", "[Unlikely]", "Unlikely (90%)"]),
        (
            None,
            ["", "7", "1.5", "-0.2", "101", "1e5", "1,000", "1/0", "11/10", "0.9-0.1", "0.8 or 0.9", "nan"],
        ),
        (None, ["very likely", "Likely not", "Likely or Unlikely", "Likelyhood", "High", "less than 50%"]),
    ],
)
def test_confidences(confidence, texts):
    assert [read_confidence(text) for text in texts] == [confidence] * len(texts)


@seeded
@given(st.text(), st.integers(), st.integers(0, 9), st.sampled_from(["{}:", "**{}**:", "**{}:**"]))
def test_what_is_written_after_any_chain_is_read_back(chain, answer, tenth, label):
    reply = f"{chain}</think>{label.format('Answer')} {answer}\n{label.format('Confidence')} {NAMES[tenth]}"
    assert parse(reply) == Parsed(str(answer), pytest.approx(tenth / 10 + 0.05))


@seeded
@given(st.lists(st.sampled_from(["Answer:", "Confidence:", "\\boxed{", *'{}"\n %/-.,019AB(*$'])).map("".join))
def test_any_reply_gives_a_valid_result(reply):
    parsed = parse(reply, ["x", "y"])
    assert parsed.answer in (None, "A", "B")
    assert parsed.confidence is None or 0 <= parsed.confidence <= 1


@pytest.mark.parametrize("piece", [" ", "*", "9", "\\boxed{", '{"a":', "Answer:", "<think>", "A ", "\n"])
def test_long_odd_replies(piece):
    assert parse(piece * 10_000 + "</think>Answer: B", OPTIONS).answer == "B"
    assert parse(piece * 10_000, OPTIONS).confidence is None
