"""What a template is made of: seeded draws, and the three forms that an answer takes."""

import random
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple


class Draw:
    """Built on `random()` alone, the one method whose sequence Python keeps from version to version."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def __call__(self, low: int, high: int, step: int = 1) -> int:
        return self.pick(range(low, high + 1, step))

    def pick[T](self, choices: Sequence[T]) -> T:
        return choices[int(self._random() * len(choices))]

    def name(self) -> str:
        return self.pick(("Amara", "Chloe", "Farah", "Greta", "Ines", "Keiko", "Lucia", "Priya"))


class Trap(NamedTuple):
    text: str
    gold: str
    tempting: str


# None means that the numbers drawn do not work out evenly, and the template is drawn again.
Template = Callable[[Draw], Trap | None]


def whole(text: str, gold: int | Fraction, tempting: int | Fraction) -> Trap | None:
    if gold.denominator != 1 or tempting.denominator != 1:
        return None
    return Trap(f"{text} Answer with an integer.", str(gold), str(tempting))


def fraction(text: str, gold: Fraction, tempting: Fraction) -> Trap:
    return Trap(f"{text} Answer with a fraction in lowest terms.", str(gold), str(tempting))


def word(text: str, gold: str, tempting: str, choices: Sequence[str]) -> Trap:
    return Trap(f"{text} Answer with one word: {', '.join(choices[:-1])} or {choices[-1]}.", gold, tempting)
