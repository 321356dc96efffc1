"""Signals and their combination, scored on the same answers. Whatever is fitted is scored out of sample.

`answers` are the rows of `signals.final`. In *scores*, an answer has a row for each `signal`, with that
signal as its `confidence`, and the tokens `spent` to get it.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from calib import bootstrap, combined, signals
from calib.agreement import agree
from calib.analysis import tables
from calib.combined import MIN_QUESTIONS, Logistic

MODEL = ["model", "mode"]
STATED, RECALIBRATED, COMBINED, CONSISTENCY = "stated", "stated_recalibrated", "combined", "self_consistency"
NEEDED = combined.with_a_fold_to_spare(MIN_QUESTIONS)
COVERAGES = np.arange(2, 21) / 20
FIRST_SIZE = 10


def by_model(rows: pd.DataFrame, needed: int = 1) -> Iterator[pd.DataFrame]:
    """The rows of each model that has so many questions."""
    for _, own in () if rows.empty else rows.groupby(MODEL, sort=False):
        if combined.size(own) >= needed:
            yield own


def stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    found = [frame for frame in frames if not frame.empty]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def say_if_few(rows: pd.DataFrame, needed: int, part: str) -> None:
    """Print a line for each model that has too few questions for a part of the notebook."""
    if rows.empty:
        print(combined.too_few(part, needed, 0))
    for own in by_model(rows):
        if (have := combined.size(own)) < needed:
            print(f"{own.model.iloc[0]}: {combined.too_few(part, needed, have)}")


def scores(answers: pd.DataFrame) -> pd.DataFrame:
    """Each signal as it stands; and, for a model with enough questions, the two fitted ones out of fold."""
    frames = []
    for own in by_model(answers):
        raw = [name for name in signals.available(own) if name != "log_length"]
        frames += [_score(own, name, own[name]) for name in raw]
        frames.append(_score(own, "length", 1 - own.cut.rank(pct=True)))  # a shorter chain ranks as surer
        if combined.size(own) >= NEEDED:
            frames += [
                _score(own, name, combined.out_of_fold(own, used)) for name, used in _fitted(own).items()
            ]
    return stack(frames)


def summary(scored: pd.DataFrame) -> pd.DataFrame:
    """Each signal's mean `tokens` and metrics: `pooled`, and for each set if there are several."""
    if scored.empty:
        return scored
    rows = tables.pooled(scored) if scored.questions.nunique() > 1 else pooled(scored)
    by = [*tables.SETTING, "signal"]
    table = tables.summary(stack([own for _, own in rows.groupby(tables.SETTING, sort=False)]), "signal")
    table.insert(len(by), "tokens", table.join(rows.groupby(by).spent.mean(), on=by).spent)
    only_ranks = "mean_confidence|ece|brier|overconfidence|confident_wrong|reliability|resolution"
    for name in table.filter(regex=only_ranks):
        table[name] = table[name].mask(table.signal == "length")
    return table


def pooled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(questions="pooled")


def with_consistency(scored: pd.DataFrame, sampled: pd.DataFrame) -> pd.DataFrame:
    """On the questions that have sampled chains: the scores, and the share of samples with the same answer."""
    if scored.empty or sampled.empty:
        return pd.DataFrame()
    samples = sampled.assign(spent=sampled.tokens + sampled.cost).groupby(signals.CHAIN, as_index=False)
    both = scored.merge(samples.agg(samples=("answer", list), extra=("spent", "sum")))
    own = both[both.signal == STATED]
    pairs = zip(own.answer, own.samples, strict=True)
    agreement = [np.mean([agree(answer, sample) for sample in others]) for answer, others in pairs]
    consistency = own.assign(signal=CONSISTENCY, confidence=agreement, spent=own.spent + own.extra)
    return stack([both[both.signal.isin([STATED, COMBINED])], consistency])


def transfer(answers: pd.DataFrame) -> pd.DataFrame:
    """The metrics on each set of the confidences `fitted_on` each other set."""
    frames = []
    for own in by_model(answers):
        for (source, train), (_, test) in permutations(own.groupby("questions", sort=False), 2):
            if combined.size(train := train[~train.cluster.isin(test.cluster)]) >= MIN_QUESTIONS:
                frames += [
                    _score(test, name, Logistic.fit(train, used)(test)).assign(fitted_on=source)
                    for name, used in _fitted(own).items()
                ]
    return tables.summary(stack(frames), "fitted_on", "signal")


def learning_curve(answers: pd.DataFrame) -> pd.DataFrame:
    """The out-of-fold metrics when each fit may use only so many `labelled` questions."""
    frames = []
    for own in by_model(answers, NEEDED):
        most = combined.size(own) * (combined.FOLDS - 1) // combined.FOLDS
        sizes = [size for power in range(20) if (size := FIRST_SIZE * 2**power) < 0.8 * most]
        frames += [
            _score(pooled(own), name, combined.out_of_fold(own, used, size)).assign(labelled=size)
            for name, used in _fitted(own).items()
            for size in (*sizes, most)
        ]
    return tables.summary(stack(frames), "signal", "labelled")


def risk_coverage(scored: pd.DataFrame) -> pd.DataFrame:
    """The `error` among the most confident answers, for each share of them kept (`coverage`), pooled."""
    table = []
    for own in by_model(scored):
        for setting, rows in bootstrap.groups(own, [*MODEL, "signal"]):
            if setting["signal"] in (STATED, "answer_probability", "support", "length", COMBINED):
                ends = map(bootstrap.interval, selective_errors(rows, COVERAGES).T)
                curve = pd.DataFrame(ends, columns=["error", "error_low", "error_high"])
                table.append(pd.DataFrame(setting | {"n": len(rows), "coverage": COVERAGES}).join(curve))
    return stack(table)


def selective_errors(rows: pd.DataFrame, coverages: np.ndarray) -> np.ndarray:
    """A column for each coverage: the estimate, then the resamples. Tied answers are kept in equal part."""
    block, weights = bootstrap.blocks(rows.cluster)
    place, wrong = (
        np.unique(-rows.confidence.to_numpy(), return_inverse=True)[1],
        ~rows.correct.to_numpy(bool),
    )
    draws = []
    for weight in weights:
        kept, errors = (np.bincount(place + 1, weight[block] * counted).cumsum() for counted in (1, wrong))
        draws.append(np.interp(coverages * kept[-1], kept, errors) / (coverages * kept[-1]))
    return np.array(draws)


def _fitted(answers: pd.DataFrame) -> dict[str, list[str]]:
    return {RECALIBRATED: [STATED], COMBINED: signals.to_fit(answers)}


def _score(answers: pd.DataFrame, signal: str, confidence: pd.Series) -> pd.DataFrame:
    """Only the signals from probes, alone or combined, cost more than the chain and its last read-out."""
    spent = answers.cut + answers.cost + answers.probes * (signal in (*signals.FROM_PROBES, COMBINED))
    return answers.assign(signal=signal, confidence=confidence, spent=spent)
