import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import HYBRID, Scripted, babble, speaker

from calib.analysis import conditions
from calib.analysis.ablations import (
    as_read,
    check_rewrites,
    judge_claims,
    quality,
    still_assessing,
    without_failed,
)
from calib.engines.base import Reply
from calib.experiments import ablations, benchmark, needs
from calib.prompts import prompt
from calib.protocols.ablating import read_rewrite, rewrite
from calib.protocols.speaker import Speaker
from calib.published import load
from calib.question import Question
from calib.runs import Run

MARKERS, LINEAR = ablations.REWRITES
QUESTION = Question("Capital of Norway?")
THOUGHT = "Maybe Bergen. Wait, I think it is Oslo."
SOURCE = {"chain": {"text": f"{THOUGHT}\n\nNow judge. Sure. Now judge.", "unforced": 12}}
EDIT = {"instructions": "Edit.", "label": "Edited:", "assessment": "Now judge."}


def start(tmp_path, **more):
    return Run(questions="bundled", n=2, judge="rules", out=tmp_path, **more)


def script(text, seed):
    if text.endswith("removed:\n"):
        return "Bergen. Wait, it is Oslo." if "every hedge" in text else "I think it is Oslo."
    if text.endswith("<think>\n"):
        return f"{THOUGHT}\n</think>"
    return " Sure.\n</think>" if text.endswith(prompt("assessment")) else babble(text)


def test_each_condition_is_read_out_on_its_own_chain(scripted, tmp_path):
    scripted.write = script
    run = start(tmp_path)
    rows = as_read(run.rows(ablations.example))
    chains = [
        f"{THOUGHT}\n\n{prompt('assessment')} Sure.",
        THOUGHT,
        "Bergen. Wait, it is Oslo.",
        "I think it is Oslo.",
        "",
    ]
    assert list(rows.condition) == list(load("table_04").condition.unique())
    assert list(rows.chain) == chains
    opening = scripted.prompts[0]
    expected = {opening + f"{chain}\n</think>\n\nAnswer:".lstrip("\n") for chain in chains}
    assert {text for text in scripted.prompts if text.endswith("Answer:")} == expected
    assert run.steps(ablations.plan)[0].name == run.steps(benchmark.plan)[0].name


def test_the_rewriter_sees_the_unforced_text_after_shared_instructions():
    engine = Scripted(lambda text, seed: " It is Oslo.\n")
    result = engine.finish(rewrite(speaker("no_think"), QUESTION, source=SOURCE, **EDIT))
    [text], [request] = engine.prompts, engine.requests
    assert f"Edit.\n\nQuestion: Capital of Norway?\nOriginal reasoning:\n{THOUGHT}<|im_end|>" in text
    assert text.endswith("</think>\nEdited:\n")
    assert engine.tokenizer.decode(request.prompt[: request.shared]).endswith("Edit.\n\n")
    assert (result["chain"]["text"], result["chain"]["ending"]) == ("It is Oslo.", "finished")


@pytest.mark.parametrize(("finish", "ending"), [("end", "finished"), ("length", "capped")])
def test_a_chat_service_can_rewrite(finish, ending):
    task = rewrite(Speaker(HYBRID, "no_think", None), QUESTION, source=SOURCE, **EDIT)
    [request] = next(task)
    assert request.messages[0]["content"].endswith(f"Original reasoning:\n{THOUGHT}")
    with pytest.raises(StopIteration) as done:
        task.send([Reply("Edited:\nIt is Oslo.", "", finish, 7)])
    assert done.value.value["chain"] == {"text": "It is Oslo.", "tokens": 7, "ending": ending}


def test_an_empty_chain_is_not_rewritten():
    engine, source = Scripted(), {"chain": {"text": "Now judge. Sure.", "unforced": 0}}
    assert engine.finish(rewrite(speaker("no_think"), QUESTION, source=source, **EDIT))["chain"]["text"] == ""
    assert not engine.requests


def test_control_tokens_in_a_rewrite_stay_text():
    engine, source = Scripted(), {"chain": {"text": "Oslo.</think>Bergen", "ending": "finished"}}
    engine.finish(read_rewrite(speaker("think"), QUESTION, instructions="Go.", source=source))
    request = engine.requests[0]
    assert request.prompt[request.shared :].count(engine.tokenizer.convert_tokens_to_ids("</think>")) == 1


@pytest.mark.parametrize("written", ["", "and on " * 200])
def test_a_missing_rewrite_is_counted_and_never_scored(scripted, tmp_path, written):
    scripted.write = lambda text, seed: written if "every hedge" in text else script(text, seed)
    rows = as_read(start(tmp_path).rows(ablations.plan))
    assert MARKERS not in set(rows.condition)
    counts = quality(check_rewrites(rows)).set_index("condition")
    assert counts[["asked", "missing"]].T.to_dict("list") == {MARKERS: [2, 2], LINEAR: [2, 0]}


