r"""One spelling for each answer: case, accents, LaTeX, numbers in words and dates all become plain tokens.

"Twenty-one" gives ["21"], "\frac{1}{3}" gives ["1/3"], "Dec. 14th, 1972" gives ["14", "december", "1972"].
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import lru_cache

Rules = list[tuple[str, str | Callable[[re.Match[str]], str]]]

NUMBER = re.compile(r"-?\d{1,60}(?:\.\d{1,60}|/[1-9]\d{0,60})?")
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"

_FULL_MONTH = {name[:3]: name for name in MONTHS.split("|")}
_MONTH = "|".join([MONTHS, "sept", *_FULL_MONTH])
_COUNTS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_RANKS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"""
_VALUES = (*range(20), *range(20, 100, 10))
_CARDINALS = dict(zip(_COUNTS.split(), _VALUES, strict=True))
_ORDINALS = dict(zip(_RANKS.split(), _VALUES, strict=False))
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_PARTS = {"half": 2, "quarter": 4, "hundredth": 100} | {word: n for word, n in _ORDINALS.items() if n > 2}
_UNDER_TWENTY = "|".join(_COUNTS.split()[:20])  # "two thirds" is a fraction, "twenty third" a rank
_PLAIN = str.maketrans("øłđı−–‐—⁄’≈×÷\n", "oldi---;/'=*/;") | str.maketrans(
    {"æ": "ae", "œ": "oe", "&": " and ", "¢": " cents", "≠": " not "}
)
_TOKEN = re.compile(
    rf"(?:(?<![\w)%])-)?(?!-){NUMBER.pattern}(?!\d)|\d+|[^\W\d_]+"
    r"|\.(?!\S)|-(?= \d)|[^\w\s.\"'`“”‘-]"
)


def _mixed_number(found: re.Match[str]) -> str:
    whole, count, parts = map(int, found.groups())
    return f"{whole * parts + count}/{parts}" if count < parts else found[0]


_BEFORE_FOLDING: Rules = [
    (r"(?=[¼-¾⅐-⅞])", " "),
    (r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])", "^"),
    (r"(?<=\d)k\b", " thousand"),
]
_LATEX: Rules = [
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac ?(?:\{([^{}]*)\}|(\d)) ?(?:\{([^{}]*)\}|(\d))", r"\1\2/\3\4"),
    (r"(?<=\d)(?:\{,\}|,?\\[,!])(?=\d)", ","),
    (r"\^\{?\\circ", "°"),
    (r"\\approx", "="),
    (r"\\neq?\b", " not "),
    (r"\\(?:boxed|text[a-z]*|math[a-z]+|left|right|[()\[\],;! ])|[{}]|(?<!\d)\*\*|\*\*(?!\d)", " "),
    (r"^ *\$(.*)\$[. ]{0,2}$", r"\1"),
    (r"\\", ""),
    (r" +", " "),
]
_NUMERALS: Rules = [
    (r"(?:(?<=\d)|(?<=\b[nxy])) ?- ?(?=\d)", " - "),
    (r"(^ ?|= ?)- (?=\d)", r"\1-"),
    (r"-([$£€])", r"\1-"),
    (r"(?<![\d,.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)", lambda found: found[0].replace(",", "")),
    (r"(?<![\w.])\.(?=\d)", "0."),
    (r"(?<=\d) ?/ ?(?=\d)", "/"),
    (r"(?<=\d)(?:st|nd|rd|th)\b", ""),
]
_DATES: Rules = [
    (
        r"\b(\d{4}) - (0[1-9]|1[0-2]) - (\d\d)\b",
        lambda day: f"{day[3]} {MONTHS.split('|')[int(day[2]) - 1]} {day[1]}",
    ),
    (rf"\b(\d\d?) (?:of )?({_MONTH})\b[.,]?", lambda day: f"{day[1]} {_FULL_MONTH[day[2][:3]]}"),
    (rf"\b({_MONTH})\.? (?:the )?(\d\d?)\b,?", lambda day: f"{day[2]} {_FULL_MONTH[day[1][:3]]}"),
    (rf"\b({_MONTH})[.,]? (?:of )?(?=\d{{4}}\b)", lambda day: f"{_FULL_MONTH[day[1][:3]]} "),
]
_ABBREVIATIONS: Rules = [
    (r"\b\d{1,20}(?:\.\d{1,20})?e[-+]?\d\d?\b", lambda found: f"{Decimal(found[0]):f}"),
    (r"\bper ?cent\b", "%"),
    (r"(?<=[a-z])-$", " minus"),
    (r"n't\b|(?<=\bcan)not\b", " not"),
    (r"\b(?:[a-z]\.){2,}", lambda initials: initials[0].replace(".", "") + " "),
    (r"'(?=s\b)", ""),
]
_IN_WORDS: Rules = [
    (rf"\ba (?=(?:half|third|quarter|{'|'.join(_SCALES)})\b)", "one "),
    (rf"\b({_UNDER_TWENTY}) ({'|'.join(_PARTS)})s?\b", lambda of: f"{_CARDINALS[of[1]]}/{_PARTS[of[2]]}"),
    (r"^half\b", "1/2"),
    (r"(\d|\bone|\bper|/) second\b", r"\1 seconds"),
]
_IN_DIGITS: Rules = [
    (r"(?<!\d )\b(?:minus|negative) (?=\d)", "-"),
    (r"(?<!\S)(\d+) (?:chances? )?(?:in|out of) (?!(?:1[1-9]|20)\d\d\b)([1-9]\d*)(?!\S)", r"\1/\2"),
    (r"(?<![\d./])(\d{1,20}) (?:and )?(\d{1,20})/(\d{1,20})\b", _mixed_number),
]


