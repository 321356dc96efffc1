"""Running steps: one model at a time, and all steps on one chain together, while it is in the cache."""

import gc
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from calib import costs
from calib.engines import hub, loading
from calib.engines.base import Engine, Task, check_length, together
from calib.errors import CalibError, RequestError
from calib.prompts import Prompt
from calib.protocols.readouts import CUES_AND_ANSWER
from calib.protocols.speaker import Speaker, ask
from calib.question import digest
from calib.samples import Item, Samples
from calib.steps import Step
from calib.store import Record, Store
from calib.study import Model
from calib.subjects import Subject

BAR = "{desc}: {percentage:3.0f}%|{bar}| {rate_noinv_fmt}, {elapsed} gone, about {remaining} left{postfix}"


class Runner:
    def __init__(self, store: Store, samples: Samples) -> None:
        self.store, self.samples = store, samples
        self._loaded: tuple[Model, Engine] | None = None
        self._speakers: dict[str, Speaker] = {}
        self._overestimate = 0  # of the finished steps' tokens

    def check(self, steps: list[Step]) -> None:
        """Raise whatever can be known to fail before any weights are loaded."""
        by_model = defaultdict(list)
        for step in steps:
            by_model[step.subject.model.id].append(step)
        for own in by_model.values():
            loading.check_ready(model := own[0].subject.model)
            self._check_lengths(own, hub.read_context(model))

    def _check_lengths(self, steps: list[Step], context: int | None) -> None:
        sizes = {step: len(ask(self.samples.question(step.item))) / 4 + step.tokens for step in steps}
        for step in sorted((step for step in steps if not step.needs), key=lambda step: -sizes[step])[:20]:
            later = step.settings.get("assessment_tokens", 0) + CUES_AND_ANSWER
            for request in next(self._start(step)):
                check_length(request, context, later)

    def compute(self, steps: list[Step]) -> None:
        """Run every one of these missing steps whose needs are recorded or among them."""
        while ready := [step for step in steps if step.key(self.store)]:
            model = ready[0].subject.model
            jobs: dict[str, list[Step]] = defaultdict(list)
            coming: set[str] = set()
            for step in steps:
                met = (
                    need.record(self.store) or (need is step.source and need.name in coming)
                    for need in step.needs
                )
                if step.subject.model == model and all(met):
                    jobs[step.root.name].append(step)
                    coming.add(step.name)
            due = [step for job in jobs.values() for step in job]
            self._check_lengths(due, self._engine(model).context)  # a server's is known only now
            longest_first = sorted(
                jobs.values(), key=lambda job: -job[0].tokens
            )  # so none ends up running alone
            self.run(model, map(self._job, longest_first), len(jobs), costs.expected(due, self.store))
            steps = [step for step in steps if step.name not in coming]

    def run(self, model: Model, tasks: Iterable[Task[Any]], count: int, tokens: int, verb: str = "") -> None:
        """Run `count` tasks, of about `tokens` in all, behind a progress line."""
        engine, done, self._overestimate = self._engine(model), 0, 0
        start, title = engine.tokens, f"{model.id.rpartition('/')[2]} {verb}".strip()
        with tqdm(
            desc=title, total=tokens, unit=" tokens", bar_format=BAR, mininterval=2, smoothing=0.02
        ) as bar:
            for finished in engine.run(tasks):
                done, spent = done + len(finished), engine.tokens - start
                bar.total = (
                    max(tokens - self._overestimate, round(spent * (1.3 - 0.3 * done / count)))
                    if done < count
                    else spent
                )
                bar.set_postfix_str(f"{done} of {count} done", refresh=False)
                bar.update(spent - bar.n)

    def about(self, item: Item, task: Task[Any]) -> Task[Any]:
        """The task, with the question named in any fault that may lie with it."""
        try:
            return (yield from task)
        except RequestError as error:
            text = self.samples.question(item).question
            raise CalibError(f"{error} The question was {text[:200]!r}.") from None

    def _engine(self, model: Model) -> Engine:
        if not self._loaded or self._loaded[0] != model:
            self.close()
            self._loaded = model, loading.load(model)
        return self._loaded[1]

    def close(self) -> None:
        if self._loaded:
            self._loaded[1].close()
            self._loaded = None
            gc.collect()

    def speaker(self, subject: Subject) -> Speaker:
        if (name := digest(subject.identity)) not in self._speakers:
            tokenizer = hub.load_tokenizer(subject.model) if subject.continues else None
            self._speakers[name] = Speaker(subject.model, subject.mode, tokenizer)
        return self._speakers[name]

    def _job(self, steps: list[Step]) -> Task[None]:
        names = {step.name for step in steps}

        def with_followers(step: Step) -> Task[None]:
            yield from self._perform(step)
            yield from together(with_followers(s) for s in steps if s.source and s.source.name == step.name)

        first = (step for step in steps if not step.source or step.source.name not in names)
        yield from self.about(steps[0].item, together(map(with_followers, first)))

    def _start(self, step: Step) -> Task[Record]:
        given = dict(step.settings)
        if step.source:
            given["source"] = step.source.record(self.store)
        if step.examples:
            given["examples"] = [(self.samples.question(s.item), s.record(self.store)) for s in step.examples]
        return step.protocol(self.speaker(step.subject), self.samples.question(step.item), **given)

    def _perform(self, step: Step) -> Task[None]:
        result = yield from self._start(step)
        for text in step.settings.values():
            if isinstance(text, Prompt):
                self.store.add("prompts", text.name, {"text": text})
        needs = {"needs": [need.key(self.store) for need in step.needs]} if step.needs else {}
        self.store.add(step.kind, step.key(self.store) or "", step.provenance | needs | result)
        self._overestimate += step.tokens - costs.spent(step, self.store)