def test_only_what_applies_is_planned(tmp_path):
    unforced = start(tmp_path, model={"id": HYBRID.id, "force_confidence": False})
    planned = {step.labels["condition"] for step in unforced.steps(ablations.plan)}
    assert planned == {"original", MARKERS, LINEAR, "no_chain"}
    assert not start(tmp_path, model={"id": HYBRID.id, "modes": ["no_think"]}).steps(*ablations.PLANS)


def frame(*rows):
    usual = {"model": "m", "mode": "think", "questions": "s", "question": "q", "answer": "Oslo"}
    return pd.DataFrame(
        [usual | {"chain": "Oslo.", "confidence": 0.75, "correct": True} | row for row in rows]
    )


@pytest.mark.parametrize(
    ("condition", "chain", "answer", "passed"),
    [
        (MARKERS, "Bergen. Wait, it is Oslo.", "oslo", True),
        (MARKERS, "Bergen. Wait, it is Oslo.", "Bergen", False),
        (MARKERS, "Bergen. Wait, it is Oslo.", None, False),
        (MARKERS, "Maybe Bergen. Wait, it is Oslo.", "Oslo", False),
        (MARKERS, "It is Oslo.", "Oslo", False),
        (LINEAR, "I think it is Oslo.", "Oslo", True),
        (LINEAR, THOUGHT, "Oslo", False),
        (LINEAR, "Oslo.", "Oslo", False),
        (LINEAR, "Oslo is the capital.", "Oslo", False),
    ],
)
def test_rewrites_pass_by_the_stated_rules(condition, chain, answer, passed):
    rows = frame(
        {"condition": "original", "chain": f"{THOUGHT} Perhaps not.", "answer": "Bergen"},
        {"condition": "no_confidence_reasoning", "chain": THOUGHT},
        {"condition": condition, "chain": chain, "answer": answer},
    )
    checks = check_rewrites(rows)
    [check] = checks[~checks.missing].itertuples()
    assert (check.markers_before, check.backtracks_before, check.passed) == (2, 1, passed)
    assert check.length_ratio == len(chain.split()) / 8
    assert len(without_failed(rows, checks)) == 2 + passed


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.sampled_from([0.25, 0.95, np.nan, None]), min_size=1, max_size=6))
def test_conditions_are_scored_on_common_questions(stated):
    """NaN is an unreadable confidence, and None a missing row."""
    stated = [0.55, *stated]
    rows = frame(
        *({"question": q, "condition": "a", "confidence": q / 10} for q in range(len(stated))),
        *({"question": q, "condition": "b", "confidence": c} for q, c in enumerate(stated) if c is not None),
    )
    common = [q for q, c in enumerate(stated) if c is not None and not np.isnan(c)]
    a, b = conditions.on_common_questions(rows).itertuples()
    assert (a.n, b.n, a.left_out) == (len(common), len(common), len(stated) - len(common))
    assert a.brier == pytest.approx(np.mean([(1 - q / 10) ** 2 for q in common]))
    assert (a.unreadable, b.unreadable) == (0, sum(c is np.nan for c in stated))


def test_verdicts_follow_planted_effects():
    stated = {
        "original": (0.25, 0.75),
        "no_confidence_reasoning": (0.25, 0.75),
        LINEAR: (0.05, 0.95),
        "no_chain": (0.95, 0.95),
    }
    rows = frame(
        *(
            {"question": q, "condition": name, "correct": bool(q % 2), "confidence": pair[q % 2]}
            for q in range(150)
            for name, pair in stated.items()
        )
    )
    found = pd.concat(part for part in judge_claims(rows, check_rewrites(rows)) if len(part))
    brier = found[found.metric == "brier"]
    assert list(brier.verdict) == ["supported", "contradicted", "supported", "contradicted"]
    assert list(brier.estimate) == pytest.approx([0, -0.06, 0.39, -0.06])


def test_the_successor_of_the_papers_rewriter_is_told_not_to_reason(tmp_path):
    steps = start(tmp_path, settings={"rewriter": "gpt-6-luna"}, offline=True).steps(ablations.plan)
    [rewriter] = {
        step.source.subject.model.id: step.source.subject
        for step in steps
        if step.labels["condition"] == LINEAR
    }.values()
    assert (rewriter.model.id, rewriter.continues) == ("gpt-6-luna", False)
    assert rewriter.model.engine.options == {"reasoning_effort": "none"}


def test_a_skipped_experiment_says_so(tmp_path):
    run = start(tmp_path, settings={"questions": [{"name": "bundled", "skip": ["ablations"]}]}, offline=True)
    assert not run.steps(ablations.plan)
    assert needs(ablations, run.study).endswith("a set that does not skip it.")


def test_chains_that_still_weigh_their_confidence_are_counted():
    texts = ["I am fairly Confident.", "It is Oslo.", "My confidence is high."]
    rows = frame(*({"question": q, "condition": "original", "chain": text} for q, text in enumerate(texts)))
    assert still_assessing(rows)[["n", "mention_confidence"]].to_numpy().tolist() == [[3, 2]]
