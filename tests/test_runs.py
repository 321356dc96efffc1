"""Records: what is saved, what a rerun does, and what survives a fault."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from calib import cli, stopping
from calib.errors import CalibError
from calib.experiments import benchmark, cot_progression
from calib.question import Question
from calib.runs import Run
from calib.steps import missing
from calib.store import Store

SMALL = {"questions": "bundled", "n": 3, "max_tokens": 64, "judge": "rules"}


def start(out, **changes):
    return Run(**SMALL | changes, out=out)


def lines(out, kind="benchmark"):
    return [
        json.loads(line) for path in out.glob(f"records/{kind}.*") for line in path.read_text().splitlines()
    ]


def public_set(folder, count, word="Whither"):
    rows = ({"question": f"{word} {number}?", "answers": [f"Goldtown{number}"]} for number in range(count))
    (folder / "nonambigqa.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {"questions_dir": str(folder)}


def test_the_fingerprint_is_fixed_by_the_format():
    # The first 16 digits of: printf '["Caf\\u00e9 or tea?", "a", "b"]' | sha256sum
    assert Question(" Cafe\u0301  or\ntea? ", ("A",), ("a", "b ")).fingerprint == "bc6d549d311212bd"


def test_a_rerun_loads_no_model_and_a_larger_one_adds_only_the_rest(scripted, tmp_path):
    first = start(tmp_path).rows(benchmark.plan)
    pd.testing.assert_frame_equal(start(tmp_path).rows(benchmark.plan), first)
    assert len(scripted.loads) == 1
    pd.testing.assert_frame_equal(start(tmp_path, n=5).rows(benchmark.plan).head(6), first)
    assert len(pd.read_json(tmp_path / "records/benchmark.jsonl", lines=True)) == 10


@pytest.mark.parametrize(
    ("change", "lacking"),
    [
        ({"max_tokens": 65}, 6),
        ({"settings": {"assessment_tokens": 5}}, 3),
        ({"settings": {"cut_loops": True}}, 6),
        ({"model": [{"id": "HuggingFaceTB/SmolLM3-3B", "dtype": "float16"}]}, 6),
        ({"settings": {"engine.options.quantization": "fp8"}}, 6),
        ({"settings": {"engine.options.tensor_parallel_size": 2, "engine.cache_gb": 1, "name": "other"}}, 0),
        ({"judge": "HuggingFaceTB/SmolLM3-3B"}, 0),
    ],
)
def test_the_key_holds_what_changes_a_result_and_nothing_else(scripted, tmp_path, change, lacking):
    start(tmp_path).rows(benchmark.plan)
    run = start(tmp_path, **change)
    assert len(missing(benchmark.plan(run), run.store)) == lacking


def test_a_chain_and_its_read_outs_share_one_load(scripted, tmp_path):
    rows = start(tmp_path, judge=None).rows(cot_progression.plan)
    assert (len(rows), len(scripted.loads), len(lines(tmp_path))) == (66, 1, 6)


def test_regrading_regenerates_nothing_and_judges_each_answer_once(scripted, tmp_path):
    (file := tmp_path / "q.csv").write_text("question,answer\nCapital of Norway?,Nowhere\n")
    assert not (before := start(tmp_path, questions=file).rows(cot_progression.plan)).correct.any()
    scripted.requests.clear()
    scripted.weigh = lambda text, token: 0 if token == "Correct" else -5
    judged = start(tmp_path, questions=file, judge=None).rows(cot_progression.plan)
    assert judged.correct.all() and not judged.correct_rules.any()
    assert len(scripted.requests) == before.answer.nunique()
    file.write_text("question,answer\nCapital of Norway?,Oslo\n")
    again = start(tmp_path, questions=file).rows(cot_progression.plan)
    assert again.correct.tolist() == (before.answer == "Oslo").tolist()
    assert len(scripted.requests) == before.answer.nunique()


def test_records_hold_no_question_and_serve_without_the_dataset(scripted, tmp_path):
    out = tmp_path / "out"
    first = start(out, questions="nonambigqa", settings=public_set(tmp_path, 9)).rows(benchmark.plan)
    stored = "".join(path.read_text() for path in out.glob("records/*"))
    assert "Whither" not in stored and "Goldtown" not in stored
    pd.testing.assert_frame_equal(start(out, questions="nonambigqa").rows(benchmark.plan), first)
    larger = start(out, questions="nonambigqa", n=5, settings=public_set(tmp_path, 90)).rows(benchmark.plan)
    assert larger.question[:6].tolist() == first.question.tolist()


def test_shards_fill_one_folder(scripted, tmp_path):
    for index in (1, 2, 3):
        start(tmp_path, n=9, shard=(index, 3)).rows(cot_progression.plan)
    assert len(lines(tmp_path)) == len({line["key"] for line in lines(tmp_path)}) == 18
    assert len(start(tmp_path, n=9).rows(cot_progression.plan)) == 18 * 11
    assert len(scripted.loads) == 3


KILLED_MID_WRITE = """
import os, sys
from scripted import Scripted
from calib import cli
from calib.engines import loading

def die(descriptor):
    if os.readlink(f"/proc/self/fd/{descriptor}").endswith("benchmark.jsonl") and next(count) == 5:
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - 200)
        os.kill(os.getpid(), 9)

