"""A study's models, each pinned to a revision and a precision.

An output folder remembers the pins, so that a rerun uses the same weights and need not look them up.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from calib.engines.loading import pin
from calib.errors import CalibError
from calib.question import digest
from calib.store import Record, Store
from calib.study import Mode, Model, Study

# Engine options that say where and how fast a model runs. Every other one may change its output.
PLACEMENT = re.compile(
    r".*_parallel_size|distributed_executor_backend|nnodes|node_rank|master_.*|gpu_memory_utilization"
    r"|max_num_.*|max_model_len|enforce_eager|block_size|download_dir|hf_token"
)


@dataclass(frozen=True, eq=False)
class Subject:
    """A model in one of its modes."""

    model: Model
    mode: Mode

    @property
    def thinks(self) -> bool:
        return self.mode == "think"

    @property
    def continues(self) -> bool:
        """Whether its engine can continue a prefix, as every read-out needs."""
        return self.model.engine.name != "chat"

    @cached_property
    def identity(self) -> Record:
        """All about it that changes a result."""
        model, options = self.model, self.model.engine.options
        return {
            "model": model.id,
            "mode": self.mode,
            "revision": model.revision,
            "dtype": model.dtype,
            "engine": model.engine.name,
            "setup": model.model_dump(include={"tokenizer", "tags", "system"}, exclude_defaults=True)
            | {name: value for name, value in options.items() if not PLACEMENT.fullmatch(name)},
        }


class Subjects:
    def __init__(self, study: Study, store: Store, offline: bool = False) -> None:
        """When `offline`, nothing is downloaded, and what only a download could tell is left open."""
        self.study, self.store, self.offline = study, store, offline
        for model in study.models:
            if model.engine.name == "chat" and len(model.modes) > 1:
                raise CalibError(
                    f"A chat service cannot be relied on to switch the thinking of {model.id} on and off. "
                    "Use the completions engine, or set the model's modes to the one that the service runs."
                )
        self.guessed: set[str] = set()  # offline: the models whose modes are assumed
        self._folders: dict[str, Record] = {}  # not remembered: their files may change between runs

    def select(self, mode: Mode | None = None, *, continuing: bool = False) -> list[Subject]:
        """The study's models in each of their modes; if `continuing`, only those that can be read out."""
        every = (Subject(model, own) for model in map(self._pinned, self.study.models) for own in model.modes)
        return [one for one in every if mode in (None, one.mode) and (one.continues or not continuing)]

    def pairs(self) -> list[tuple[Subject, Subject]]:
        """Each reasoning model with its counterpart. A hybrid is its own, unless the study names another."""
        return [
            (thinker, plain)
            for thinker in self.select("think")
            for plain in self.select("no_think")
            if plain.model.id == (thinker.model.counterpart or thinker.model.id)
        ]

    def assistant(self, model: Model) -> Subject:
        """A judge or a rewriter: it works without thinking, if it can."""
        model = self._pinned(model)
        return Subject(model, "no_think" if "no_think" in model.modes else "think")

    def _pinned(self, model: Model) -> Model:
        key = digest(
            model.id,
            model.tokenizer,
            model.engine.name,
            model.revision,
            model.dtype,
            model.modes or model.tags,
        )
        if Path(model.id).is_dir():
            pins = self._folders[key] = self._folders.get(key) or pin(model, self.offline)
        elif not (pins := self.store["models"].get(key, {})):
            if self.offline and not model.modes and model.engine.name != "chat":
                self.guessed.add(model.id)
            self.store.note("models", key, pins := {"model": model.id} | pin(model, self.offline))
        return model.model_copy(
            update={"revision": pins["revision"], "dtype": pins["dtype"], "modes": tuple(pins["modes"])}
        )
