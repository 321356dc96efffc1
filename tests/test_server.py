"""The server client on loopback: faults, keys and replies. What is not scripted comes from a real model."""

import _thread
import asyncio
import logging
import signal
import threading
import traceback
from contextlib import ExitStack, closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import CONTEXT, DROP, MODEL, Loopback, ask, chat_prompt, error, model

from calib import cli
from calib.engines import client, server
from calib.engines.base import Chat, Generate, Reply, Score
from calib.engines.loading import load
from calib.engines.remote import along, readings
from calib.errors import CalibError
from calib.experiments import benchmark
from calib.runs import Run

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
HELLO = Chat(QUESTION, 3)
KEY = "sk-test-0123456789abcdef"
QUOTA = error(429, type="insufficient_quota", code="credit_balance_exhausted")
TOP_TOKEN_ONLY = {
    "token_ids": [5],
    "finish_reason": "length",
    "stop_reason": None,
    "logprobs": {"top_logprobs": [{"token_id:5": -0.1}]},
}


def said(finish="stop", **message):
    return 200, {
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"completion_tokens": 7},
    }


def task():
    [reply] = yield [HELLO]
    return reply.text


@pytest.fixture
def peer(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    with Loopback() as peer:
        yield peer


@pytest.fixture
def connect(peer):
    with ExitStack() as stack:
        yield lambda name="chat", **more: stack.enter_context(
            closing(load(model(name, base_url=peer.url, **more)))
        )


@pytest.mark.parametrize(
    "fault",
    [
        error(429, code="rate_limit_exceeded"),
        error(500),
        (502, "<html>Bad gateway</html>"),
        DROP,
        (200, ""),
        (200, {"choices": []}),
        said(content=None),
        said("error", content="The"),
    ],
)
def test_passing_faults_are_retried(peer, connect, fault):
    chat, completions = connect(), connect("completions")
    peer.seen.clear()
    peer.script.extend([fault, fault, None, fault, fault])
    assert ask(chat, HELLO) == [Reply("The capital of", "", "length", 3)]
    [result] = ask(completions, Generate(chat_prompt(completions.tokenizer, QUESTION), 3))
    assert completions.tokenizer.decode(result.ids) == "The capital of"
    assert len(peer.seen) == 6


@pytest.mark.parametrize(
    ("fault", "calls", "message"),
    [
        (QUOTA, 1, "quota is exhausted"),
        (error(404, code="model_not_found"), 1, f"does not serve '{MODEL}'. The model is retired"),
        (error(400, code="model_decommissioned"), 1, "retired"),
        (error(400, "The prompt exceeds the context."), 1, "exceeds the context"),
        (error(401), 1, "refused the API key"),
        (error(429), 12, "Lower concurrency"),
        (error(500), 5, "status 500"),
        (said(content=" "), 5, "empty"),
        (DROP, 5, "dropped"),
    ],
)
def test_lasting_faults_are_named(peer, connect, fault, calls, message):
    peer.script.extend([fault] * 20)
    with pytest.raises(CalibError, match=message):
        ask(connect(), HELLO)
    assert len(peer.seen) == calls


def test_retry_after_sets_the_pause(peer, connect, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: pauses.append(seconds) or sleep(0))
    peer.script.extend([(*error(429), ("retry-after", "17")), said(content="Yes")])
    assert ask(connect(), HELLO)[0].text == "Yes"
    assert 17 in pauses


@pytest.mark.parametrize("name", ["chat", "completions"])
def test_a_dead_server_is_one_error(peer, connect, name):
    peer.__exit__()
    with pytest.raises(CalibError, match=f"127.0.0.1:{peer.server_port} cannot be reached"):
        ask(connect(name), HELLO)


def test_a_silent_server_is_an_error(peer, connect, monkeypatch):
    monkeypatch.setattr(server, "PATIENCE", 0.05 - HELLO.max_tokens)
    over = threading.Event()
    peer.script.append(lambda: over.wait() and DROP)
    with pytest.raises(CalibError, match="no reply"):
        ask(connect(), HELLO)
    over.set()


def test_an_interrupt_does_not_wait_for_the_server(peer, connect, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    over = threading.Event()
    peer.script.append(lambda: _thread.interrupt_main() or (over.wait() and DROP))
    engine = connect()
    with pytest.raises(KeyboardInterrupt):
        ask(engine, HELLO)
    engine.close()
    assert not engine.thread.is_alive()
    over.set()


def test_results_in_hand_come_before_the_error_and_no_more_is_asked(peer, connect):
    engine = connect(concurrency=2)
    peer.script.extend([said(content="paid for"), QUOTA])
    step, delivered = engine.step, []

    def late_step():
        server.wait(engine.pending)
        return step()

    engine.step = late_step
    with pytest.raises(CalibError, match="quota"):
        for finished in engine.run(task() for _ in range(50)):
            delivered += finished
    assert (delivered, len(peer.seen)) == (["paid for"], 2)
    assert ask(engine, HELLO)[0].text == "The capital of"


def delivered_despite(fault, peer, engine, make_task, first, *later):
    """Of two calls in flight, one meets the fault. The other is answered once the engine has noticed that."""
    both, noticed = threading.Barrier(2, timeout=60), threading.Event()
    peer.script.append(lambda: (both.wait(), noticed.wait(60), said(content=first))[-1])
    peer.script.extend([lambda: (both.wait(), fault)[-1], *(said(content=text) for text in later)])
    delivered = []
    with pytest.raises(CalibError):
        for finished in engine.run(make_task() for _ in range(50)):
            delivered += finished
            if engine.faults:
                noticed.set()
    return delivered


@pytest.mark.parametrize("fault", [QUOTA, error(400)])
def test_a_call_already_sent_is_awaited_after_a_fault(peer, connect, fault):
    delivered = delivered_despite(fault, peer, connect(concurrency=2), task, "paid for")
    assert (delivered, len(peer.seen)) == (["paid for"], 2)


@pytest.mark.parametrize(("fault", "expected"), [(QUOTA, []), (error(400), ["second"])])
def test_a_question_under_way_goes_on_only_if_the_fault_may_be_anothers(peer, connect, fault, expected):
    def two_calls():
        yield [HELLO]
        return (yield from task())

    delivered = delivered_despite(fault, peer, connect(concurrency=2), two_calls, "first", "second")
    assert (delivered, len(peer.seen)) == (expected, 2 + len(expected))


def test_concurrency_is_reached_and_never_passed(peer, connect):
    trio, running, counts = threading.Barrier(3, timeout=60), [], []

    def reply():
        running.append(1)
        counts.append(len(running))
        trio.wait()
        running.pop()
        return said(content="Yes")

    peer.script.extend([reply] * 12)
    assert len(ask(connect(concurrency=3), *[HELLO] * 12)) == 12
    assert max(counts) == 3


def test_it_runs_inside_an_event_loop_as_in_a_notebook(connect):
    async def cell():
        return ask(connect(), HELLO)

    assert asyncio.run(cell())[0].text == "The capital of"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (said(content="A", reasoning="hm"), Reply("A", "hm", "end", 7)),
        (said(content="A", reasoning_content="hm"), Reply("A", "hm", "end", 7)),
        (said(content="A", reasoning_details=[{"data": "x"}, {"text": "hm"}]), Reply("A", "hm", "end", 7)),
        (said("length", content=None), Reply("", "", "length", 7)),
        (said(content=None, refusal="No."), Reply("No.", "", "end", 7)),
        (error(400, code="invalid_prompt"), Reply("", "", "end", 0)),
        (error(400, code="content_filter"), Reply("", "", "end", 0)),
    ],
)
def test_replies_keep_their_reasoning(peer, connect, reply, expected):
    peer.script.append(reply)
    assert ask(connect(), HELLO) == [expected]


