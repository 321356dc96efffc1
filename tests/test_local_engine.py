"""The local engine against stock transformers, on small random-weight networks. It uses a GPU if there is one."""

import copy
import random
from itertools import islice

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from calib.engines.base import Generate, Score, together
from calib.engines.local import tiles
from calib.engines.local.paged import PagedEngine, serves_exactly
from calib.engines.local.stock import StockEngine
from calib.engines.local.weights import DEVICE
from calib.errors import CalibError
from calib.study import EngineSettings

VOCABULARY = 50
SMALL = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": None,
    "max_position_embeddings": 2048,
}
FULL = {"sliding_window": None, "layer_types": ["full_attention"] * 2}
FAST = {"llama": {}, "qwen2": {}, "qwen3": {}, "glm4": {}, "exaone": {}, "exaone4": FULL, "gemma": {}}
FAST |= {"smollm3": {"no_rope_layers": [1, 0]}, "glm": {}, "granite": {}, "olmo2": {}, "phi3": {}}
SLOW = {
    "gemma2": {"sliding_window": 16},
    "gemma3_text": {"sliding_window": 16},
    "mistral": {"sliding_window": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}
PAGE_GB = 2 * 2 * 2 * 128 * 16 * 4 / 1e9


def build(architecture="llama", pages=64, **sizes):
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **SMALL | (FAST | SLOW)[architecture] | sizes)
    stock = AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    kind = PagedEngine if serves_exactly(stock) else StockEngine
    settings = EngineSettings(cache_gb=(pages + 0.5) * PAGE_GB)
    return stock, kind(copy.deepcopy(stock).to(DEVICE), None, set(), settings)


def tokens(seed, length):
    return random.Random(seed).choices(range(2, VOCABULARY), k=length)


def stock_logprobs(stock, prompt, path):
    logits = stock(torch.tensor([prompt + path])).logits[0, len(prompt) - 1 : -1]
    return logits.log_softmax(-1)


def ask(request):
    [result] = yield [request]
    return request, result


def chain_and_branches(seed, length=70):
    """A chain after a shared opening, then every token's probability at several cuts of it."""
    prompt = tokens(0, 150) + tokens(seed, 5 + 3 * seed)
    first = yield from ask(Generate(prompt, length, logprobs=True, shared=150))
    paths = [[token] for token in range(VOCABULARY)] + [[3, 4, 5], [3, 6]]
    cuts = (ask(Score(prompt + first[1].ids[:cut] + [7], paths, shared=150)) for cut in (0, 9, length))
    return [first, *(yield from together(cuts))]


def check(stock, engine, tasks):
    exchanges = [pair for finished in engine.run(tasks) for pairs in finished for pair in pairs]
    for request, result in exchanges:
        if isinstance(request, Generate):
            expected = stock_logprobs(stock, request.prompt, result.ids)
            assert len(result.ids) == request.max_tokens
            assert result.ids == expected.argmax(-1).tolist()
            assert result.logprobs == pytest.approx(expected.amax(-1).tolist(), abs=2e-4)
        else:
            root, fork, leaf = stock_logprobs(stock, request.prompt, [3, 4, 5]).tolist()
            assert [found[0] for found in result[:VOCABULARY]] == pytest.approx(root, abs=2e-4)
            assert result[-2] + result[-1] == pytest.approx(
                [root[3], fork[4], leaf[5], root[3], fork[6]], abs=2e-4
            )
    return len(exchanges)


@pytest.mark.parametrize("architecture", FAST | SLOW)
def test_logits_match_stock_transformers(architecture):
    stock, engine = build(architecture)
    assert isinstance(engine, PagedEngine) == (architecture in FAST)
    assert check(stock, engine, map(chain_and_branches, (1, 2, 3))) == 12


@pytest.mark.skipif(DEVICE.type != "cpu", reason="only a CPU has several ways")
@pytest.mark.parametrize(
    "way", [("FEW", 0), ("FEW", 10**6), ("ONE_TILE", True)], ids=["products", "sums", "as on a GPU"]
)
@pytest.mark.parametrize("key_heads", [1, 2, 4])
def test_each_way_of_reading_pages_matches_stock_transformers(monkeypatch, way, key_heads):
    monkeypatch.setattr(tiles, *way)
    assert check(*build(num_key_value_heads=key_heads), map(chain_and_branches, (1, 2, 3))) == 12


