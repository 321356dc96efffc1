"""Requests in progress. A cursor is a token sequence that waits for the logits after its last token."""

import random
from array import array
from dataclasses import dataclass, field
from typing import Any

import torch

from calib.engines.base import Finish, Generate, Generation, Score, Ticket, stop_reached


@dataclass(eq=False)
class Cursor:
    ticket: Ticket
    request: Any
    ids: list[int]
    slots: array[int] = field(default_factory=lambda: array("i"))  # where the cache holds the leading `ids`
    done: bool = False

    def remaining(self) -> int:
        """The most tokens that it may still add."""
        return 0

    def guess(self, most: int) -> list[int]:
        """Tokens likely to come next, which the same forward pass can check."""
        return []

    def advance(self, logits: Any, best: int) -> Any:
        """Take the next token's logits and their argmax. Return the request's result once it is complete."""
        raise NotImplementedError


class Writer(Cursor):
    def __init__(self, ticket: Ticket, request: Generate, tokenizer: Any, ends: set[int]) -> None:
        super().__init__(ticket, request, list(request.prompt))
        self.tokenizer, self.ends = tokenizer, ends
        self.logprobs: list[float] = []
        self.random = random.Random(request.seed)

    def remaining(self) -> int:
        return len(self.request.prompt) + self.request.max_tokens - len(self.ids)

    def guess(self, most: int) -> list[int]:
        """What followed the last three tokens when they last appeared: chains repeat themselves."""
        ids, most = self.ids, min(most, self.remaining() - 1)
        for end in range(len(ids) - 1, 2, -1) if most > 0 else ():
            if ids[end - 1] == ids[-1] and ids[end - 3 : end] == ids[-3:]:
                return ids[end : end + most]
        return []

    def advance(self, logits: Any, best: int) -> Generation | None:
        request, token = self.request, best
        if request.temperature:
            exact = (logits.cpu() if logits.is_mps else logits).double()  # MPS has no float64
            cumulative = (exact / request.temperature).softmax(0).cumsum(0)
            token = int(torch.searchsorted(cumulative, self.random.random() * cumulative[-1]))
        if token not in self.ends:
            self.ids.append(token)
            if request.logprobs:
                self.logprobs.append(float(logits.float().log_softmax(0)[token]))
        written = self.ids[len(request.prompt) :]
        stopped = stop_reached(self.tokenizer, written, request.stop)
        self.done = token in self.ends or stopped or not self.remaining()
        if not self.done:
            return None
        finish: Finish = "end" if token in self.ends else "stop" if stopped else "length"
        return Generation(written, finish, self.logprobs if request.logprobs else None)


class Reader(Cursor):
    """Reads one fork of a `Score`: the tokens that its paths take after `fork`."""

    def __init__(self, ticket: Ticket, request: Score, fork: list[int], found: list[list[Any]]) -> None:
        super().__init__(ticket, request, request.prompt + fork)
        self.fork, self.found = fork, found

    def advance(self, logits: Any, best: int) -> list[list[float]] | None:
        logprobs, depth = logits.float().log_softmax(0).cpu(), len(self.fork)
        for path, found in zip(self.request.paths, self.found, strict=True):
            if len(path) > depth and path[:depth] == self.fork:
                found[depth] = float(logprobs[path[depth]])
        self.done = True
        return None if any(None in found for found in self.found) else self.found


def open_cursors(ticket: Ticket, request: Generate | Score, tokenizer: Any, ends: set[int]) -> list[Cursor]:
    if isinstance(request, Generate):
        return [Writer(ticket, request, tokenizer, ends)]
    found = [[None] * len(path) for path in request.paths]
    forks = sorted({tuple(path[:depth]) for path in request.paths for depth in range(len(path))})
    return [Reader(ticket, request, list(fork), found) for fork in forks]
