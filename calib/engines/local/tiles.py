"""Two ways to multiply a row for each (page, token, head) with that page's keys or values."""

from typing import Any

import numpy as np
import torch

from calib.engines.local.cache import PAGE, Cache
from calib.engines.local.weights import DEVICE

HIDDEN = -1e4  # added to the scores of what a token may not see; finite, also in float16
FEW = 16 if DEVICE.type == "cpu" else 0  # up to this many rows a page and key head, `Sums` is the faster


class Tile:
    """Some pages and their readers, made from (page, token, visible slots) triples that are sorted by page."""

    def __init__(self, cache: Cache, owners: Any, seen: Any) -> None:
        """Each row has an owner, its token * heads + head (negative for padding), and the slots that it sees."""
        device = cache.keys.device
        self.owners = owners.ravel()
        self.queries = torch.from_numpy(self.owners.clip(0)).to(device)
        bias = torch.where(torch.from_numpy(seen).to(device), 0.0, HIDDEN).to(cache.keys.dtype)
        self.bias = bias.expand(*owners.shape, PAGE).reshape(-1, PAGE)

    def times(self, rows: Any, layer: Any) -> Any:
        """Each row times its page and key head of one layer's keys or values."""
        raise NotImplementedError


class Products(Tile):
    """Matrix products, for pages with about equally many readers, padded to the same number."""

    def __init__(self, cache: Cache, heads: int, pages: Any, tokens: Any, visible: Any) -> None:
        chosen, first, counts = np.unique(pages, return_index=True, return_counts=True)
        self.pages: Any = torch.from_numpy(chosen).to(cache.keys.device)
        self.copy: Any = None  # where the pages are gathered: fresh memory costs more than the copying
        if 2 * len(chosen) > chosen[-1] + 1 - chosen[0]:  # reading idle pages costs less than copying
            self.pages, chosen = slice(chosen[0], chosen[-1] + 1), np.arange(chosen[0], chosen[-1] + 1)
        place = np.searchsorted(chosen, pages), np.arange(len(pages)) - np.repeat(first, counts)
        readers = np.full((len(chosen), counts.max()), -1)
        seen = np.zeros((*readers.shape, PAGE), bool)
        readers[place], seen[place] = tokens, visible
        head = np.arange(heads).reshape(cache.keys.shape[2], 1, -1)
        super().__init__(cache, readers[:, None, :, None] * heads + head, seen[:, None, :, None])

    def times(self, rows: Any, layer: Any) -> Any:
        pages = layer.flatten(1)
        if isinstance(self.pages, slice):
            pages = pages[self.pages]
        else:
            pages = self.copy = torch.index_select(pages, 0, self.pages, out=self.copy)
        matrices = pages.view(-1, *layer.shape[2:])
        return torch.bmm(rows.view(len(matrices), -1, rows.shape[1]), matrices).flatten(0, 1)


class Sums(Tile):
    """Weighted sums of a page's rows, read where they lie. A product would first copy and rearrange them."""

    def __init__(self, cache: Cache, heads: int, pages: Any, tokens: Any, visible: Any) -> None:
        _, _, key_heads, width, _ = cache.keys.shape
        matrices = pages[:, None] * key_heads + np.arange(heads) // (heads // key_heads)
        self.indices = {
            height: torch.from_numpy((matrices.reshape(-1, 1) * height + np.arange(height)).astype(np.int32))
            for height in {width, PAGE}
        }
        super().__init__(cache, tokens[:, None] * heads + np.arange(heads), visible[:, None])

    def times(self, rows: Any, layer: Any) -> Any:
        return torch.nn.functional.embedding_bag(
            self.indices[rows.shape[1]], layer.flatten(0, 2), mode="sum", per_sample_weights=rows
        )