def test_options_add_and_omit_fields(peer, connect):
    ask(connect(options={"reasoning_effort": "none", "seed": "omit"}), HELLO)
    [(_, body)] = peer.seen
    assert body == {
        "model": MODEL,
        "messages": QUESTION,
        "max_completion_tokens": 3,
        "temperature": 0.0,
        "reasoning_effort": "none",
    }


def test_the_older_name_of_the_cap_carries_each_requests_own(peer, connect):
    peer.script.append(said(content="Yes"))
    ask(connect(options={"max_completion_tokens": "omit"}), HELLO)
    assert {name: value for name, value in peer.seen[0][1].items() if "max" in name} == {"max_tokens": 3}


def run_01(peer, out, *more):
    (file := out / "q.csv").write_text("question,answer\nCapital of Norway?,Oslo\n")
    options = ["--engine=chat", f"--base-url={peer.url}", "--model=m", f"--questions={file}", f"--out={out}"]
    return cli.main(["run", "01", *options, "--set=example.question=Capital of Norway?", *more])


def test_a_refused_question_is_named(peer, tmp_path, capsys):
    peer.script.extend([error(400)] * 2)
    assert run_01(peer, tmp_path, "--judge=rules") == 1
    assert "The question was 'Capital of Norway?'" in capsys.readouterr().err


