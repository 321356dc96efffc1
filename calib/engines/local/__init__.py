"""The embedded engine: a stock transformers model, with batching and a cache of our own."""

import os

# Read when torch is first imported. By default its threads spin for milliseconds while they wait for one
# another, which makes a run many times slower as soon as another program wants a core.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # each pass reads gigabytes: faster from huge pages

from calib.engines.base import Engine
from calib.engines.hub import end_tokens, load_tokenizer
from calib.engines.local.paged import PagedEngine, serves_exactly
from calib.engines.local.stock import StockEngine
from calib.engines.local.weights import load_network
from calib.study import Model


def LocalEngine(model: Model) -> Engine:
    tokenizer, network = load_tokenizer(model), load_network(model)
    kind = PagedEngine if serves_exactly(network) else StockEngine
    return kind(network, tokenizer, end_tokens(model), model.engine)
