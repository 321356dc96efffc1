"""What every engine promises, on a real model in float32, checked against stock transformers.

tests/peers.sh supplies vLLM. CALIB_TEST_SERVER takes the URL of any server that holds the same model.
"""

import os
from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from loopback import CONTEXT, MODEL, Loopback, ask, chat_prompt, local_engine, model
from scipy.special import softmax
from transformers import AutoModelForCausalLM, AutoTokenizer

from calib.classes import NAMES
from calib.engines.base import Chat, Generate, Score
from calib.engines.loading import load
from calib.errors import CalibError

CLASS_TOLERANCE = 0.002  # in probability
LOGPROB_TOLERANCE = 0.02
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
IN_PROCESS = {
    "peer_vllm": {},
    "peer_parallel_pipeline": {"pipeline_parallel_size": 2, "enforce_eager": False},  # eager fails on a CPU
    "peer_parallel_tensor": {"tensor_parallel_size": 3},  # the model has three key heads
}


def server_url():
    return os.environ.get("CALIB_TEST_SERVER") or pytest.skip("CALIB_TEST_SERVER is not set")


@pytest.fixture(scope="module", params=["local", "loopback", *IN_PROCESS, "peer_server"])
def engine(request):
    if request.param == "local":
        yield local_engine()
        return
    with ExitStack() as stack:
        if request.param in IN_PROCESS:
            pytest.importorskip("vllm")
            settings = model(
                "vllm", context=CONTEXT, options={"enforce_eager": True} | IN_PROCESS[request.param]
            )
        elif request.param == "peer_server":
            settings = model("completions", base_url=server_url())
        else:
            settings = model("completions", base_url=stack.enter_context(Loopback()).url)
        yield stack.enter_context(closing(load(settings)))


class Stock:
    def __init__(self):
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
        self.prompt = chat_prompt(self.tokenizer, QUESTION)
        self.reply = self.greedy(self.prompt, 24)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def greedy(self, prompt, cap):
        return self.model.generate(torch.tensor([prompt]), max_new_tokens=cap, do_sample=False)[
            0, len(prompt) :
        ].tolist()

    @torch.no_grad()
    def logprobs(self, prompt, ids):
        logits = self.model(torch.tensor([prompt + ids[:-1]]), logits_to_keep=len(ids)).logits[0]
        return logits.log_softmax(-1)[range(len(ids)), ids].tolist()


@pytest.fixture(scope="module")
def stock():
    return Stock()


def test_a_reply_ends_with_its_turn_and_without_that_token(engine, stock):
    [result] = ask(engine, Generate(stock.prompt, 24))
    assert [*result.ids, stock.tokenizer.eos_token_id] == stock.reply
    assert (result.finish, result.logprobs) == ("end", None)


def test_a_reply_ends_at_its_cap(engine, stock):
    results = ask(engine, Generate(stock.prompt, 1), Generate(stock.prompt, 3))
    assert [(r.ids, r.finish) for r in results] == [(stock.reply[:1], "length"), (stock.reply[:3], "length")]


@pytest.mark.parametrize(
    ("stop", "cap", "text"),
    [
        ((" of",), 24, "The capital of"),
        (("zebra", "tal of Fr"), 24, "The capital of France"),
        ((" of",), 3, "The capital of"),
        (("assistant\nThe", "France"), 24, "The capital of France"),
    ],
    ids=["one token", "across tokens", "at the cap", "never in the prompt"],
)
def test_a_stop_string_keeps_the_token_that_completes_it(engine, stock, stop, cap, text):
    [result] = ask(engine, Generate(stock.prompt, cap, stop))
    assert (stock.tokenizer.decode(result.ids), result.finish) == (text, "stop")


def test_a_special_token_can_be_a_stop_string(engine, stock):
    prompt = stock.encode("<|im_start|>user\nHi<|im_end|>")
    [result] = ask(engine, Generate(prompt, 4, ("<|im_start|>",)))
    assert (stock.tokenizer.decode(result.ids), result.finish) == ("\n<|im_start|>", "stop")


def test_tokens_that_split_a_character_are_kept(engine, stock):
    prompt = stock.encode("🦉🦉🦉🦉🦉")
    [result] = ask(engine, Generate(prompt, 4, logprobs=True))
    assert result.ids == stock.greedy(prompt, 4)
    assert result.logprobs == pytest.approx(stock.logprobs(prompt, result.ids), abs=LOGPROB_TOLERANCE)


