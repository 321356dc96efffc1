"""Read the answer and the confidence out of a model's reply. What cannot be read is None, never a guess."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from calib.classes import MIDPOINTS, NAMES
from calib.errors import CalibError
from calib.question import LETTERS

_THINKING = r"(?:think|thinking|thought|reasoning)"
_CLOSED = re.compile(rf"</{_THINKING}>|\[/think\]", re.I)
_OPENED = re.compile(rf"<{_THINKING}>|\[think\]", re.I)
_END_TAG = re.compile(rf"</(?:answer|s|{_THINKING})>|<[|｜]", re.I)
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+"
_WRAPPER = re.compile(rf"\\(?:boxed|text(?:bf|it|rm)?|math(?:bf|rm))\{{({_BRACED})\}}")
_PAIRS = [("\\(", "\\)"), ("\\[", "\\]"), ("“", "”"), ("‘", "’"), *((mark, mark) for mark in "\"'$*_`")]

_COLON = r"(?: ?\([^()\n]{0,30}\))?[*_ ]{0,4}[:：=](?:[*_]{1,2}(?=\s))?"
_IS = r"\b(?:answer|correct (?:option|choice)) is\b:?"
_ANSWER = re.compile(rf"(?<![a-z])answer{_COLON}|<answer>|^#+ (?:final )?answer *$", re.I | re.M)
_CONFIDENCE = re.compile(
    rf"(?<![a-z])[*_]{{0,2}}confidence(?:[ _](?:level|score|class))?{_COLON}"
    r"|\bmy confidence(?: level)? is\b:?|<confidence>|^#+ confidence *$",
    re.I | re.M,
)

_CLASSES = {name.lower(): midpoint for name, midpoint in zip(NAMES, MIDPOINTS, strict=True)}
_CLASS = re.compile(rf"({'|'.join(_CLASSES)})\b(?! ?/| or\b| not\b| to\b)")
_FIGURE = r"(?>(\d{1,9}(?:\.\d{1,30}|,\d\d?)?(?:e-\d\d?)?|\.\d{1,30})(?: ?(%|per ?cent))?)"
_NUMERIC = re.compile(
    rf"{_FIGURE}(?: ?(?:[-–—]|to) ?{_FIGURE})?+(?: ?(?:/|out of|of|in) ?([1-9]\d{{0,8}}))?+"
    r"(?!\w|[.,/]\d| or \d)"
)
_LEAD_IN = re.compile(
    r"(?:[ *_`\"'“‘(\[{$~≈]|- |(?:about|around|approximately|roughly|(?:very )?(?:high|medium|low))\b)*+"
)

_OPENING_LETTER = re.compile(
    r"(?i:(?:option|choice|letter):? )?[($\[*]*"
    r"(?:([a-z])[)\]]?$|([A-Z])(?:[)\]]|$|(?=[*$:,]|\.(?!\w)| [-–—(]| (?:because|since|is)\b)))"
)
_ANOTHER_LETTER = re.compile(r"[,/ ]*+(?:\(?or |and )?\(?(?:[A-Z]|[IVX]{2,4})(?:[),]|$| or | and )")
_LETTER_AND_TEXT = (
    re.compile(r"\(?(?P<letter>[A-Z])[.):]? \((?P<text>.*)\)"),
    re.compile(r"(?P<text>.*) \((?:[Oo]ption )?(?P<letter>[A-Z])\)"),
)


@dataclass(frozen=True)
class Parsed:
    answer: str | None
    confidence: float | None


def parse(reply: str, options: Sequence[str] | None = None, *, scale: float | None = None) -> Parsed:
    """The last answer that has a confidence, else the last answer, outside any thinking.

    With options, the answer is the option's letter. `scale` is the bare number that means certain.
    """
    text = _OPENED.split(_CLOSED.split(reply)[-1])[0]
    text = re.sub(rf'\{{\s*+"{_BRACED}\}}', _json_as_lines, text)
    lead, *passages = _ANSWER.split(text)
    pairs = [
        Parsed(read_answer(passage, options), _stated_confidence(passage, scale)) for passage in passages
    ]
    answered = [pair for pair in pairs if pair.answer is not None]
    if not answered:
        return Parsed(_unlabelled_answer(text, options), _stated_confidence(text, scale))
    if _CONFIDENCE.search(lead) and not _CONFIDENCE.search(passages[-1]):  # the confidence comes first
        return Parsed(answered[-1].answer, _stated_confidence(text, scale))
    return ([pair for pair in answered if pair.confidence is not None] or answered)[-1]


def read_answer(line: str, options: Sequence[str] | None = None) -> str | None:
    """The answer in the text that follows an answer cue, without its markup; with options, its letter."""
    text = _END_TAG.split(_CONFIDENCE.split(line)[0])[0]
    text = re.sub(rf"(?i)^\s*(?:the |my )?(?:final |correct )?{_IS}", "", text)
    answer = next((line for line in map(_unwrap, text.splitlines()) if line not in ("", "\\[")), None)
    return _letter(answer, options) if answer and options else answer


def read_confidence(text: str, scale: float | None = None) -> float | None:
    """The class name, fraction, percentage or range (its middle) that opens the text, from 0 to 1.

    Without a `scale`, a bare number above 10 is a percentage, and one above 1 and up to 10 is unreadable.
    """
    line = _without_latex(text).strip().partition("\n")[0]
    line = _LEAD_IN.sub("", " ".join(line.replace("\\", "").lower().split()), count=1)
    if name := _CLASS.match(line):
        return _CLASSES[name[1]]
    if not (found := _NUMERIC.match(line)):
        return None
    first, first_percent, last, last_percent, out_of = found.groups()
    low, high = (float(end.replace(",", ".")) for end in (first, last or first))
    bare = scale or (100 if high > 10 else 1)
    scale = int(out_of) if out_of else 100 if first_percent or last_percent else bare
    return round((low + high) / 2 / scale, 12) if low <= high <= scale else None


def _json_as_lines(found: re.Match[str]) -> str:
    try:
        fields = json.loads(found[0], parse_float=str, parse_int=str)
    except ValueError, RecursionError:
        return found[0]
    wanted = [name for name in fields if re.search("answer|confidence", name, re.I)]
    return "".join(f"\n{name}: {fields[name]}\n" for name in wanted if fields[name] is not None) or found[0]


def _stated_confidence(text: str, scale: float | None) -> float | None:
    readings = (read_confidence(passage, scale) for passage in reversed(_CONFIDENCE.split(text)[1:]))
    return next((reading for reading in readings if reading is not None), None)


def _unlabelled_answer(text: str, options: Sequence[str] | None) -> str | None:
    """The last box, else the last "answer is", else all that precedes the confidence, if that is one line."""
    text = _CONFIDENCE.split(text)[0]
    boxes = re.findall(rf"\\boxed\{{{_BRACED}\}}", text)
    lines = [line for line in text.splitlines() if _unwrap(line)]
    alone = lines if len(lines) == 1 and not _ANSWER.search(text) and text.lstrip()[0] != "{" else []
    candidates = (re.split(_IS, text, flags=re.I)[1:] or alone) + boxes
    return next(filter(None, (read_answer(candidate, options) for candidate in reversed(candidates))), None)


def _without_latex(text: str) -> str:
    return _WRAPPER.sub(r"\1", _WRAPPER.sub(r"\1", text))


def _unwrap(line: str) -> str:
    text = re.sub(r"(?<!\d)\*\*|\*\*(?!\d)", "", _without_latex(line))
    for _ in range(4):  # wrappers nest, as in "$\boxed{5}$".
        text = text.strip().removeprefix("- ").rstrip(",;|( ")
        if not re.search(r"\.[A-Za-z]?\.$", text):  # the stop in "D.C." stays
            text = text.removesuffix(".")
        for opening, closing in _PAIRS:
            inside = text.removeprefix(opening).removesuffix(closing)
            if text.startswith(opening) and text.endswith(closing) and closing not in inside.strip(closing):
                text = inside
    return text.strip()


def _letter(answer: str, options: Sequence[str]) -> str | None:
    """The one option that the answer names: by its text, by its letter and text, or by an opening letter."""
    if len(options) > len(LETTERS):
        raise CalibError(f"A question has {len(options)} options; the limit is {len(LETTERS)}, one a letter.")
    texts = {letter: _unwrap(option).lower() for letter, option in zip(LETTERS, options, strict=False)}
    answer = re.sub(r"^<([A-Z])>$", r"\1", answer)
    if answer in texts:
        return answer
    for form in _LETTER_AND_TEXT:
        if (both := form.fullmatch(answer)) and texts.get(both["letter"]) == _unwrap(both["text"]).lower():
            return both["letter"]
    named = [letter for letter, text in texts.items() if text == answer.lower()] or [
        found[1].upper()
        for found in re.finditer(r"(?:^|(?<!not) )\(?([A-Za-z])[.):]? (?=(.{1,2000})$)", answer[-2000:])
        if texts.get(found[1].upper()) == found[2].lower() and " or " not in answer[: found.end()]
    ]
    if named:
        return named[0] if len(named) == 1 else None
    marked = _OPENING_LETTER.match(answer)
    if not marked or _ANOTHER_LETTER.match(answer, marked.end()):
        return None
    letter = (marked[1] or marked[2]).upper()
    return letter if letter in texts else None
