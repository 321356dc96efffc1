"""Attention over the paged cache, for a batch that packs tokens of many sequences into one row.

Each page is taken together with all the tokens that can see it, be it of the shared opening or of a chain
with many read-outs. A token's results from its pages are then merged by log-sum-exp.
The number of operations does not grow with the number of sequences.
"""

from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from calib.engines.local.cache import PAGE, Cache
from calib.engines.local.tiles import FEW, Products, Sums, Tile

NAME = "calib_paged"


class Plan:
    """One step's reads and writes, the same for every layer."""

    def __init__(self, cache: Cache, heads: int, spans: list[tuple[list[int], int]]) -> None:
        """Each span is a sequence's slots, and how many of the last ones are new in this step."""
        self.cache, device = cache, cache.keys.device
        written = torch.tensor([slot for slots, new in spans for slot in slots[-new:]], device=device)
        self.page, self.offset = written // PAGE, written % PAGE
        pages, rows, visible = _sightlines(spans)
        readers = np.bincount(pages)[pages]
        few = readers * heads <= FEW * cache.keys.shape[2]
        sizes = np.where(few, -1, np.ceil(np.log2(readers)))
        self.tiles: list[Tile] = []
        for size in np.unique(sizes):
            kind, mine = Sums if size < 0 else Products, sizes == size
            self.tiles.append(kind(cache, heads, pages[mine], rows[mine], visible[mine]))

        # For each token and head, the places of its partial results, in one bag each.
        owner = np.concatenate([tile.owners for tile in self.tiles])
        parts = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
        lengths = np.bincount(owner[parts])
        starts = np.cumsum(lengths) - lengths
        self.parts, self.owner, self.starts = (
            torch.from_numpy(a).to(device) for a in (parts, owner[parts], starts)
        )


def _sightlines(spans: list[tuple[list[int], int]]) -> tuple[Any, Any, Any]:
    """Every (page, token) where the token sees part of the page, and which part; sorted by page."""
    pages, rows, visible, row = [], [], [], 0
    for slots, new in spans:
        page, offset = np.divmod(np.array(slots), PAGE)
        own, index = np.unique(page, return_inverse=True)
        depth = np.full((len(own), PAGE), len(slots))
        depth[index, offset] = np.arange(len(slots))
        sees = depth <= np.arange(len(slots) - new, len(slots))[:, None, None]
        token, index = np.nonzero(sees.any(2))
        pages.append(own[index])
        rows.append(row + token)
        visible.append(sees[token, index])
        row += new
    order = np.argsort(np.concatenate(pages), kind="stable")
    return np.concatenate(pages)[order], np.concatenate(rows)[order], np.concatenate(visible)[order]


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