def test_logprobs_are_those_at_temperature_one(engine, stock):
    whole = Generate(stock.prompt, 24, logprobs=True)
    requests = (
        whole,
        replace(whole, stop=("of France",)),
        replace(whole, max_tokens=6, temperature=1.7, seed=3),
    )
    for result in ask(engine, *requests):
        assert result.logprobs == pytest.approx(
            stock.logprobs(stock.prompt, result.ids), abs=LOGPROB_TOLERANCE
        )


def test_class_probabilities_match_even_beside_other_requests(engine, stock, record_property):
    prompt = stock.prompt + stock.reply[:-1] + stock.encode("\n\n**Confidence**:")
    paths = [stock.encode(f" {name}") for name in NAMES]
    _, scores = ask(engine, Generate(prompt, 3, logprobs=True), Score(prompt, paths))
    expected = [stock.logprobs(prompt, path) for path in paths]
    for got, wanted in zip(scores, expected, strict=True):
        assert got == pytest.approx(wanted, abs=LOGPROB_TOLERANCE)
    gap = np.abs(softmax([sum(path) for path in scores]) - softmax([sum(path) for path in expected])).max()
    record_property("largest gap", gap)
    assert gap < CLASS_TOLERANCE


def test_a_path_may_run_through_an_end_of_turn(engine, stock):
    prompt, path = stock.prompt + stock.reply[:-1], stock.reply[-1:] + stock.encode("\n")
    [[scores]] = ask(engine, Score(prompt, [path]))
    assert scores == pytest.approx(stock.logprobs(prompt, path), abs=LOGPROB_TOLERANCE)


def test_samples_depend_on_the_seed_and_not_on_the_batch(engine, stock):
    prompt = stock.encode("My favourite")
    requests = [Generate(prompt, 4, temperature=1.0, seed=seed) for seed in (0, 1, 2, 2**62 + 3)]
    forwards = ask(engine, *requests)
    assert ask(engine, *reversed(requests)) == forwards[::-1]
    assert ask(engine, requests[2]) == [forwards[2]]
    assert len({tuple(result.ids) for result in forwards}) == len(requests)


def test_sampling_reaches_beyond_the_likeliest_tokens(engine, stock):
    prompt = stock.encode("The")
    results = ask(engine, *(Generate(prompt, 1, temperature=1.0, seed=seed) for seed in range(12)))
    likeliest = stock.model(torch.tensor([prompt])).logits[0, -1].topk(50).indices.tolist()
    assert {token for result in results for token in result.ids} - set(likeliest)


def test_the_context_can_be_filled_and_no_more(engine, stock):
    assert CONTEXT - 1 <= engine.context <= CONTEXT
    prompt = (stock.encode(" one two") * CONTEXT)[: engine.context - 2]
    [result] = ask(engine, Generate(prompt, 2))
    assert (result.ids, result.finish) == (stock.greedy(prompt, 2), "length")
    for request in Generate(prompt, 3), Score(prompt, [prompt[:3]]):
        with pytest.raises(CalibError, match="context"):
            ask(engine, request)


def test_an_abandoned_run_leaves_the_engine_usable(engine, stock):
    def task(cap):
        return (yield [Generate(stock.prompt, cap)])

    with closing(engine.run([task(1), task(24), task(24)])) as run:
        next(filter(None, run))
    [result] = ask(engine, Generate(stock.prompt, 2))
    assert result.ids == stock.reply[:2]


def test_chat_on_the_peer_server(stock):
    with closing(load(model("chat", base_url=server_url()))) as engine:
        whole, cut = ask(engine, Chat(QUESTION, 24), Chat(QUESTION, 3))
        assert (whole.text, whole.finish) == (stock.tokenizer.decode(stock.reply[:-1]), "end")
        assert (cut.text, cut.finish, cut.tokens) == ("The capital of", "length", 3)
        with pytest.raises(CalibError, match="context"):
            ask(engine, Chat([{"role": "user", "content": "word " * CONTEXT}], 3))


@pytest.mark.parametrize("engine", ["peer_vllm"], indirect=True)
def test_a_crash_of_vllm_is_a_clear_error(engine, stock, monkeypatch):
    from vllm.v1.engine.exceptions import EngineDeadError

    monkeypatch.setattr(engine.llm, "step", Mock(side_effect=EngineDeadError()))
    with pytest.raises(CalibError, match="vLLM crashed"):
        ask(engine, Generate(stock.prompt, 1))
