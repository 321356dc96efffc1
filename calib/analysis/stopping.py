"""Stop rules replayed over recorded checkpoints, and compared in cost and quality."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from calib import bootstrap, verdicts
from calib.analysis.drift import confident_wrong, doubling
from calib.analysis.tables import SETTING, summary
from calib.stop_rules import GRID, CabStop, Checkpoint, Deer, Dynasor, Rule, replay

NO_STOPPING, CABSTOP, FIXED = "no stopping", "CABStop", "fixed budget"
DELTAS = (0, 0.1, 0.2, 0.4, 0.6, 0.8)
CLAIMED_CHANGE = -0.47  # in confident-wrong answers
Chains = Sequence[Sequence[Checkpoint]]


def replayed(checkpoints: pd.DataFrame, rule: Rule, cap: int | None = None) -> pd.DataFrame:
    """A row for each chain: the read-out that the rule returns, the tokens `spent`, and if it stopped `early`."""
    return _replayed(_chains(checkpoints), rule, cap)


def compared(checkpoints: pd.DataFrame, delta: float) -> pd.DataFrame:
    """The same for each `rule` of the comparison."""
    frames = []
    for _, own in bootstrap.groups(checkpoints, SETTING):
        chains = _chains(own)
        stops = {NO_STOPPING: _replayed(chains, Rule()), CABSTOP: _replayed(chains, CabStop(delta))}
        stops[FIXED] = _equal_cost(chains, stops[CABSTOP].spent.sum())
        stops |= {name: _replayed(chains, rule) for name, rule in _rivals(own).items()}
        frames += [frame.assign(rule=name) for name, frame in stops.items()]
    return pd.concat(frames, ignore_index=True)


def swept(checkpoints: pd.DataFrame, delta: float) -> pd.DataFrame:
    """The same for each `rule` and `parameter`: CABStop over a range of δ, and fixed budgets of each size."""
    frames = []
    for _, own in bootstrap.groups(checkpoints, SETTING):
        chains, budgets = _chains(own), doubling(int(own.cap.max()))[:-1]
        runs = [(NO_STOPPING, np.nan, Rule(), None)]
        runs += [(CABSTOP, value, CabStop(value), None) for value in sorted({delta, *DELTAS})]
        fixed = [(FIXED, budget, Rule(), budget) for budget in budgets]
        runs += [(name, np.nan, rule, None) for name, rule in _rivals(own).items()]
        frames += [
            _replayed(chains, rule, cap).assign(rule=name, parameter=value)
            for name, value, rule, cap in (*runs, *fixed)
        ]
    return pd.concat(frames, ignore_index=True)


def costs_and_quality(stops: pd.DataFrame) -> pd.DataFrame:
    """For each rule: mean `tokens` spent on a question, the metrics, and how often and where it stops."""
    conditions = [name for name in ("rule", "parameter") if name in stops]
    table = []
    for _, own in bootstrap.groups(stops, [*SETTING, *conditions]):
        row = summary(own.fillna({"parameter": -1}), *conditions).replace({"parameter": {-1: np.nan}})
        spent = bootstrap.mean_interval(own.spent, own.cluster)
        for name, value in zip(("tokens", "tokens_low", "tokens_high"), spent, strict=True):
            row.insert(list(row).index("n"), name, value)
        scored = own.confidence.notna() & own.correct.notna()
        share = bootstrap.mean_interval(confident_wrong(own)[scored], own.cluster[scored])
        row[[f"confident_wrong_share{end}" for end in ("", "_low", "_high")]] = share
        table.append(row.assign(chain_tokens=own.cut.mean(), stopped_early=own.early.mean()))
    return pd.concat(table, ignore_index=True)


def claims(stops: pd.DataFrame) -> list[pd.DataFrame]:
    """Verdicts on CABStop: fewer confident-wrong answers, as many fewer as claimed, and better Brier scores."""
    against = {
        rule: bootstrap.compare(stops, "rule", CABSTOP, rule, SETTING) for rule in (NO_STOPPING, FIXED)
    }
    fewer = against[NO_STOPPING].query("metric == 'confident_wrong'")
    return [
        verdicts.judge(fewer, "CABStop gives fewer confident-wrong answers", "lower"),
        _as_claimed(stops),
        *(
            verdicts.judge(
                frame[frame.metric == "brier"], f"CABStop is better calibrated than: {rule}", "lower"
            )
            for rule, frame in against.items()
        ),
    ]


def live_beside_replay(live: pd.DataFrame, checkpoints: pd.DataFrame, delta: float) -> pd.DataFrame:
    """What CABStop did as it ran, and what its replay does on the same questions' separately written chains."""
    keys = [*SETTING, "question"]
    recorded = checkpoints.merge(live[keys].drop_duplicates())
    sides = {"live": live.assign(cap=recorded.cap.max()), "replay": recorded}
    both = pd.concat(replayed(side, CabStop(delta)).assign(run=name) for name, side in sides.items())
    return both.sort_index(kind="stable")[
        ["category", "run", "early", "cut", "spent", "answer", "confidence"]
    ]