def test_a_judges_refusal_costs_no_other_verdict_on_that_question(peer, tmp_path):
    (file := tmp_path / "q.csv").write_text("question,answer\nCapital of Norway?,Oslo\n")
    answers = [said(content=f"Answer: {city}\nConfidence: Likely") for city in ("Bergen", "Tromso")]
    peer.script.extend([*answers, error(400), said(content="Incorrect")])
    settings = {"engine.base_url": peer.url}
    run = Run(model=["m", "n"], questions=file, engine="chat", judge="j", out=tmp_path, settings=settings)
    with pytest.raises(CalibError, match="The question was 'Capital of Norway"):
        run.rows(benchmark.plan)
    assert [grade["verdict"] for grade in run.store["grades"].values() if grade["grader"] == "j"] == [
        "incorrect"
    ]


def test_an_unreadable_judge_is_asked_three_times_a_command(peer, tmp_path, capsys):
    peer.script.extend([said(content="Answer: Bergen\nConfidence: Likely")] * 50)
    for calls in (3, 6):
        assert run_01(peer, tmp_path, "--judge=j") == 0
        assert sum(body["model"] == "j" for _, body in peer.seen) == calls
    assert "no readable verdict on 1 answers" in capsys.readouterr().out


@pytest.mark.parametrize("prefix", [Generate([1], 1), Score([1], [[2]])])
def test_chat_refuses_a_prefix_before_any_call(peer, connect, prefix):
    with pytest.raises(CalibError, match="chat-only"):
        ask(connect(), prefix)
    assert not peer.seen


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([(200, {"data": [{"id": "another"}]})], "only: another"),
        ([None, (200, {"tokens": [1, 2, 3]})], "splits text differently"),
        ([None, error(404)], "has no /tokenize"),
        ([None, None, (200, {"choices": [TOP_TOKEN_ONLY]})], "ignores logprob_token_ids"),
    ],
)
def test_an_unfit_server_is_refused_at_the_start(peer, connect, script, message):
    peer.script.extend(script)
    with pytest.raises(CalibError, match=message):
        connect("completions")


def test_the_context_is_the_smaller_of_the_servers_and_the_studys(connect):
    assert [connect("completions", context=size).context for size in (None, 64, 9999)] == [
        CONTEXT,
        64,
        CONTEXT,
    ]


def test_a_cap_that_the_server_lowered_is_an_error(peer, connect):
    engine = connect("completions")
    peer.script.append(
        (200, {"choices": [{"token_ids": [5], "finish_reason": "length", "stop_reason": None}]})
    )
    with pytest.raises(CalibError, match="cut a reply at 1 of the 9"):
        ask(engine, Generate([1], 9))


def test_openais_credentials_reach_another_host_only_when_named(peer, connect, monkeypatch):
    for name in "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID":
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer gateway-{KEY}\napi-key: {KEY}")
    ask(connect(), HELLO)
    assert KEY not in str(peer.seen[-1][0])
    ask(connect(api_key_env="OPENAI_API_KEY"), HELLO)
    assert peer.seen[-1][0]["authorization"] == f"Bearer {KEY}"


def test_the_environment_cannot_redirect_openais_key(peer, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", peer.url)
    assert client.Client(model("chat")).sdk.base_url.host == "api.openai.com"  # nothing is sent


@pytest.mark.parametrize("status", [400, 401, 403, 404, 429, 500])
def test_an_echoed_key_reaches_no_message_traceback_or_log(peer, connect, monkeypatch, caplog, status):
    monkeypatch.setenv("MY_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    peer.script.extend([error(status, f"Bad key {KEY}")] * 20)
    with pytest.raises(CalibError) as raised:
        ask(connect(api_key_env="MY_KEY"), HELLO)
    assert raised.value.__context__ is raised.value.__cause__ is None
    assert KEY not in "".join(traceback.format_exception(raised.value)) + caplog.text


@pytest.mark.parametrize("value", ["", f"{KEY}\n{KEY}"])
def test_a_missing_or_malformed_key_is_not_shown(connect, monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(CalibError, match="environment variable") as raised:
        connect(api_key_env="MY_KEY")
    assert KEY not in str(raised.value)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=4), min_size=1, max_size=10))
def test_readings_cover_any_tree_of_paths(paths):
    table = {}
    for reading in readings(paths):
        sampling, prefix = reading.sampling(), reading.prefixes[0]
        forced = tuple(sampling["allowed_token_ids"] or ())
        contexts = [prefix + forced * step for step in range(sampling["max_tokens"])]
        table |= reading.table(
            {t: (*context, t) for t in sampling["logprob_token_ids"]} for context in contexts
        )
    assert along(paths, table) == [[tuple(path[: n + 1]) for n in range(len(path))] for path in paths]


def test_ten_classes_take_two_calls():
    assert len(readings([[1, 20], [2, 21], [3], [4], [5], [6], [7], [8], [2, 22], [1, 23]])) == 2
