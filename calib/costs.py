"""About how many tokens steps take, for the progress line. A chain is read once for all steps that go on from it."""

from calib.steps import Step
from calib.store import Store


def expected(steps: list[Step], store: Store) -> int:
    """The guess for missing steps, which must also read again the recorded chains that they go on from."""
    sources = {step.source.name: step.source for step in steps if step.source and _goes_on(step)}
    return sum(step.tokens for step in steps) + sum(_length(source, store) for source in sources.values())


def spent(step: Step, store: Store) -> int:
    """What a recorded step took. Another model's chain is a prompt to it, and is read in full."""
    own, given = _length(step, store), _length(step.source, store)
    readouts = sum(readout.get("cost", 0) for readout in (step.record(store) or {})["readouts"])
    return readouts + (max(0, own - given) if _goes_on(step) else own + given)


def _goes_on(step: Step) -> bool:
    return step.source is not None and step.source.subject.identity == step.subject.identity


def _length(step: Step | None, store: Store) -> int:
    record = step.record(store) if step else None
    return record.get("chain", {}).get("tokens", 0) if record else 0
