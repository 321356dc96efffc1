"""CDUR: instructed budgets on the traps, and the checkpoints over which stop rules replay."""

from typing import Any

from calib.experiments import benchmark
from calib.prompts import instructions, prompt
from calib.protocols.answering import answer
from calib.protocols.budgets import within_budget, within_budget_by_chat
from calib.protocols.stopping import read_checkpoints, stop_live, stop_settings
from calib.runs import Run
from calib.samples import Item
from calib.steps import READOUT_TOKENS, Step
from calib.stop_rules import GRID
from calib.study import Budget, Cabstop, Mode
from calib.subjects import Subject

BUDGETS: dict[Budget, int] = {"none": 0, "light": 128, "medium": 512, "heavy": 2048}
LIVE_TRAPS = 3
LIVE_DELTA = Cabstop().delta  # the paper's, whatever the study's, so that a new δ costs no inference
SAMPLED_ANSWER_TOKENS = 4  # for estimates


def traps(run: Run) -> list[Item]:
    return run.samples.sample("traps", run.study.cdur.n or run.study.n)


def preferring(subjects: list[Subject], mode: Mode) -> list[Subject]:
    """Each model once: in this mode, if it has it."""
    able = {subject.model.id for subject in subjects if subject.mode == mode}
    return [subject for subject in subjects if subject.mode == mode or subject.model.id not in able]


def budgets(run: Run) -> list[Step]:
    return [
        _budgeted(run, subject, item, budget, seed)
        for item in traps(run)
        for subject in preferring(run.subjects.select(), "no_think")
        for budget in BUDGETS
        if budget in run.study.cdur.budgets
        for seed in run.study.cdur.seeds
    ]


def _budgeted(run: Run, subject: Subject, item: Item, budget: Budget, seed: int) -> Step:
    cap = min(BUDGETS[budget], run.study.cdur.max_tokens)
    settings: dict[str, Any] = {
        "instructions": instructions(item.choice, f"method_budget_{budget}", "number"),
        "max_tokens": cap,
        "temperature": run.study.cdur.temperature,
        "seed": seed,
    }
    if not subject.continues:
        settings["reminder"] = prompt("budget_reminder")
    protocol: Any = within_budget if subject.continues else within_budget_by_chat
    tokens = min(cap, 100 + cap // 4) + 50 + READOUT_TOKENS
    return Step("budgets", protocol, subject, item, settings, tokens, labels={"budget": budget, "seed": seed})


def checkpoints(run: Run) -> list[Step]:
    """The traps' chains and the benchmark's, each read out for all the stop rules at once."""
    scale = run.study.cabstop.confidence
    others = [item for item in run.samples.subsample("cabstop") if item.source != "traps"]
    chains = [_trap_chain(run, subject, item) for item in traps(run) for subject in _stoppable(run)]
    chains += [benchmark.chain(run, one, item, scale=scale) for item in others for one in _stoppable(run)]
    return [_read(run, chain) for chain in chains]


def live(run: Run) -> list[Step]:
    """The worked example: CABStop really stopping, on the first few traps."""
    settings = stop_settings(run.study) | {"delta": LIVE_DELTA, "cut_loops": run.study.cut_loops}
    return [
        Step("cabstop", stop_live, subject, item, settings, _trap_chain(run, subject, item).tokens)
        for item in traps(run)[:LIVE_TRAPS]
        for subject in _stoppable(run)[:1]
    ]


def _stoppable(run: Run) -> list[Subject]:
    return preferring(run.subjects.select(continuing=True), "think")


def _trap_chain(run: Run, subject: Subject, item: Item) -> Step:
    shared, cap = stop_settings(run.study), run.study.cabstop.cap
    settings = {name: shared[name] for name in ("instructions", "numeric")}
    settings |= {"max_tokens": cap, "cut_loops": run.study.cut_loops}
    tokens = min(cap, 250 + cap // 2 if subject.thinks else 300) + 50 + READOUT_TOKENS
    return Step("trap_chains", answer, subject, item, settings, tokens)


def _read(run: Run, chain: Step) -> Step:
    own = run.study.cabstop
    cap = min(own.cap, chain.settings["max_tokens"])
    length = min(cap, chain.tokens)
    sample = SAMPLED_ANSWER_TOKENS if own.sample == "answers" else length // 2 + READOUT_TOKENS
    readouts = 1 + length // GRID * (2 if chain.subject.thinks else 1)  # thinking has its "Wait"s too
    tokens = readouts * READOUT_TOKENS + length // own.interval * own.k * sample
    settings = stop_settings(run.study) | {"cap": cap}
    return Step(
        "checkpoints",
        read_checkpoints,
        chain.subject,
        chain.item,
        settings,
        tokens,
        chain,
        labels={"cap": cap},
    )


PLANS = (live, budgets, checkpoints)
TABLES = ("cdur_budgets", "stop_rules")
NEEDS = "a model"
