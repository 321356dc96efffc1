"""Attention over the paged cache, for a batch that packs tokens of many sequences into one row.

Each page is multiplied once with all the tokens that can see it, so the shared opening and a chain with
many read-outs are read once a step. A token's results from its pages are then merged by log-sum-exp.
The number of operations does not grow with the number of sequences.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from calib.engines.local.cache import PAGE, Cache

NAME = "calib_paged"
HIDDEN = -1e4  # added to the scores of what a token may not see; finite, also in float16


@dataclass
class Tile:
    """Pages with about equally many readers, padded to the same number."""

    pages: Any  # a slice of the cache, or an index into it
    queries: Any  # [pages * key heads * readers * heads a key head], into the flattened queries
    bias: Any  # [pages * key heads, PAGE, readers * heads a key head]
    copy: Any = None  # where an index's pages are gathered: fresh memory costs more than the copying

    def take(self, layer: Any) -> Any:
        """Its pages of one layer's keys or values, valid until the next call."""
        if isinstance(self.pages, slice):
            return layer[self.pages].flatten(0, 1)
        self.copy = torch.index_select(layer, 0, self.pages, out=self.copy)
        return self.copy.flatten(0, 1)


class Plan:
    """One step's reads and writes, the same for every layer."""

    def __init__(self, cache: Cache, heads: int, spans: list[tuple[list[int], int]]) -> None:
        """Each span is a sequence's slots, and how many of the last ones are new in this step."""
        self.cache, device = cache.tensor, cache.tensor.device
        written = torch.tensor([slot for slots, new in spans for slot in slots[-new:]], device=device)
        self.page, self.offset = written // PAGE, written % PAGE
        pages, rows, visible = _sightlines(spans)
        used, first, counts = np.unique(pages, return_index=True, return_counts=True)
        rank = np.arange(len(pages)) - np.repeat(first, counts)
        key_heads = self.cache.shape[3]
        head = np.arange(heads).reshape(1, key_heads, 1, -1)

        self.tiles, owners = [], []
        sizes = np.ceil(np.log2(counts))
        for size in np.unique(sizes):
            chosen, mine = used[sizes == size], np.repeat(sizes == size, counts)
            index: Any = torch.from_numpy(chosen).to(device)
            if 2 * len(chosen) > chosen[-1] + 1 - chosen[0]:  # reading idle pages costs less than copying
                index, chosen = slice(chosen[0], chosen[-1] + 1), np.arange(chosen[0], chosen[-1] + 1)
            place = np.searchsorted(chosen, pages[mine]), rank[mine]
            readers = np.full((len(chosen), counts[sizes == size].max()), -1)
            readers[place] = rows[mine]
            seen = np.zeros((*readers.shape, PAGE), bool)
            seen[place] = visible[mine]
            owners.append((readers[:, None, :, None] * heads + head).ravel())  # negative for padding
            bias = torch.where(torch.from_numpy(seen).to(device), 0.0, HIDDEN).to(self.cache.dtype)
            bias = bias[:, None, :, None].expand(-1, key_heads, -1, heads // key_heads, -1)
            queries = torch.from_numpy(owners[-1].clip(0)).to(device)
            self.tiles.append(Tile(index, queries, bias.flatten(2, 3).flatten(0, 1).mT.contiguous()))

        # For each token and head, the places of its partial results, in one bag each.
        owner = np.concatenate(owners)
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
    keys, values = plan.cache[module.layer_idx]
    keys[plan.page, :, plan.offset] = key[0].transpose(0, 1).to(keys.dtype)
    values[plan.page, :, plan.offset] = value[0].transpose(0, 1).to(keys.dtype)
    _, heads, tokens, width = query.shape
    scale = options.get("scaling") or width**-0.5
    queries = query[0].transpose(0, 1).reshape(-1, width).to(keys.dtype)

    outputs, totals = [], []
    for tile in plan.tiles:
        asked = queries.index_select(0, tile.queries).view(len(tile.bias), -1, width)
        # Keys on the left: the kernel rearranges its right operand, and the queries are the smaller one.
        scores = torch.baddbmm(tile.bias, tile.take(keys), asked.mT, alpha=scale).mT.contiguous()
        weights = scores.softmax(-1)
        totals.append((scores.amax(-1).float() - weights.amax(-1).float().log()).flatten())  # log-sum-exp
        outputs.append(torch.bmm(weights, tile.take(values)).view(-1, width))

    total = torch.cat(totals)[plan.parts]
    blank = total.new_zeros(tokens * heads)
    share = (total - blank.scatter_reduce(0, plan.owner, total, "amax", include_self=False)[plan.owner]).exp()
    share /= blank.index_add(0, plan.owner, share)[plan.owner]
    merged = torch.nn.functional.embedding_bag(
        plan.parts, torch.cat(outputs), plan.starts, mode="sum", per_sample_weights=share.to(keys.dtype)
    )
    return merged.view(1, tokens, heads, width).to(query.dtype), None


AttentionInterface.register(NAME, attend)
