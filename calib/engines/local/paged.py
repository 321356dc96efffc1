"""Continuous batching: which cursors share the next forward pass, and who keeps the cache's pages."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import torch

from calib.engines.base import Engine, Job, Ticket
from calib.engines.hub import context_of
from calib.engines.local import attention
from calib.engines.local.batch import Batch
from calib.engines.local.cache import PAGE, Cache, Tree
from calib.engines.local.cursors import Cursor, open_cursors
from calib.engines.local.linear import pack
from calib.engines.local.weights import DEVICE, EMULATED, free_memory, within_memory
from calib.errors import CalibError
from calib.study import EngineSettings

ON_CPU = DEVICE.type == "cpu"
# Tokens a pass: up to FREE cost no more than one, FULL keep the device busy, and MOST bound its memory.
FREE, FULL, MOST = (4, 32, 256) if EMULATED else (12, 64, 256) if ON_CPU else (64, 1024, 2048)
MOST_JOBS = 128 if ON_CPU else 256
SHORT = 64  # a request that writes no more than this is a read-out, and can wait for a thin batch
# Architectures whose attention is plain, causal and softmax, unless their config says otherwise.
PLAIN = {"exaone", "exaone4", "gemma", "glm", "glm4", "granite", "llama", "mistral", "olmo2", "phi3"}
PLAIN |= {"qwen2", "qwen3", "smollm3"}


def serves_exactly(network: Any) -> bool:
    config = network.config
    window = ["window" if getattr(config, "sliding_window", None) else "full_attention"]
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return (
        config.model_type in PLAIN
        and type(network).__module__.startswith("transformers.")
        and set(getattr(config, "layer_types", None) or window) == {"full_attention"}
        and rope not in ("dynamic", "longrope")  # these depend on the longest sequence in the batch
    )


@dataclass
class Holding:
    """A job's cursors, and its tree for each opening that they start from."""

    cursors: list[Cursor] = field(default_factory=list)
    trees: dict[Tree, Tree] = field(default_factory=lambda: defaultdict(Tree))
    width: int = MOST  # how many of its cursors may run at once
    parked: bool = False  # it lost its pages, and waits until another job ends

    def pages_expected(self) -> float:
        """What it holds, and about what its requests will add: most chains end well before their cap."""
        unread = (
            max((len(c.ids) - c.request.shared for c in self.cursors), default=0) if not self.trees else 0
        )
        growth = unread + sum(cursor.remaining() for cursor in self.cursors) / 2
        return sum(len(tree.pages) for tree in self.trees.values()) + growth / PAGE + 1


class PagedEngine(Engine):
    def __init__(self, network: Any, tokenizer: Any, ends: set[int], settings: EngineSettings) -> None:
        self.network, self.tokenizer, self.ends = network, tokenizer, ends
        dtype = torch.float32 if EMULATED else network.dtype
        network.set_attn_implementation(attention.NAME)
        pack(network)
        size = min(0.5 * free_memory(), 7e9) if DEVICE.type != "cuda" else 0.7 * free_memory()
        if (settings.cache_gb or 0) * 1e9 > free_memory():
            raise CalibError(f"engine.cache_gb is more than the {free_memory() / 1e9:.1f} GB that is free.")
        self.cache = Cache(
            network.config, dtype, DEVICE, settings.cache_gb * 1e9 if settings.cache_gb else size
        )
        self.context = context_of(network.config, settings.context)
        self.openings: dict[tuple[int, ...], Tree] = defaultdict(Tree)
        self.jobs: dict[Job, Holding] = defaultdict(Holding)

    def has_room(self, jobs: int) -> bool:
        expected = sum(holding.pages_expected() for holding in self.jobs.values())
        return jobs < MOST_JOBS and expected < 0.9 * self.cache.capacity

    def submit(self, ticket: Ticket, request: Any) -> None:
        cursors = open_cursors(ticket, request, self.tokenizer, self.ends)
        if max(len(c.ids) + c.remaining() for c in cursors) > (self.cache.capacity - 2) * PAGE:
            raise CalibError(
                "There is too little memory for one chain. Lower max_tokens, or raise engine.cache_gb."
            )
        self.jobs[ticket[0]].cursors += cursors

    def step(self) -> list[tuple[Ticket, Any]]:
        batch = self._schedule()
        if not batch.tokens:
            self._make_room()
            return []
        with within_memory():
            results, useful = batch.run(self.network)
        self.tokens += useful
        for holding in self.jobs.values():
            holding.cursors = [cursor for cursor in holding.cursors if not cursor.done]
        return results

    def _schedule(self) -> Batch:
        """Chains go first, as the longest one decides when the run ends. Read-outs fill what they leave."""
        batch = Batch(self.cache)
        live = [
            (cursor, held)
            for held in self.jobs.values()
            if not held.parked
            for cursor in held.cursors[: held.width]
        ]
        chains = [pair for pair in live if getattr(pair[0].request, "max_tokens", 0) > SHORT]
        readouts = [pair for pair in live if getattr(pair[0].request, "max_tokens", 0) <= SHORT]
        chains.sort(key=lambda pair: len(pair[0].slots) < len(pair[0].ids) - 1)  # decoding before prefill
        for pairs, limit in ((chains, MOST), (readouts, max(FULL, len(chains) + FREE) if chains else MOST)):
            for cursor, holding in pairs:
                if (room := limit - len(batch.tokens)) > 0 and (holding.trees or not batch.starved):
                    opening = self._opening(cursor)
                    batch.feed(cursor, opening, holding.trees[opening], room)
        for cursor, holding in chains:
            if cursor in batch.ready and (room := FREE - len(batch.tokens)) > 0:
                batch.speculate(cursor, holding.trees[self._opening(cursor)], min(room, 4))
        return batch

    def _opening(self, cursor: Cursor) -> Tree:
        return self.openings[tuple(cursor.request.prompt[: cursor.request.shared])]

    def _make_room(self) -> None:
        """Nothing could run: free the unused openings, or else the newest job, which will be read again."""
        used = {opening for holding in self.jobs.values() for opening in holding.trees}
        if unused := [ids for ids, opening in self.openings.items() if opening not in used]:
            for ids in unused:
                self.cache.drop(self.openings.pop(ids))
            return
        *others, newest = (holding for holding in self.jobs.values() if holding.trees)
        newest.parked = bool(others)
        if not others:
            newest.width = max(1, min(newest.width, len(newest.cursors)) // 2)
        self._forget(newest)

    def _forget(self, holding: Holding) -> None:
        while holding.trees:
            self.cache.drop(holding.trees.popitem()[1])
        for cursor in holding.cursors:
            del cursor.slots[:]

    def release(self, job: Job) -> None:
        self._forget(self.jobs.pop(job, Holding()))
        for holding in self.jobs.values():
            holding.parked = False
        if not self.jobs:  # an interrupted pass may have left slots unwritten
            while self.openings:
                self.cache.drop(self.openings.popitem()[1])
