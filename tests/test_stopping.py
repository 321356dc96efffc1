"""Stop rules: their decisions and costs, CABStop live beside its replay, and `cabstop` from Python."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Scripted, speaker

from calib import stopping
from calib.engines.base import Generate
from calib.errors import CalibError
from calib.protocols.answering import answer
from calib.protocols.stopping import read_checkpoints, stop_live
from calib.question import Question
from calib.stop_rules import CabStop, Deer, Dynasor, Rule, replay

QUESTION = Question("How many?")
PROMPT = {"instructions": "Count.", "numeric": False}
SAMPLING = {"interval": 8, "cap": 64, "k": 3, "sample": "answers", "temperature": 0.7, "seed": 0}


def at(cut, answer="4", confidence=0.95, samples=(), logprobs=(-1.0,), wait=False):
    costs = {"cost": 10, "answer_cost": 6, "sample_costs": [2] * len(samples)}
    said = {"answer": answer, "confidence": confidence, "logprobs": logprobs, "samples": samples}
    return {"cut": cut, "wait": wait} | said | costs


def outcome(stop):
    return stop.checkpoint["cut"], stop.spent, stop.early


def reciting(chain, agreeing=0.8):
    """A model that always writes `chain`, wherever it is interrupted, and mostly answers 4."""

    def write(prompt, seed):
        if prompt.endswith("Answer:"):
            return " 4\n" if not seed or random.Random(seed).random() < agreeing else " 5\n"
        if prompt.endswith(" 0."):
            return "95\n"
        written = prompt.rpartition("think>\n")[2]
        assert chain.startswith(written)
        return chain[len(written) :]

    return Scripted(write, lambda prompt, token: -0.1 if token in (" Almost", " certain", " ", "0") else -9)


def both_ways(mode, chain, delta, agreeing=0.8, **changes):
    how, voice = PROMPT | SAMPLING | changes, speaker(mode)
    engine, recorder = reciting(chain, agreeing), reciting(chain, agreeing)
    live = engine.finish(stop_live(voice, QUESTION, delta=delta, **how))
    prompt = {name: how[name] for name in PROMPT}
    source = recorder.finish(answer(voice, QUESTION, max_tokens=how["cap"], **prompt))
    return engine, live, recorder.finish(read_checkpoints(voice, QUESTION, source=source, **how))["readouts"]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 100), st.integers(0, 100), st.integers(0, 5))
def test_cabstop_decides_as_exact_arithmetic_does(confidence, delta, agreeing):
    checkpoint = at(128, confidence=confidence / 100, samples=["4"] * agreeing + ["5"] * (5 - agreeing))
    assert CabStop(delta / 100).stops([checkpoint]) == (confidence - 20 * agreeing > delta)


def test_agreement_ignores_spelling_and_missing_answers():
    assert CabStop(0).agreement(at(128, "1/2", samples=["0.50", "1/2", "1/3", None])) == 0.5
    assert CabStop(0).agreement(at(128, "13", samples=["13 episodes", "12 or 13", "130", "13."])) == 0.5
    assert CabStop(0).agreement(at(128, None, samples=[None])) == 0


def test_each_rule_pays_for_its_own_probes_only():
    chain = [
        at(0),
        at(30, wait=True, logprobs=[math.log(0.94)]),
        at(64),
        at(100, wait=True, logprobs=[0, math.log(0.901)]),  # the geometric mean would be under 0.95
        at(128, samples=["4", "4", "4"]),
        at(192),
        at(256, samples=["4", "4", "5"]),
        at(300),
    ]
    assert outcome(replay(Rule(), chain, 2048)) == (300, 310, False)
    assert outcome(replay(Rule(), chain, 64)) == (64, 74, False)
    assert outcome(replay(Deer(), chain, 2048)) == (100, 100 + 6 + 10, True)
    assert outcome(replay(Dynasor(), chain, 2048)) == (192, 192 + 6 + 6 + 10, True)
    assert outcome(replay(CabStop(0.1), chain, 2048)) == (256, 256 + 16 + 16, True)
    assert outcome(replay(CabStop(0.1, k=2), chain, 2048)) == (300, 300 + 14 + 14 + 10, False)
    assert outcome(replay(CabStop(0.1), chain, 256)) == (256, 256 + 16 + 10, False)
    with pytest.raises(CalibError, match="not read out at 50"):
        replay(Rule(), chain, 50)
    with pytest.raises(CalibError, match="k = 4"):
        replay(CabStop(0.1, k=4), chain, 2048)


def test_dynasor_does_not_stop_on_empty_answers():
    assert not replay(Dynasor(), [at(cut, None) for cut in range(0, 321, 64)], 2048).early


@pytest.mark.parametrize("mode", ["think", "no_think"])
@pytest.mark.parametrize("changes", [{}, {"sample": "continuations"}, {"numeric": True}])
def test_live_and_replay_decide_alike(mode, changes):
    stops = set()
    for words, delta, seed in [(37, 0, 0), (37, 0.3, 1), (37, 1, 2), (90, 0.7, 3), (22, 1, 4), (24, 1, 5)]:
        chain = "So" + " on" * (words - 1) + ("\n</think>" if mode == "think" else "\nAnswer: 4")
        _, live, recorded = both_ways(mode, chain, delta, seed=seed, **changes)
        ours, theirs = (replay(CabStop(delta), side, 64) for side in (live["readouts"], recorded))
        assert (ours.checkpoint | {"wait": False}, outcome(ours)) == (theirs.checkpoint, outcome(theirs))
        assert (live["chain"]["ending"] == "stopped") == ours.early
        stops.add(ours.early)
    assert stops == ({False} if changes.get("sample") else {False, True})


def test_nothing_is_generated_after_the_stop():
    engine, live, _ = both_ways("think", "So" + " on" * 50 + "</think>", 0.1, agreeing=0)
    assert (live["chain"]["tokens"], live["chain"]["ending"]) == (8, "stopped")
    first, *later = (prompt.rpartition("<think>\n")[2] for prompt in engine.prompts)
    assert (first, engine.requests[0].max_tokens) == ("", 8)
    assert all(turn.startswith("So" + " on" * 7 + "\n</think>\n\nAnswer:") for turn in later)
    sampled = [r for r in engine.requests if isinstance(r, Generate) and r.temperature]
    assert len({r.seed for r in sampled}) == len(sampled) == 3


def test_sampled_continuations_run_on_from_the_checkpoint_to_the_cap():
    engine, *_ = both_ways("think", "So" + " on" * 11 + "</think>", 1, sample="continuations")
    assert [r.max_tokens for r in engine.requests if getattr(r, "temperature", 0)] == [56] * 3


def test_checkpoints_cover_every_rule_and_leave_out_the_forced_part():
    voice, engine = speaker("think"), reciting("")
    text = "So" + " on" * 9 + " Wait" + " on" * 9 + " Waiter" + " on" * 129
    unforced = len(voice.encode(text))
    source = {"chain": {"text": f"{text} Wait, how sure?", "unforced": unforced}, "readouts": [at(999)]}
    how = PROMPT | SAMPLING | {"interval": 100, "cap": 2048}
    found = engine.finish(read_checkpoints(voice, QUESTION, source=source, **how))["readouts"]
    assert [one["cut"] for one in found] == [0, 10, 64, 100, 128, unforced]
    assert [one["cut"] for one in found if one["wait"]] == [10]
    assert [len(one["samples"]) for one in found] == [0, 0, 0, 3, 0, 0]
    assert not any("how sure" in prompt for prompt in engine.prompts)


@pytest.fixture
def model(scripted, monkeypatch):
    monkeypatch.setattr(stopping, "_loaded", [])
    monkeypatch.setattr(stopping.loading, "pin", lambda model: {"modes": ("think", "no_think")})
    script = reciting("So" + " on" * 19 + "</think>", agreeing=0)
    scripted.write, scripted.weigh = script.write, script.weigh
    return scripted


def test_cabstop_stops_and_keeps_its_model_loaded(model):
    early, whole = (stopping.cabstop("How many?", delta=delta, interval=8, k=2) for delta in (0, 1))
    assert (early.answer, early.confidence, early.tokens, early.stopped_early) == ("4", 0.95, 8, True)
    assert (whole.tokens, whole.stopped_early, len(whole.checkpoints)) == (20, False, 3)
    assert early.spent == 8 + early.checkpoints[0]["cost"] + 2 * 3  # a sample is " ", "5" and a line end
    assert len(model.loads) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"engine": "chat"}, "cannot"), ({"delta": -1}, "delta"), ({"k": 0}, "k"), ({"question": " "}, "empty")],
)
def test_cabstop_refuses_before_spending(model, arguments, message):
    with pytest.raises(CalibError, match=message):
        stopping.cabstop(**{"question": "How many?"} | arguments)
    assert not model.loads
