"""A step is one protocol run on one question by one model: the unit that is planned, saved and resumed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from calib.engines.base import Task
from calib.prompts import Prompt
from calib.question import digest
from calib.samples import Item
from calib.store import Record, Store
from calib.subjects import Subject

READOUT_TOKENS = 16  # for estimates


@dataclass(frozen=True, eq=False)
class Step:
    """Runs `protocol(speaker, question, **settings)`, with the records of `source` and `examples` if given."""

    kind: str  # names the file of its records
    protocol: Callable[..., Task[Record]]
    subject: Subject
    item: Item
    settings: dict[str, Any]  # all that changes its result, and nothing else
    tokens: int  # a guess at its cost
    source: Step | None = None  # the step, on the same question, whose chain it starts from
    examples: tuple[Step, ...] = ()  # steps on other questions, passed on as (question, record) pairs
    labels: dict[str, Any] = field(default_factory=dict)  # columns for its rows; they change no result

    @property
    def needs(self) -> tuple[Step, ...]:
        return (self.source, *self.examples) if self.source else self.examples

    @property
    def root(self) -> Step:
        return self.source.root if self.source else self

    @cached_property
    def provenance(self) -> Record:
        settings = {name: v.name if isinstance(v, Prompt) else v for name, v in self.settings.items()}
        about = {"protocol": self.protocol.__name__, "question": self.item.fingerprint, "settings": settings}
        return self.subject.identity | about

    @cached_property
    def name(self) -> str:
        """Equal for steps that do the same work."""
        return digest(self.kind, self.provenance, [need.name for need in self.needs])

    def key(self, store: Store) -> str | None:
        """Its record's key, which holds the very chains that it starts from; None until they exist."""
        chains = []
        for need in self.needs:
            if (record := need.record(store)) is None:
                return None
            chains.append(record.get("chain", {}).get("text"))
        return digest(self.name, chains) if chains else self.name

    def record(self, store: Store) -> Record | None:
        return store[self.kind].get(self.key(store) or "")


def missing(steps: Iterable[Step], store: Store) -> list[Step]:
    """The steps without a record, each once, and after the steps that it needs."""
    found: dict[str, Step] = {}
    for step in steps:
        if step.name not in found and step.record(store) is None:
            found |= {need.name: need for need in missing(step.needs, store) if need.name not in found}
            found[step.name] = step
    return list(found.values())
