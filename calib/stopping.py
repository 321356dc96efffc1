"""CABStop on a question of your own.

result = cabstop("A bat and a ball cost 110 cents ...", delta=0.2)
print(result.answer, result.confidence, result.tokens, result.stopped_early)
"""

from dataclasses import dataclass, field
from typing import Any

from calib.engines import loading
from calib.engines.base import Engine, check_length
from calib.errors import CalibError
from calib.protocols.answering import begin
from calib.protocols.readouts import CUES_AND_ANSWER
from calib.protocols.speaker import Speaker
from calib.protocols.stopping import stop_live, stop_settings
from calib.question import Question
from calib.stop_rules import CabStop, Checkpoint, replay
from calib.study import Mode, Model
from calib.study_file import load_study

_loaded: list[tuple[Model, Model, Engine]] = []  # the last model: as asked for, as pinned, and its engine


@dataclass(frozen=True)
class Stopped:
    answer: str | None
    confidence: float
    tokens: int  # the chain's length at the stop
    spent: int  # all tokens, read-outs and samples included
    stopped_early: bool  # False if the chain finished or reached the cap
    chain: str = field(repr=False)
    checkpoints: list[Checkpoint] = field(repr=False)


def cabstop(
    question: str,
    model: str | None = None,
    *,
    delta: float | None = None,
    interval: int | None = None,
    cap: int | None = None,
    k: int | None = None,
    sample: str | None = None,
    confidence: str | None = None,
    engine: str | None = None,
    settings: dict[str, Any] | None = None,
) -> Stopped:
    """Reason until confidence exceeds the agreement of `k` samples by more than `delta`.

    The defaults are CDUR's: `delta` 0.10, a check at each `interval` of 128 tokens, a `cap` of 2048, and `k` 5.
    A `sample` is "answers" or "continuations"; `confidence` is "classes" or "number". `settings` overrides
    anything else, as in `{"engine.base_url": ...}`. The model thinks if it can, and stays loaded between calls.
    """
    if not isinstance(question, str) or not question.strip():
        raise CalibError(f"The question must be text that is not empty, but is {question!r}.")
    if not isinstance(settings, dict | None):
        raise CalibError('settings must be a mapping, such as {"seed": 1}.')
    own = {
        "delta": delta,
        "interval": interval,
        "cap": cap,
        "k": k,
        "sample": sample,
        "confidence": confidence,
    }
    given = {"models": model, "engine.name": engine} | {
        f"cabstop.{name}": value for name, value in own.items()
    }
    study = load_study(None, (settings or {}) | {name: v for name, v in given.items() if v is not None})
    if len(study.models) > 1:
        raise CalibError(f"cabstop takes one model, but got {len(study.models)}.")
    if study.models[0].engine.name == "chat":
        raise CalibError(
            "CABStop must continue a half-written chain, which the engine 'chat' cannot. "
            "Use 'local', 'vllm' or 'completions'."
        )
    pinned, running = _load(study.models[0])
    mode: Mode = "think" if "think" in pinned.modes else "no_think"
    speaker, rule = Speaker(pinned, mode, running.tokenizer), CabStop(study.cabstop.delta)
    asked, how = Question(question), stop_settings(study)
    longest = begin(speaker, asked, how["instructions"]).generate([], study.cabstop.cap)
    check_length(longest, running.context, CUES_AND_ANSWER)
    result = running.finish(stop_live(speaker, asked, delta=rule.delta, cut_loops=study.cut_loops, **how))
    stop = replay(rule, result["readouts"], study.cabstop.cap)
    answer, stated, tokens = (stop.checkpoint[name] for name in ("answer", "confidence", "cut"))
    return Stopped(
        answer, stated, tokens, stop.spent, stop.early, result["chain"]["text"], result["readouts"]
    )


def _load(model: Model) -> tuple[Model, Engine]:
    if _loaded and _loaded[0][0] != model:
        _loaded.pop()[2].close()
    if not _loaded:
        pinned = model.model_copy(update=loading.pin(model))
        _loaded.append((model, pinned, loading.load(pinned)))
    return _loaded[0][1:]