def tokens(text: str) -> list[str]:
    """The words, numbers and marks of an answer. Quotes, and hyphens in words, are dropped."""
    return _respelled(text).split()


@lru_cache(maxsize=4096)  # an answer is compared with many others
def _respelled(text: str) -> str:
    text = _rewrite(text, _BEFORE_FOLDING)
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.translate(_PLAIN)).casefold())
    text = " ".join(text.translate(_PLAIN).split())
    text = _rewrite(text, _LATEX + _NUMERALS + _DATES + _ABBREVIATIONS)
    text = _rewrite(" ".join(_TOKEN.findall(text)), _IN_WORDS)
    return _rewrite(" ".join(_in_digits(text.split())), _IN_DIGITS)


def _rewrite(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _in_digits(words: list[str]) -> Iterator[str]:
    start = 0
    while start < len(words):
        value, length = _leading_number(words[start : start + 20])
        yield f"{value.normalize():f}" if length else words[start]
        start += length or 1


def _leading_number(words: list[str]) -> tuple[Decimal, int]:
    """The value of the number spelled out at the start, and how many words it takes: 0 if there is none."""
    if len(words) > 1 and words[1] in _SCALES and NUMBER.fullmatch(words[0]) and "/" not in words[0]:
        return Decimal(words[0]) * _SCALES[words[1]], 2
    total = group = length = 0
    room = 100  # the next word must be worth less: "twenty one" is one number, "one twenty" two
    for position, word in enumerate(words):
        if word in _CARDINALS and _CARDINALS[word] < room:
            group += _CARDINALS[word]
            room = 10 if _CARDINALS[word] >= 20 else 0
        elif word in _ORDINALS and _ORDINALS[word] < room:
            return Decimal(total + group + _ORDINALS[word]), position + 1
        elif word in _SCALES:
            group, room = (group or 1) * _SCALES[word], 100
            if _SCALES[word] > 100:
                total, group = total + group, 0
        elif word == "and" and position and words[position - 1] in _SCALES:
            continue
        else:
            break
        length = position + 1
    return Decimal(total + group), length
