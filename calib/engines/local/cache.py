"""Keys and values in pages, and the trees that say which token lies in which slot of them.

A job's requests form one tree of tokens: its chain is the trunk, and each read-out a short branch.
The opening that all questions share is a tree of its own, from which the jobs' trees grow.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any

import torch

PAGE = 128  # tokens


@dataclass(eq=False)
class Tree:
    pages: list[int] = field(default_factory=list)
    children: dict[tuple[int, int], int] = field(default_factory=dict)  # (parent's slot, token) -> slot
    size: int = 0
    trail: tuple[Sequence[int], Sequence[int]] = ((), ())  # the last request's tokens and slots

    def follow_trail(self, tokens: Sequence[int]) -> Sequence[int]:
        """The slots of the leading `tokens` that the last request had too: no need to walk from the root."""
        last, slots = self.trail
        parting = next(compress(count(), map(ne, tokens, last, strict=False)), min(len(tokens), len(last)))
        return slots[:parting]

    def pages_short(self, tokens: int) -> int:
        """How many more pages it needs to hold that many more tokens."""
        return max(0, -(-(self.size + tokens) // PAGE) - len(self.pages))


class Cache:
    def __init__(self, config: Any, dtype: Any, device: Any, size_in_bytes: float) -> None:
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        layers = config.num_hidden_layers
        self.capacity = int(size_in_bytes // (layers * 2 * heads * PAGE * width * dtype.itemsize))
        self.keys = torch.empty(layers, self.capacity, heads, width, PAGE, dtype=dtype, device=device)
        self.values = torch.empty(layers, self.capacity, heads, PAGE, width, dtype=dtype, device=device)
        self.free = list(range(self.capacity))  # a heap: low pages first keeps the used part dense
        self.cleared = 0

    def add(self, tree: Tree, parent: int, token: int) -> int:
        """The slot of `token` after `parent`: the tree's next one, unless it has one already."""
        if (parent, token) in tree.children:
            return tree.children[parent, token]
        if tree.pages_short(1):
            tree.pages.append(page := heapq.heappop(self.free))
            if page == self.cleared:  # masking cannot hide a NaN in fresh memory
                self.keys[:, page] = self.values[:, page] = 0
                self.cleared += 1
        slot = tree.pages[tree.size // PAGE] * PAGE + tree.size % PAGE
        tree.size += 1
        tree.children[parent, token] = slot
        return slot

    def drop(self, tree: Tree) -> None:
        for page in tree.pages:
            heapq.heappush(self.free, page)
