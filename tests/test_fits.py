"""A fit, from a run's records to a new question's trace; and notebook 08 on studies of several shapes."""

import json
import math
import re
import subprocess
import sys
from statistics import fmean

import nbformat
import pandas as pd
import planted
import pytest
from scripted import Scripted

import calib
from calib.cli import main
from calib.engines import loading
from calib.errors import CalibError
from calib.experiments import better_confidence, cdur_cabstop, cot_progression, find_notebook, robustness
from calib.fits import Fit
from calib.runs import Run
from calib.study import DEFAULT_MODEL

SETTINGS = {"progression.every": 64, "stop_rule.risk": 0.2, "robustness.n": 2, "cabstop.n": 3}


def towns(folder, n, settings=SETTINGS):
    file = planted.question_file(folder / "towns.csv", n)
    return Run(questions=file, n=n, max_tokens=300, judge="rules", out=folder, settings=settings)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The records of 45 questions, and `fit.json`."""
    folder = tmp_path_factory.mktemp("fit")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "load", lambda model: Scripted(planted.write))
        calib.fit(towns(folder, 45)).save(folder / "fit.json")
    return folder


@pytest.fixture
def engine(scripted):
    scripted.write = planted.write
    return scripted


def test_a_fit_is_made_from_records_and_survives_its_file(folder, engine):
    fit = calib.fit(towns(folder, 45))
    assert not engine.loads
    assert Fit.load(folder / "fit.json") == fit
    assert (fit.questions, fit.every, fit.stop.risk) == (45, 64, 0.2)
    assert max(fit.confidence.weights, key=fit.confidence.weights.get) == "support"


def test_a_trace_applies_the_files_own_numbers(folder, engine, tmp_path):
    saved = json.loads((folder / "fit.json").read_text())["confidence"]
    found = [
        calib.trace(f"Which is town {number}?", fit=folder / "fit.json", out=tmp_path).assessment
        for number in range(100, 110)
    ]
    known = found[0]
    score = saved["intercept"] + sum(
        weight * known.signals[name] for name, weight in saved["weights"].items()
    )
    assert known.combined == pytest.approx(1 / (1 + math.exp(-score)))
    assert fmean(one.combined for one in found[::2]) > fmean(one.combined for one in found[1::2]) + 0.2
    assert (known.stop.early, known.stop.tokens, known.stop.answer) == (True, 64, "Oslo")


def test_a_fit_may_weigh_stability(folder, engine, tmp_path):
    saved = json.loads((folder / "fit.json").read_text())
    saved["confidence"] = {"intercept": -1, "weights": {"stability": 2}}
    (file := tmp_path / "fit.json").write_text(json.dumps(saved))
    found = calib.trace("Which is town 100?", fit=file, out=tmp_path).assessment
    assert found.signals["stability"] > 0
    assert found.combined == pytest.approx(1 / (1 + math.exp(1 - 2 * found.signals["stability"])))


def test_the_pages_interval_does_not_change_the_assessment(folder, engine, tmp_path):
    fit = Fit.load(folder / "fit.json")
    first, *rest = (calib.trace("Which is town 100?", every=n, fit=fit, out=tmp_path) for n in (64, 16, 50))
    assert [found.assessment for found in rest] == [first.assessment] * 2
    assert len(engine.loads) == 3


def test_the_command_shows_both_confidences_and_the_stop(folder, engine, tmp_path, capsys):
    assert (
        main(["trace", "Which is town 100?", "--fit", str(folder / "fit.json"), "--out", str(tmp_path)]) == 0
    )
    printed, [page] = capsys.readouterr().out, tmp_path.glob("trace_*.html")
    assert re.search(r"Answer: Oslo\nConfidence: .*\nCombined confidence: 0\.\d\d\nAt a risk of 20%", printed)
    assert "would have stopped at token 64" in printed
    assert page.read_text().count("the stop rule ends the chain here") == 1


def changed(**fields):
    return lambda fit: json.dumps(fit | fields)


def made_for(**fields):
    return lambda fit: json.dumps(fit | {"made_for": fit["made_for"] | fields})


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (changed(), ["--model", "lab/other"], f"made for {DEFAULT_MODEL}, not lab/other"),
        (changed(), ["--set", "models.system=Be brief."], "another setup"),
        (changed(), ["--set", "models.modes=no_think"], "another mode"),
        (changed(), ["--set", "models.force_confidence=false"], "another forced confidence prompt"),
        (changed(), ["--engine", "chat", "--set", "models.modes=think"], "'chat' cannot"),
        (made_for(instructions="0123"), [], "another prompt"),
        (made_for(revision="0123"), [], "another revision"),
        (changed(format=2), [], "fit format 2"),
        (changed(every=None), [], "needs 'every'"),
        (changed(confidence={"intercept": 0, "weights": {"stabilty": 1}}), [], "Did you mean 'stability'"),
        (changed(confidence={"intercept": math.nan, "weights": {}}), [], "confidence.intercept"),
        (changed(confidence={"intercept": 0, "weights": {}}), [], "confidence.weights"),
        (lambda fit: "[1, 2]", [], "is not a fit"),
        (lambda fit: "question,answer", [], "is not a fit"),
        (changed(), ["--fit", "absent.json"], "Cannot read the fit absent.json"),
    ],
)
def test_a_wrong_fit_is_refused_before_a_model_loads(
    edit, options, message, folder, engine, tmp_path, capsys
):
    (file := tmp_path / "fit.json").write_text(edit(json.loads((folder / "fit.json").read_text())))
    assert main(["trace", "Why?", "--fit", str(file), *options, "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not engine.loads


@pytest.mark.parametrize(
    ("n", "settings", "arguments", "message"),
    [
        (19, SETTINGS, {}, "A fit needs 20 graded questions, and has 19"),
        (45, SETTINGS, {"risk": 0.05}, "risk of 5% needs 89 graded questions, and has 45"),
        (45, SETTINGS, {"risk": 5}, "at risk"),
        (45, {}, {"risk": 0.2}, "set progression.every"),
        (45, SETTINGS, {"model": "lab/other"}, "no model 'lab/other'"),
    ],
)
def test_a_fit_that_cannot_be_made_says_so_at_once(n, settings, arguments, message, engine, tmp_path):
    with pytest.raises(CalibError, match=message):
        calib.fit(towns(tmp_path, n, settings), **arguments)
    assert not engine.loads


def test_a_fit_without_a_stop_rule_says_why(folder, engine, tmp_path):
    fit = calib.fit(towns(folder, 45, {"progression.every": 64}))
    lines = calib.trace("Why?", fit=fit, out=tmp_path).assessment.lines()
    assert "no stop rule" in lines[1] and "needs 89 graded questions" in lines[1]


def test_the_notebook_needs_only_other_notebooks_records(tmp_path):
    run = Run("recorded", out=tmp_path, settings={"progression.every": 64, "n": 48}, offline=True)
    plans = (
        cot_progression.example,
        cot_progression.at_intervals,
        robustness.sampled,
        cdur_cabstop.checkpoints,
    )
    ours = {step.name for step in run.steps(*better_confidence.PLANS)}
    assert len(ours) > 48 and ours <= {step.name for step in run.steps(*plans)}


@pytest.mark.parametrize(
    ("n", "settings", "tested", "lines"),
    [
        (45, SETTINGS, 11, ["risk of 5% needs 99 graded questions", "Combined confidence: 0."]),
        (3, {"robustness.n": 1}, 0, ["needs 23 graded questions, and has 3", "set progression.every"]),
    ],
)
def test_the_notebook_runs(n, settings, tested, lines, folder, engine):
    run = towns(folder, n, settings)
    run.collect(run.steps(*better_confidence.PLANS))
    options = ["--questions", run.study.questions[0].name, "-n", str(n), "--max-tokens", "300"]
    options += [f"--set={name}={value}" for name, value in settings.items()]
    with run.store.writing():  # so that a missing record is an error, and the kernel loads no model
        assert main(["run", "08", *options, "--judge", "rules", "--out", str(folder)]) == 0
    cells = nbformat.read(folder / "notebooks" / find_notebook("08").name, 4).cells
    printed = "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", ()))
    assert all(line in printed for line in lines)
    found = pd.read_csv(folder / "verdicts_08.csv")
    assert (len(found), (found.n > 0).sum()) == (11, tested)
    table = pd.read_csv(folder / "confidence_signals.csv").query("mode == 'think' and questions == 'pooled'")
    assert "stated" in set(table.signal)
    assert ({"stated_recalibrated", "combined"} <= set(table.signal)) == bool(tested)


def test_tracing_does_not_import_scikit_learn():
    code = "import sys, calib.tracing; print('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_stop_between_read_outs_is_marked_on_its_passage(folder, engine, tmp_path):
    main(
        [
            "trace",
            "Which is town 100?",
            "--fit",
            str(folder / "fit.json"),
            "--every",
            "50",
            "--out",
            str(tmp_path),
        ]
    )
    [page] = tmp_path.glob("trace_*.html")
    assert page.read_text().count("the stop rule ends the chain in this passage") == 1


def test_other_indentation_never_gets_the_recorded_chain(folder, engine, tmp_path):
    asked = {"fit": folder / "fit.json", "out": tmp_path}
    for _ in range(2):
        calib.trace("if x:\nWhich is town 100?", **asked)
    with pytest.raises(CalibError, match="other indentation"):
        calib.trace("if x:\n    Which is town 100?", **asked)


def test_a_fit_is_saved_under_the_home_folder(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    fit = calib.Fit.load(folder / "fit.json")
    assert fit.save("~/mine.json") == tmp_path / "mine.json"
    assert calib.Fit.load("~/mine.json") == fit
