"""Two ways to multiply a row for each (page, token, head) with that page's keys or values."""

from typing import Any

import numpy as np
import torch

from calib.engines.local.cache import PAGE, Cache
from calib.engines.local.weights import DEVICE

HIDDEN = -1e4  # added to the scores of what a token may not see; finite, also in float16
FEW = 16  # on a CPU, `Sums` is the faster up to this many rows a page and key head
ONE_TILE = DEVICE.type != "cpu"  # on a GPU, starting an operation takes longer than doing it
COPYING = 16  # copying a page moves about as many bytes as this many readers of it do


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
    """Matrix products of pages with `width` readers each: fewer are padded, and more take the page again."""

    def __init__(self, cache: Cache, heads: int, pages: Any, tokens: Any, visible: Any, width: int) -> None:
        seat = (np.arange(len(pages)) - np.searchsorted(pages, pages)) % width
        chosen, group = pages[seat == 0], np.cumsum(seat == 0) - 1
        self.pages: Any = torch.from_numpy(chosen).to(cache.keys.device)
        self.copy: Any = None  # where the pages are gathered: fresh memory costs more than the copying
        if np.diff(chosen).all() and 2 * len(chosen) > pages[-1] + 1 - pages[0]:
            self.pages, group = slice(pages[0], pages[-1] + 1), pages - pages[0]  # idle pages cost less
        readers = np.full((group[-1] + 1, width), -1)
        seen = np.zeros((*readers.shape, PAGE), bool)
        readers[group, seat], seen[group, seat] = tokens, visible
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


def lay_tiles(cache: Cache, heads: int, pages: Any, tokens: Any, visible: Any) -> list[Tile]:
    """Share the triples out: among tiles of pages with about equally many readers, or all to one."""
    counts = np.bincount(pages)
    if ONE_TILE:
        width = min((2**n for n in range(9)), key=lambda w: np.ceil(counts / w).sum() * (COPYING + w))
        return [Products(cache, heads, pages, tokens, visible, width)]
    readers = counts[pages]
    sizes = np.where(readers * heads <= FEW * cache.keys.shape[2], -1, np.ceil(np.log2(readers)))
    tiles: list[Tile] = []
    for size in np.unique(sizes):
        mine = sizes == size
        share = cache, heads, pages[mine], tokens[mine], visible[mine]
        tiles.append(Sums(*share) if size < 0 else Products(*share, readers[mine].max()))
    return tiles