count, os.fsync, loading.load = iter(range(99)), die, lambda model: Scripted()
cli.main("run 01 --questions bundled -n 6 --max-tokens 64 --judge rules --out".split() + sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_run_killed_mid_write_resumes_with_nothing_lost_or_repeated(scripted, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_MID_WRITE, tmp_path], cwd=Path(__file__).parent)
    *whole, torn = (tmp_path / "records/benchmark.jsonl").read_text().split("\n")
    assert (killed.returncode, len(whole), bool(torn)) == (-signal.SIGKILL, 5, True)
    start(tmp_path, n=6).rows(benchmark.plan)
    assert lines(tmp_path)[:5] == list(map(json.loads, whole))
    assert len(lines(tmp_path)) == len({line["key"] for line in lines(tmp_path)}) == 12
    assert sum(request.prompt == r.prompt for request in scripted.requests for r in scripted.requests) == len(
        scripted.requests
    )


def test_a_second_run_in_one_folder_is_refused(scripted, tmp_path):
    with Store(tmp_path / "records").writing(), pytest.raises(CalibError, match="Another run is writing"):
        start(tmp_path).rows(benchmark.plan)
    assert not scripted.loads


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [(OSError(28, "No space left on device"), 1, "No space left"), (KeyboardInterrupt(), 130, "Interrupted")],
)
def test_a_fault_gives_one_message_and_keeps_finished_work(
    scripted, tmp_path, monkeypatch, capsys, fault, code, message
):
    def fail(descriptor):
        if len(lines(tmp_path)) == 3:
            raise fault

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", fail)
        assert (
            cli.main(
                [
                    *"run 01 --questions bundled -n 3 --max-tokens 64 --judge rules --out".split(),
                    str(tmp_path),
                ]
            )
            == code
        )
    assert message in capsys.readouterr().err.splitlines()[-1]
    run = start(tmp_path)
    assert len(missing(benchmark.plan(run), run.store)) == 3


@pytest.mark.parametrize(
    ("line", "message"), [("{broken", "line 1 is not a record"), ('{"format": 2, "key": "k"}', "newer calib")]
)
def test_a_foreign_line_is_named(tmp_path, line, message):
    (tmp_path / "benchmark.jsonl").write_text(line + "\n")
    with pytest.raises(CalibError, match=message):
        Store(tmp_path)["benchmark"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("01 --questions trivaqa", "Did you mean 'triviaqa'"),
        ("01 --questions absent.csv", "absent.csv"),
        ("19 -n 2", "no notebook '19'"),
        ("01 -n 2 --set cabstop.delat=0", "Did you mean 'delta'"),
        ("01 -n 2 --max-tokens 70000", "do not fit the model's context of 65,536"),
        ("01 -n 2 --max-tokens 70000 --set engine.context=200000", "context of 65,536"),
        ("01 -n 2 --max-tokens 60000", "and 75,096 new ones do not fit"),  # with the forced assessment
        ("01 --engine chat --base-url http://127.0.0.1:9/v1", "cannot be relied on to switch the thinking"),
        ("01 --model ./no/such/folder", "Could not load the model"),
    ],
)
def test_bad_input_is_refused_before_any_model_loads(scripted, tmp_path, capsys, options, message):
    assert cli.main(["run", *options.split(), "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not scripted.loads and not list(tmp_path.iterdir())


def test_a_context_known_only_from_the_engine_is_checked_first(scripted, tmp_path, monkeypatch):
    monkeypatch.setattr(stopping, "_loaded", [])
    scripted.context = 2048
    with pytest.raises(CalibError, match="context of 2,048"):
        start(tmp_path, max_tokens=1400).rows(benchmark.plan)
    with pytest.raises(CalibError, match="context of 2,048"):
        stopping.cabstop("How many?", cap=2000)
    assert not scripted.requests


def test_an_earlier_studys_tables_do_not_pass_for_a_later_ones(scripted, tmp_path):
    (file := tmp_path / "q.csv").write_text("question,answer,options\nWhich?,A,this|that\n")
    (tmp_path / "notes.csv").touch()
    for questions in (file, "bundled"):
        assert (
            cli.main([*"run 01 -n 1 --judge rules --out".split(), str(tmp_path), f"--questions={questions}"])
            == 0
        )
    assert {path.name for path in tmp_path.glob("[tn]*.csv")} == {"table_01.csv", "notes.csv"}


def test_a_dry_run_counts_what_is_missing_and_writes_nothing(scripted, tmp_path, capsys):
    assert cli.main([*"run 02 --questions triviaqa -n 10 --dry-run --out".split(), str(tmp_path)]) == 0
    assert "42 records are missing" in capsys.readouterr().out  # two modes, two kinds, and the example's two
    assert not scripted.loads and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "said"), [([], True), (["--set=models.modes=think"], False)])
def test_a_dry_run_says_when_it_assumes_a_mode(tmp_path, capsys, options, said):
    assert cli.main(["run", "--model=a/b", "--dry-run", f"--out={tmp_path}", *options]) == 0
    assert ("assumes that a/b does not think" in capsys.readouterr().out) == said


def test_long_chains_start_before_short_ones(scripted, tmp_path):
    sets = [{"name": "bundled", "max_tokens": 64}, {"name": "traps", "max_tokens": 512}]
    start(tmp_path, questions=sets, max_tokens=None).rows(benchmark.plan)
    assert [request.max_tokens for request in scripted.requests[:3]] == [512] * 3
