"""The tokens of one forward pass: placing them in the cache, and handing their logits back."""

from typing import Any

import torch

from calib.engines.base import Ticket
from calib.engines.local.attention import Plan, Span
from calib.engines.local.cache import Cache, Tree
from calib.engines.local.cursors import Cursor


class Batch:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.spans: list[Span] = []
        self.rows: dict[int, int] = {}  # slot -> place in `tokens`
        self.ready: dict[Cursor, list[int]] = {}  # those that get logits, each with its guessed tokens
        self.starved = False  # whether a cursor found no free page

    def feed(self, cursor: Cursor, opening: Tree, own: Tree, most: int) -> None:
        """Add up to `most` of the cursor's tokens that the cache lacks."""
        ids, slots, shared = (
            cursor.ids,
            cursor.slots,
            min(cursor.request.shared, len(cursor.request.prompt) - 1),
        )
        if not slots:
            slots.extend(own.follow_trail(ids[:-1]))
            own.trail = ids, slots
        while len(slots) < len(ids):
            tree = opening if len(slots) < shared else own
            slot = tree.children.get((slots[-1] if slots else -1, ids[len(slots)]))
            if slot is None or (len(slots) == len(ids) - 1 and slot not in self.rows):  # logits are not kept
                break
            slots.append(slot)
        new = max(0, min(most, len(ids) - len(slots)))
        common = max(0, min(new, shared - len(slots)))
        if opening.pages_short(common) + own.pages_short(new - common) > len(self.cache.free):
            self.starved = True
            return
        for position in range(len(slots), len(slots) + new):
            tree = opening if position < shared else own
            self._place(
                cursor, self.cache.add(tree, slots[-1] if slots else -1, ids[position]), ids[position]
            )
        if new:
            self.spans.append((slots[:], new))
        if len(slots) == len(ids):
            self.ready[cursor] = []

    def speculate(self, cursor: Cursor, own: Tree, most: int) -> None:
        """Add the cursor's guess at its next tokens. A wrong guess is a dead branch, and changes no result."""
        guess = cursor.guess(most)
        if guess and not own.pages_short(len(guess)):
            for token in guess:
                self._place(cursor, self.cache.add(own, cursor.slots[-1], token), token)
            self.spans.append((cursor.slots[:], len(guess)))
            self.ready[cursor] = guess

    def _place(self, cursor: Cursor, slot: int, token: int) -> None:
        self.rows[slot] = len(self.tokens)
        self.tokens.append(token)
        self.positions.append(len(cursor.slots))
        cursor.slots.append(slot)

    @torch.inference_mode()
    def run(self, network: Any) -> tuple[list[tuple[Ticket, Any]], int]:
        """Return the finished requests' results, and the number of tokens that were not wasted on guesses."""
        wanted = [self.rows[slot] for cursor in self.ready for slot in cursor.slots[len(cursor.ids) - 1 :]]
        device = self.cache.keys.device
        logits = network(
            input_ids=torch.tensor([self.tokens], device=device),
            position_ids=torch.tensor([self.positions], device=device),
            logits_to_keep=torch.tensor(wanted or [0], device=device),
            use_cache=False,
            plan=Plan(self.cache, network.config.num_attention_heads, self.spans),
        ).logits[0]
        best = logits.max(-1).indices.tolist()
        results, first, useful = [], 0, len(self.tokens)
        for cursor, guess in self.ready.items():
            for taken in range(len(guess) + 1):
                result = cursor.advance(logits[first + taken], best[first + taken])
                if cursor.done or guess[taken : taken + 1] != cursor.ids[-1:]:
                    break
            del cursor.slots[len(cursor.ids) - 1 :]
            first += len(guess) + 1
            useful -= len(guess) - taken
            if result is not None:
                results.append((cursor.ticket, result))
        return results, useful
