"""Whether an answer's result is a given number. Works on the tokens of `calib.spelling`."""

import re
from dataclasses import dataclass
from fractions import Fraction

from calib.spelling import MONTHS, NUMBER

_CURRENCIES = {"$", "£", "€"}
_HUNDREDTHS = {"%", "cent", "cents", "pence"}
_DOLLARS = {"dollar", "dollars"}
_SIGNS = _CURRENCIES | _HUNDREDTHS | _DOLLARS
_INEXACT = re.compile(
    r"[<>≤≥+*^√π±]| / |\d !|- |\d{3}0 s\b|\bno \d|\bor (?:more|less|fewer)"
    r"|\b(?:not|never|than|at least|at most|over|under|above|below|up to|[lg]eq?|bce?)\b"
    r"|\b(?:sqrt|pi|log|ln|\d+ (?:squared|cubed)|factorial|root)\b"
)
_SECOND_THOUGHTS = re.compile(r"\b(?:or|maybe|perhaps|possibly|actually|wait|otherwise|sorry)\b")
_GLOSS = re.compile(r"\([^()\d]*\)(?=.*=)")  # words on a term of the working
_REASON = re.compile(r"(?<!\S)(?:because|since|as|so|for|if|when|after|with|which|given|, not|[;.](?! \d)) ")
_NO_RESULT = re.compile(rf"\b\d\d? (?:{MONTHS}) (?=\d{{4}})|(?<=[a-z]) \^ [23]\b|(?<=m) [23]$")  # a day, m²


@dataclass(frozen=True)
class Quantity:
    written: str
    hundredths: bool = False  # a percentage, or cents
    money: bool = False

    @property
    def value(self) -> Fraction:
        return Fraction(self.written) * self.scale

    @property
    def scale(self) -> Fraction:
        return Fraction(1, 100 if self.hundredths else 1)

    def is_rounding_of(self, exact: Fraction) -> bool:
        """True for a decimal that is right to its last place and has two significant digits or more."""
        last_place = self.scale / 10 ** len(self.written.partition(".")[2])
        precise = "/" not in self.written and last_place < 1 and abs(self.value) >= 10 * last_place
        return precise and abs(self.value - exact) <= last_place / 2

    def answers(self, gold: Quantity) -> bool:
        """A number without a unit takes the other's: 25% is 25 or 0.25, and $0.05 is 0.05 or 5."""
        if self.value == gold.value:
            return True
        if "/" in gold.written:  # "33.3%" is 100/3, but "0.5%" is not 1/2
            as_written = gold.value > 1 and Quantity(self.written).is_rounding_of(gold.value)
            return as_written or self.written == gold.written or self.is_rounding_of(gold.value)
        if (self.hundredths or self.money) and (gold.hundredths or gold.money):
            return False
        in_cents = self.money and abs(self.value) < 1 and self.value * 100 == gold.value
        return in_cents or Fraction(self.written) == Fraction(gold.written)


def quantities(words: list[str]) -> list[Quantity]:
    return [
        Quantity(word, hundredths=after in _HUNDREDTHS, money=before in _CURRENCIES or after in _DOLLARS)
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if NUMBER.fullmatch(word)
    ]


def bare_number(words: list[str]) -> Quantity | None:
    """The number, if there is nothing else but a currency or percent sign."""
    rest = [word for word in words if word not in _SIGNS and word != "."]
    return quantities(words)[0] if len(rest) == 1 and NUMBER.fullmatch(rest[0]) else None


def gives_number(words: list[str], gold: Quantity) -> bool:
    """True if the answer's result, as opposed to its working, is the gold number in one or more spellings."""
    result = _result(re.sub(r"^(?:none|nothing)\b(?! of)", "0", " ".join(words)))
    found = quantities(result.split())
    if not found or _INEXACT.search(result) or len(set(found)) < len(found):  # "5 hours 5 minutes" is not 5
        return False
    return all(number.answers(gold) for number in found)


def _result(text: str) -> str:
    *working, conclusion = re.split(r"\b(?:so|therefore|thus|hence)\b", text)
    text = _NO_RESULT.sub("", conclusion if working and "=" in working[0] else text)
    if _SECOND_THOUGHTS.search(_GLOSS.sub("", text)):
        return text
    outside_brackets = re.sub(r"\([^()]*\)(?! [-+*/^\d])", "", text)
    if (first := NUMBER.search(outside_brackets)) and not _REASON.match(text):
        reason = _REASON.search(outside_brackets, first.end())
        text = outside_brackets[: reason.start() if reason else None]
    sides = text.split("=")
    if any(re.search(r",|\band\b", side) for side in sides[1:-1]):  # "x = 6, y = 2" has two results
        return text
    if bare_number(sides[0].split()) and _INEXACT.search(sides[-1]):  # "7 = 3 + 4"
        return sides[0]
    return re.sub(r"(?<=[a-z]) / (?=[a-z])", " per ", sides[-1])
