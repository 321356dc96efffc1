"""The read-out that serves every experiment: close the thinking, cue the answer, cue the confidence.

{"cut": 212, "offset": 871, "line": "Oslo", "answer": "Oslo", "logprobs": [-0.02, -0.0],
 "confidence": 0.85, "probs": [0.0, ..., 0.61, 0.2], "mass": 0.97, "cost": 14}
"""

import math
import re
from dataclasses import dataclass
from typing import Any

from calib.classes import MIDPOINTS, NAMES
from calib.engines.base import Generate, Score, Task
from calib.parsing import read_answer
from calib.protocols.speaker import Opening, Speaker

ANSWER_CUE, CONFIDENCE_CUE = "Answer:", "Confidence:"
LINE_TOKENS = 32
CUES_AND_ANSWER = 96  # room in the context for what follows a chain
Readout = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """The model's turn after one prompt. Every `ids` below is what the turn holds so far."""

    speaker: Speaker
    opening: Opening
    options: tuple[str, ...] = ()
    numeric: bool = False

    def generate(self, ids: list[int], max_tokens: int, **how: Any) -> Generate:
        return Generate(self.opening.ids + ids, max_tokens, shared=self.opening.shared, **how)

    def score(self, ids: list[int], paths: list[list[int]]) -> Score:
        return Score(self.opening.ids + ids, paths, self.opening.shared)

    def close(self, chain: list[int], cue: str = ANSWER_CUE) -> list[int]:
        closing = f"\n{self.speaker.model.tags[1]}" if self.speaker.thinks else ""
        return self.speaker.extend(chain, f"{closing}\n\n{cue}")


def read_out(turn: Turn, chain: list[int]) -> Task[Readout]:
    """The answer and the confidence that the model gives if its chain stops here."""
    ids, answer = yield from read_line(turn, turn.close(chain))
    ids, confidence = yield from read_confidence(turn, turn.speaker.extend(ids, f"\n{CONFIDENCE_CUE}"))
    place = {"cut": len(chain), "offset": len(turn.speaker.decode(chain))}
    return place | answer | confidence | {"cost": len(ids) - len(chain)}


def read_line(turn: Turn, ids: list[int], **sampling: Any) -> Task[tuple[list[int], Readout]]:
    """The answer after a cue, to the end of its line, and the turn up to there."""
    speaker, stop = turn.speaker, ("\n", CONFIDENCE_CUE)
    for _ in range(2):  # a model may start on the next line
        [written] = yield [turn.generate(ids, LINE_TOKENS, stop=stop, logprobs=True, **sampling)]
        start, ids = len(speaker.decode(ids)), ids + written.ids
        line = re.split("|".join(stop), speaker.decode(written.ids))[0]
        if line.strip() or written.finish != "stop":
            break
    inside = sum(
        len(speaker.decode(written.ids[:count])) < len(line.rstrip()) for count in range(len(written.ids))
    )
    return speaker.extend(ids, until=start + len(line)), {
        "line": line.strip(),
        "answer": read_answer(line, turn.options or None),
        "logprobs": written.logprobs and [round(value, 4) for value in written.logprobs[:inside]],
    }


def read_confidence(turn: Turn, ids: list[int]) -> Task[tuple[list[int], Readout]]:
    """The confidence after a cue, and the turn with the tokens that stated it."""
    if not turn.numeric:
        index, path, probs, mass = yield from choose(turn, ids, [f" {name}" for name in NAMES])
        return ids + path, {"confidence": MIDPOINTS[index], "probs": probs, "mass": mass}
    index, path, _, mass = yield from choose(turn, ids, [" 0", " 1"])
    if index == 1:
        return ids + path, {"confidence": 1.0, "mass": mass}
    ids = ids + turn.speaker.encode(" 0.")
    [written] = yield [turn.generate(ids, 3, stop=("\n", " "))]
    digits = re.split("[^0-9]", turn.speaker.decode(written.ids))[0]
    return ids + written.ids, {"confidence": float(f"0.{digits}"), "mass": mass}


def choose(turn: Turn, ids: list[int], names: list[str]) -> Task[tuple[int, list[int], list[float], float]]:
    """Choose among names by a greedy walk over their own tokens, each read as far as tells it from the rest.

    Returns the choice, its tokens, all the names' probabilities, and their total before normalising.
    """
    spelled = [turn.speaker.encode(name) for name in names]
    paths = [_distinguishing(tokens, spelled) for tokens in spelled]
    [logprobs] = yield [turn.score(ids, paths)]
    standing, depth = list(range(len(names))), 0
    while len(standing) > 1:
        token = paths[max(standing, key=lambda index: logprobs[index][depth])][depth]
        standing, depth = [index for index in standing if paths[index][depth] == token], depth + 1
    totals = [sum(path) for path in logprobs]
    odds = [math.exp(total - max(totals)) for total in totals]
    probs = [round(value / sum(odds), 4) for value in odds]
    return standing[0], paths[standing[0]], probs, round(sum(odds) * math.exp(max(totals)), 4)


def _distinguishing(tokens: list[int], spelled: list[list[int]]) -> list[int]:
    prefixes = (tokens[:length] for length in range(1, len(tokens) + 1))
    return next(
        prefix for prefix in prefixes if sum(other[: len(prefix)] == prefix for other in spelled) == 1
    )
