"""Whether a model's two answers to a question are the same one. A missing answer agrees with nothing."""

from functools import lru_cache

from calib.matching import match, normalise

_remembered = lru_cache(maxsize=2**16)  # a chain repeats a few answers many times


@_remembered
def spelled_alike(first: object, second: object) -> bool:
    """As "0.50" and "1/2", or "The Alps" and "alps"."""
    return isinstance(first, str) and isinstance(second, str) and normalise(first) == normalise(second)


@_remembered
def agree(first: object, second: object) -> bool:
    """Whether either would be graded right against the other, as "The Drin flows there" and "Drin"."""
    if not isinstance(first, str) or not isinstance(second, str):
        return False
    return spelled_alike(first, second) or match(first, second) or match(second, first)