def _chains(checkpoints: pd.DataFrame) -> Chains:
    chains: dict[tuple[str, ...], list[Checkpoint]] = {}
    names = list(checkpoints.columns)
    for values in checkpoints.to_numpy(object).tolist():
        row = dict(zip(names, values, strict=True))
        chains.setdefault(tuple(row[name] for name in (*SETTING, "question")), []).append(row)
    return list(chains.values())


def _rivals(checkpoints: pd.DataFrame) -> dict[str, Rule]:
    """DEER needs token probabilities, which some servers do not give."""
    return ({"DEER": Deer()} if checkpoints.logprobs.notna().any() else {}) | {"Dynasor": Dynasor()}


def _replayed(chains: Chains, rule: Rule, cap: int | None = None) -> pd.DataFrame:
    rows = []
    for chain in chains:
        stop = replay(rule, chain, chain[0]["cap"] if cap is None else min(cap, chain[0]["cap"]))
        last = stop.checkpoint
        cut_short = "stopped" if stop.early else "capped"
        ending = cut_short if last["cut"] < last["unforced"] else last["ending"]
        early = stop.early or last is not chain[-1]  # a fixed budget stops early too
        rows.append(last | {"spent": stop.spent, "early": early, "ending": ending})
    return pd.DataFrame(rows).astype({"correct": "boolean"})


def _equal_cost(chains: Chains, total: int) -> pd.DataFrame:
    """The fixed budget that spends `total`, or the whole chains if they cost less.

    Budgets come in steps, so the first questions get one step more than the rest.
    """
    longest = max(chain[-1]["cut"] for chain in chains)
    steps = (_replayed(chains, Rule(), budget) for budget in range(0, longest + 2 * GRID, GRID))
    for low, high in pairwise(steps):  # noqa: B007
        if high.spent.sum() >= total:
            break
    totals = low.spent.sum() + np.cumsum([0, *(high.spent - low.spent)])
    count = int(np.abs(totals - total).argmin())
    return pd.concat([high[:count], low[count:]])


def _as_claimed(stops: pd.DataFrame) -> pd.DataFrame:
    """Judged on the excess over the claimed count, which is defined even where the relative change is not."""
    claim, table = f"CABStop gives {-CLAIMED_CHANGE:.0%} fewer confident-wrong answers, or better", []
    for setting, own in bootstrap.groups(stops, SETTING):
        resamples = bootstrap.resample(own, "rule", [CABSTOP, NO_STOPPING])
        stopped, whole = resamples["confident_wrong"].T
        change, low, high = bootstrap.interval(
            stopped / np.where(whole > verdicts.ROUNDING, whole, np.nan) - 1
        )
        _, *excess = bootstrap.interval(stopped - (1 + CLAIMED_CHANGE) * whole)
        verdict = verdicts.difference(excess[0], excess[1], "lower", resamples.clusters)
        table.append(
            [claim, ", ".join(setting.values()), "relative change", resamples.n, change, low, high, verdict]
        )
    return pd.DataFrame(table, columns=verdicts.COLUMNS)
