import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calib import trends
from calib.analysis import progression, tables
from calib.cli import main
from calib.outputs import save_figure
from calib.plots import grid
from calib.plots.chain import brier_change, coloured_chain, confidence_along
from calib.plots.curves import draw_curves
from calib.prompts import prompt
from calib.tracing import Trace, trace

AWKWARD = r"</think> <script>alert(1)</script> $\frac{$ 東京 🙂 & {{ 7 * 7 }}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def read_outs(chain, offsets, answers="Oslo", unforced=None, correct=None):
    about = {"model": "lab/m", "mode": "think", "chain": chain, "ending": "finished", "tokens": len(chain)}
    readout = {"cut": offsets, "offset": offsets, "answer": answers, "confidence": 0.95, "mass": 0.9}
    probs = [[0.25, *[0] * 8, 0.75]] * len(offsets)
    rows = pd.DataFrame(about | readout).assign(probs=probs, unforced=unforced or len(chain), correct=correct)
    return progression.passages(rows)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.text(max_size=30), st.lists(st.integers(0, 33), max_size=6))
def test_passages_hold_the_chain_once(chain, offsets):
    assert "".join(read_outs(chain, [0, *offsets, len(chain)]).text) == chain


def test_an_answer_reworded_either_way_is_no_new_answer():
    found = read_outs("abc", [0, 1, 2, 3], ["Oslo", "The capital is Oslo", "Oslo", "Bergen"])
    assert found.changed.tolist() == [False, False, False, True]


def test_passages_mark_new_answers_and_weigh_the_classes():
    found = read_outs("abcde", [0, 1, 2, 3, 4, 5], ["Oslo", "oslo.", "Bergen", None, None, "Oslo"])
    assert found.changed.tolist() == [False, False, True, True, False, True]
    assert found.expected[0] == pytest.approx(0.25 * 0.05 + 0.75 * 0.95)
    assert set(found.stated) == {"Almost certain"}
    assert progression.turning_points(found, 3).cut.tolist() == [2, 3, 5]


def test_the_forced_sentence_is_found_only_where_it_was_added():
    chain = f"Oslo.\n\n{prompt('assessment')} Sure."
    assert read_outs(chain, [0, 4, 12, len(chain)], unforced=5).forced_at.tolist() == [-1, -1, 3, -1]
    assert set(read_outs(chain, [0, 4, 12, len(chain)]).forced_at) == {-1}


def test_text_stays_text_on_the_page():
    found = Trace(AWKWARD, read_outs(AWKWARD, [0, len(AWKWARD)], ["Oslo", AWKWARD]), "name")
    page = Page(found.html())
    assert page.text.count(AWKWARD) == 6  # title, heading, final answer, passage, mark, details
    assert not [tag for tag, attrs in page.tags if tag == "script" or {"src", "href"} & set(attrs)]
    assert sum("tabindex" in attrs for _, attrs in page.tags) == 2
    [(tag, attrs)] = Page(found._repr_html_()).tags
    assert (tag, attrs["srcdoc"]) == ("iframe", found.html())


@pytest.mark.parametrize("chain", [AWKWARD, ""])
@pytest.mark.parametrize("draw", [confidence_along, coloured_chain])
def test_figures_draw_any_text_without_a_warning(draw, chain, tmp_path):
    figure = draw(read_outs(chain, sorted({0, len(chain)}), AWKWARD), AWKWARD)
    with warnings.catch_warnings(action="error"):
        save_figure(figure, tmp_path, "figure")
    assert r"</script> $\frac{$ <U+6771>" in figure.axes[0].get_title()


def test_figures_tell_right_answers_from_wrong_ones():
    chain = read_outs("ab", [0, 1, 2], ["Oslo", "Bergen", "Bodø"], correct=[True, False, None])
    curve, notes = confidence_along(chain, "Where?").axes
    assert curve.get_title().endswith("With no chain, it answers Oslo (right)")
    assert [text.get_text() for text in notes.texts][2::3] == [
        "→ Bergen (wrong): Almost certain",
        "→ Bodø: Almost certain",
    ]
    written = [text.get_text() for text in coloured_chain(chain, "Where?").axes[0].texts]
    assert [text for text in written if "→" in text] == ["→ Oslo (right)", "→ Bergen (wrong)", "→ Bodø"]


def test_curves_keep_each_series_apart_and_leave_gaps():
    frame = pd.DataFrame({"x": [0, 1, 0, 1], "y": [1, np.nan, 3, 4], "low": np.nan, "high": np.nan})
    _, [[axis]] = grid(1, 1)
    draw_curves(axis, frame, "x", "y", "low", "high", pd.Series(list("aabb")))
    np.testing.assert_equal([line.get_ydata() for line in axis.lines], [[1, np.nan], [3, 4]])
    assert [text.get_text() for text in axis.get_legend().texts] == ["a", "b"]


def test_a_planted_trend_reaches_the_table_the_figure_and_the_verdicts():
    rows = pd.DataFrame(
        {"model": "m", "mode": mode, "questions": "q", "question": question, "step": step, "correct": False}
        | {"confidence": (0.8 - fall * step) ** 0.5}
        for mode, fall in {"think": 0.04, "no_think": 0}.items()
        for question in range(150)  # the fewest on which an unchanged score shows no trend
        for step in range(11)
    )
    slopes = trends.slopes(rows, "step", tables.SETTING)
    assert progression.slope_table(slopes).query("metric == 'brier'").slope.tolist() == pytest.approx(
        [-0.04, 0]
    )
    assert progression.as_published(slopes).set_index("mode").brier["think"] == pytest.approx(-0.04)
    found = pd.concat(progression.trend_verdicts(slopes)).query("metric == 'brier'")
    assert found.verdict.tolist() == ["supported", "supported"]
    thinking = brier_change(trends.curve(rows, "step", tables.SETTING)).axes[0].lines[1]
    assert thinking.get_xydata()[-1] == pytest.approx([100, -0.5])


def test_each_question_gets_its_own_page_and_is_computed_once(scripted, tmp_path, capsys):
    for question in ["Which city?", "Which river?", "Which city?"]:
        assert main(["trace", question, "--every", "20", "--out", str(tmp_path)]) == 0
    assert len(list(tmp_path.glob("trace_*.html"))) == 2
    found = trace("Which city?", every=20, out=tmp_path)
    assert len(scripted.loads) == 2
    assert found.rows.cut.tolist() == [*range(0, found.rows.tokens[0], 20), found.rows.tokens[0]]
    printed = capsys.readouterr().out
    assert f"Answer: {found.rows.answer.iloc[-1]}\nConfidence: {found.rows.stated.iloc[-1]}" in printed
    assert (tmp_path / f"trace_{found.name}.html").read_text(encoding="utf-8") == found.html()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" \n"], "empty"),
        (["a" * 20_001], "20,001 characters"),
        (["Why?", "--every", "0"], "example.every"),
        (["Why?", "--model", "a", "--model", "b"], "one model"),
        (["Why?", "--model", "m", "--engine", "chat"], "'chat' cannot"),
    ],
)
def test_bad_traces_are_refused_before_a_model_loads(arguments, message, scripted, tmp_path, capsys):
    assert main(["trace", *arguments, "--out", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err
    assert not scripted.loads
