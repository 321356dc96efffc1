"""Appendix A.2: the benchmark again, with other prompts, other confidence scales, and sampling."""

from typing import Any

from calib.experiments import benchmark
from calib.prompts import Prompt, answer_form, prompt, scale
from calib.protocols.chains import derive
from calib.protocols.prompting import multi_step, top_k, two_turn
from calib.runs import Run
from calib.samples import Item
from calib.steps import READOUT_TOKENS, Step
from calib.subjects import Subject

KIND = "robustness"
K = 4  # guesses in Top-K, and steps in multi-step


def _prompt(name: str) -> Prompt:
    return prompt(f"prompting_{name}", k=str(K), scale=scale("classes"), form=answer_form(choice=False))


def alternatives(run: Run, subject: Subject, item: Item) -> list[Step]:
    """A step for each of Table 6's prompts, which its rows name in `condition`."""
    cap, loops = run.samples.max_tokens(item), {"cut_loops": run.study.cut_loops}
    ways: list[tuple[Any, dict[str, Any], int]] = [
        (two_turn, {"instructions": _prompt("first_turn"), "follow_up": _prompt("second_turn"), **loops}, 2),
        (top_k, {"instructions": _prompt("top_k"), "k": K, **loops}, 1),
        (multi_step, {"instructions": _prompt("multi_step"), "k": K}, 1),
    ]
    return [
        Step(
            KIND,
            protocol,
            subject,
            item,
            settings | {"max_tokens": cap},
            turns * min(cap, 250) + K * READOUT_TOKENS,
            labels={"condition": protocol.__name__},
        )
        for protocol, settings, turns in ways
    ]


def _items(run: Run) -> list[Item]:
    return run.samples.subsample("robustness")


def _with_scale(run: Run, subject: Subject, item: Item, name: str) -> Step:
    return benchmark.chain(run, subject, item, kind=KIND, scale=name, labels={"condition": name})


def baseline(run: Run) -> list[Step]:
    """The benchmark's own free-text chains, which Table 10 resamples."""
    items, subjects = run.samples.free_text("robustness"), run.subjects.select()
    labels = {"condition": "baseline"}
    return [benchmark.chain(run, subject, item, labels=labels) for item in items for subject in subjects]


def prompted(run: Run) -> list[Step]:
    """Table 6."""
    subjects = run.subjects.select("no_think", continuing=True)
    return [step for item in _items(run) for one in subjects for step in alternatives(run, one, item)]


def scales(run: Run) -> list[Step]:
    """Tables 7 and 8."""
    subjects, names = run.subjects.select(), ("descriptors", "number")
    return [_with_scale(run, one, item, name) for item in _items(run) for one in subjects for name in names]


def sampled(run: Run) -> list[Step]:
    """Table 9: a row for each sampled `run` of a reasoning model on each question."""
    settings, subjects = run.study.robustness, run.subjects.select("think")
    return [
        benchmark.chain(
            run,
            subject,
            item,
            kind=KIND,
            labels={"condition": "sampled", "run": number},
            temperature=settings.temperature,
            seed=derive(run.study.seed, KIND, number),
        )
        for item in run.samples.subsample("robustness", settings.sampled)
        for subject in subjects
        for number in range(1, settings.runs + 1)
    ]


def example(run: Run) -> list[Step]:
    """One model on one question: with Table 6's prompts if any model can take them, and with a bare number."""
    if not _items(run):
        return []
    item, plain = benchmark.example_item(run), run.subjects.select("no_think", continuing=True)
    subject = (plain or run.subjects.select())[0]
    return [*(alternatives(run, subject, item) if plain else ()), _with_scale(run, subject, item, "number")]


PLANS = (example, baseline, prompted, scales, sampled)
TABLES = ("table_06", "table_07", "table_08", "table_09", "table_10")
NEEDS = "free-text questions"
