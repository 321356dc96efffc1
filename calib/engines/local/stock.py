"""The slow, general path: one sequence at a time, with the architecture's own attention and cache."""

from collections import deque
from typing import Any

import torch

from calib.engines.base import Engine, Job, Ticket
from calib.engines.hub import context_of
from calib.engines.local.cursors import Cursor, open_cursors
from calib.engines.local.weights import within_memory
from calib.study import EngineSettings

CACHE_NAMES = ("cache", "past_key_values", "cache_params")  # by architecture and transformers version


class StockEngine(Engine):
    def __init__(self, network: Any, tokenizer: Any, ends: set[int], settings: EngineSettings) -> None:
        self.network, self.tokenizer, self.ends = network, tokenizer, ends
        self.context = context_of(network.config, settings.context)
        self.waiting: deque[Cursor] = deque()
        self.cached: list[int] = []
        self.state: dict[str, Any] = {}

    def has_room(self, jobs: int) -> bool:
        return False

    def submit(self, ticket: Ticket, request: Any) -> None:
        self.waiting += open_cursors(ticket, request, self.tokenizer, self.ends)

    @within_memory()
    @torch.inference_mode()
    def step(self) -> list[tuple[Ticket, Any]]:
        cursor = self.waiting[0]
        if cursor.ids[:-1] != self.cached:  # a window or a recurrent state cannot be rewound
            self.cached, self.state = [], {}
        new = torch.tensor([cursor.ids[len(self.cached) :]], device=self.network.device)
        output = self.network(input_ids=new, use_cache=True, logits_to_keep=1, **self.state)
        self.state = {name: value for name, value in output.items() if name in CACHE_NAMES}
        self.cached = cursor.ids.copy() if self.state else []
        self.tokens += new.numel()
        result = cursor.advance(output.logits[0, -1], int(output.logits[0, -1].argmax()))
        if cursor.done:
            self.waiting.popleft()
        return [] if result is None else [(cursor.ticket, result)]

    def release(self, job: Job) -> None:
        self.waiting.clear()
        self.cached, self.state = [], {}