def test_bfloat16_strays_about_as_far_from_float32_as_stock_transformers_does():
    exact, _ = build()
    rounded = copy.deepcopy(exact).bfloat16()
    engine = PagedEngine(
        copy.deepcopy(rounded).to(DEVICE), None, set(), EngineSettings(cache_gb=64 * PAGE_GB)
    )
    request, result = engine.finish(ask(Generate(tokens(1, 300), 100, logprobs=True)))
    truth, stock = (
        stock_logprobs(network, request.prompt, result.ids).float()[range(100), result.ids]
        for network in (exact, rounded)
    )
    assert (torch.tensor(result.logprobs) - truth).abs().mean() < 1.5 * (stock - truth).abs().mean()


def test_a_full_cache_changes_no_result_and_leaks_no_page():
    stock, engine = build(pages=7)
    engine.has_room = lambda jobs: True
    assert check(stock, engine, (chain_and_branches(seed, 200) for seed in range(1, 6))) == 20
    assert sorted(engine.cache.free) == list(range(7))


def test_an_evicted_chain_does_not_starve_the_read_outs_of_older_ones():
    _, engine = build(pages=10)
    lengths = [200, 400, 200, 500, 500, 500, 500]
    steps = engine.run(chain_and_branches(seed, length) for seed, length in enumerate(lengths, 1))
    engine.has_room = lambda jobs: True
    assert sum(map(len, islice(steps, 5000))) == len(lengths)


def test_one_job_wider_than_the_cache_runs_in_turns():
    stock, engine = build(pages=5)
    wide = together(ask(Generate(tokens(seed, 200), 80, logprobs=True)) for seed in range(4))
    assert check(stock, engine, [wide]) == 4


def test_nothing_is_read_twice():
    _, engine = build()
    list(engine.run(map(chain_and_branches, (1, 2))))
    # The opening once; each question; each chain; then a cue and two fork tokens at each of three cuts.
    assert engine.tokens <= 150 + (8 + 11) + 2 * 70 + 2 * 3 * 3


@pytest.mark.parametrize("seed", range(4))
def test_requests_that_part_anywhere_match_stock_transformers(seed):
    """Prompts that repeat, extend, cut short or leave one another, even at the opening's last token."""
    choose = random.Random(seed)
    prompts = [tokens(0, 4)]
    for _ in range(15):
        start = choose.choice(prompts)
        prompts.append(
            start[: choose.randint(3, len(start))] + choose.choices([2, 3], k=choose.randint(0, 3))
        )
    requests = [Generate(prompt, choose.choice([1, 3, 70]), logprobs=True, shared=4) for prompt in prompts]

    def in_two_rounds():
        first = yield from together(map(ask, requests[:8]))
        return first + (yield from together(map(ask, requests[8:])))

    assert check(*build(), [in_two_rounds(), in_two_rounds()]) == 32


def test_samples_depend_on_the_seed_alone_and_follow_the_distribution():
    stock, engine = build()
    requests = [Generate(tokens(1, 9), 70, temperature=0.7, seed=seed) for seed in range(3)]
    alone = [engine.finish(ask(request)) for request in requests]
    assert engine.finish(together(map(ask, reversed(requests)))) == alone[::-1]
    assert len({tuple(result.ids) for _, result in alone}) == 3

    draws = engine.finish(together(ask(Generate([4, 5], 1, temperature=0.7, seed=s)) for s in range(2000)))
    seen = torch.bincount(torch.tensor([result.ids[0] for _, result in draws]), minlength=VOCABULARY) / 2000
    assert seen.tolist() == pytest.approx(
        (stock_logprobs(stock, [4, 5], [0])[0] / 0.7).softmax(0).tolist(), abs=0.035
    )


def test_too_long_is_an_error():
    _, engine = build(pages=5)
    with pytest.raises(CalibError, match="context of 2,048"):
        engine.finish(ask(Generate(tokens(1, 2000), 49)))
    with pytest.raises(CalibError, match="too little memory"):
        engine.finish(ask(Generate(tokens(1, 600), 49)))
