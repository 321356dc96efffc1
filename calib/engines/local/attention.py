"""Attention over the paged cache, for a batch that packs tokens of many sequences into one row.

Each page is taken together with all the tokens that can see it, be it of the shared opening or of a chain
with many read-outs. A token's results from its pages are then merged by log-sum-exp.
The number of operations does not grow with the number of sequences.
"""

from array import array
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from calib.engines.local.cache import PAGE, Cache
from calib.engines.local.tiles import lay_tiles

NAME = "calib_paged"
type Span = tuple[array[int], int]  # a sequence's slots, and how many of the last ones are new in this step


class Plan:
    """One step's reads and writes, the same for every layer."""

    def __init__(self, cache: Cache, heads: int, spans: list[Span]) -> None:
        self.cache, device = cache, cache.keys.device
        written = torch.tensor([slot for slots, new in spans for slot in slots[-new:]], device=device)
        self.page, self.offset = written // PAGE, written % PAGE
        self.tiles = lay_tiles(cache, heads, *_sightlines(spans))

        # For each token and head, the places of its partial results, in one bag each.
        owner = np.concatenate([tile.owners for tile in self.tiles])
        parts = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        lengths = np.bincount(owner[parts])
        starts = np.cumsum(lengths) - lengths
        self.parts, self.owner, self.starts = (
            torch.from_numpy(a).to(device) for a in (parts, owner[parts], starts)
        )


def _sightlines(spans: list[Span]) -> tuple[Any, Any, Any]:
    """Every (page, token) where the token sees part of the page, and which part; sorted by page."""
    lengths, new = np.array([(len(slots), new) for slots, new in spans]).T
    slots, ends = np.concatenate([slots for slots, _ in spans]), np.cumsum(lengths)
    page = slots // PAGE
    enters = np.diff(page, prepend=-1) != 0  # where a sequence's stretch of a page begins
    enters[ends - lengths] = True
    [entries] = enters.nonzero()
    depth = np.full((len(entries), PAGE), len(slots), np.int32)  # each slot's place in `slots`
    depth[np.cumsum(enters) - 1, slots - page * PAGE] = np.arange(len(slots))

    # Pair each stretch with each new token of its sequence, counted back from the last one.
    span = np.searchsorted(ends, entries, "right")
    stretch = np.repeat(np.arange(len(entries)), new[span])
    back, span = np.cumsum(new[span])[stretch] - np.arange(len(stretch)), span[stretch]
    pages, rows, places = page[entries[stretch]], np.cumsum(new)[span] - back, ends[span] - back
    [kept] = (entries[stretch] <= places).nonzero()
    kept = kept[np.argsort(pages[kept], kind="stable")]
    return pages[kept], rows[kept], depth[stretch[kept]] <= places[kept, None]


def attend(module: Any, query: Any, key: Any, value: Any, mask: Any, *, plan: Plan, **options: Any) -> Any:
    keys, values = plan.cache.keys[module.layer_idx], plan.cache.values[module.layer_idx]
    keys[plan.page, :, :, plan.offset] = key[0].transpose(0, 1).to(keys.dtype)
    values[plan.page, :, plan.offset] = value[0].transpose(0, 1).to(keys.dtype)
    _, heads, tokens, width = query.shape
    scale = options.get("scaling") or width**-0.5
    queries = query[0].transpose(0, 1).reshape(-1, width).to(keys.dtype) * scale

    outputs, totals = [], []
    for tile in plan.tiles:
        scores = tile.times(queries.index_select(0, tile.queries), keys).add_(tile.bias)
        weights = scores.softmax(-1)
        totals.append(scores.amax(-1).float() - weights.amax(-1).float().log())  # log-sum-exp
        outputs.append(tile.times(weights, values))

    total = torch.cat(totals)[plan.parts]
    blank = total.new_zeros(tokens * heads)
    share = (total - blank.scatter_reduce(0, plan.owner, total, "amax", include_self=False)[plan.owner]).exp()
    share /= blank.index_add(0, plan.owner, share)[plan.owner]
    merged = torch.nn.functional.embedding_bag(
        plan.parts, torch.cat(outputs), plan.starts, mode="sum", per_sample_weights=share.to(keys.dtype)
    )
    return merged.view(1, tokens, heads, width).to(query.dtype), None


AttentionInterface.register(NAME, attend)
