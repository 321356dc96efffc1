"""What protocols ask of an engine, and the loop that keeps many of them going at once.

A task is a generator. It yields a list of requests and is sent their results, in the same order:

    def greet(prompt):
        [generation] = yield [Generate(prompt, max_tokens=8)]
        return generation.ids
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from calib.errors import CalibError

Finish = Literal["stop", "end", "length"]  # a stop string, the end of the turn, or the cap


@dataclass(frozen=True)
class Generate:
    """Continue `prompt`. Sampling is from the whole distribution, and depends on `seed` alone."""

    prompt: list[int]
    max_tokens: int
    stop: tuple[str, ...] = ()  # at most four, matched on the new text with special tokens kept
    temperature: float = 0.0
    seed: int = 0
    logprobs: bool = False
    shared: int = 0  # a hint: this many leading tokens are the same for other questions


@dataclass(frozen=True)
class Generation:
    ids: list[int]  # with the token that completes a stop string; without an end-of-turn token
    finish: Finish
    logprobs: list[float] | None = None  # of `ids`, at temperature 1, if asked for


@dataclass(frozen=True)
class Score:
    """Ask for the log-probability of each token of each path after `prompt`: a `list[list[float]]`."""

    prompt: list[int]
    paths: list[list[int]]
    shared: int = 0


@dataclass(frozen=True)
class Chat:
    """Ask a service that cannot continue a prefix for a whole reply."""

    messages: list[dict[str, str]]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    reasoning: str  # empty where the service returns none
    finish: Finish
    tokens: int  # generated, hidden reasoning included


Request = Generate | Score | Chat
type Task[T] = Generator[list[Any], list[Any], T]


def together[T](tasks: Iterable[Task[T]]) -> Task[list[T]]:
    """Run tasks side by side, so that their requests share batches, and return their results in order."""
    running = dict(enumerate(tasks))
    inbox: dict[int, Any] = dict.fromkeys(running)
    results: list[Any] = [None] * len(running)
    while True:
        asked = {}
        for index, answers in inbox.items():
            try:
                asked[index] = running[index].send(answers)
            except StopIteration as finished:
                results[index] = finished.value
        if not asked:
            return results
        replies = iter((yield [request for requests in asked.values() for request in requests]))
        inbox = {index: [next(replies) for _ in requests] for index, requests in asked.items()}


@dataclass(eq=False)
class Job:
    """A task in flight. Its requests mostly extend one another, so engines keep a cache for each job."""

    task: Task[Any]
    results: list[Any] = field(default_factory=list)


Ticket = tuple[Job, int]  # whose request this is, and its place in the list that the task yielded


class Engine(ABC):
    """Batches the requests of many tasks, and knows nothing of experiments."""

    tokenizer: Any = None  # a transformers tokenizer; None for a chat-only service
    context: int | None = None  # the most tokens that a prompt and its continuation may hold
    tokens = 0  # processed so far, for the progress line

    @abstractmethod
    def has_room(self, jobs: int) -> bool:
        """Whether to start one more job beside the `jobs` in flight."""

    @abstractmethod
    def submit(self, ticket: Ticket, request: Any) -> None:
        """Queue a request."""

    @abstractmethod
    def step(self) -> list[tuple[Ticket, Any]]:
        """Work for a moment, and return the results that are ready, if any."""

    def release(self, job: Job) -> None:  # noqa: B027
        """Drop all that is held or queued for a job that has finished or been abandoned."""

    def close(self) -> None:  # noqa: B027
        """Give back memory, processes and connections."""

    def run(self, tasks: Iterable[Task[Any]]) -> Iterator[list[Any]]:
        """Run tasks, drawing them as room frees up. After each step, yield the finished ones' results."""
        waiting = iter(tasks)
        jobs: set[Job] = set()
        finished: list[Any] = []

        def advance(job: Job, results: Any) -> None:
            try:
                requests = job.task.send(results)
            except StopIteration as stop:
                jobs.remove(job)
                self.release(job)
                finished.append(stop.value)
                return
            job.results = [None] * len(requests)
            for index, request in enumerate(requests):
                check_length(request, self.context)
                self.submit((job, index), request)

        try:
            while True:
                while (not jobs or self.has_room(len(jobs))) and (task := next(waiting, None)):
                    jobs.add(job := Job(task))
                    advance(job, None)
                if not jobs and not finished:
                    return
                for (job, index), result in self.step() if jobs else ():
                    job.results[index] = result
                    if all(result is not None for result in job.results):
                        advance(job, job.results)
                yield finished.copy()
                finished.clear()
        finally:
            for job in jobs:
                self.release(job)

    def finish[T](self, task: Task[T]) -> T:
        """Run one task and return its result."""
        [result] = (result for finished in self.run([task]) for result in finished)
        return result


def check_length(request: Request, context: int | None, later: int = 0) -> None:
    """Raise unless the request fits, along with the tokens that `later` requests will add to it."""
    if isinstance(request, Chat) or context is None:
        return
    wanted = later + (request.max_tokens if isinstance(request, Generate) else max(map(len, request.paths)))
    if len(request.prompt) + wanted > context:
        raise CalibError(
            f"A prompt of {len(request.prompt):,} tokens and {wanted:,} new ones do not fit the "
            f"model's context of {context:,}. Lower max_tokens, shorten the question, or raise engine.context."
        )


def stop_reached(tokenizer: Any, ids: list[int], stop: tuple[str, ...]) -> bool:
    """Whether the newest of the generated `ids` completes a stop string."""
    if not stop:
        return False
    tail = tokenizer.decode(ids[-max(len(text.encode()) for text in stop) - 1 :])
    return any(text in tail for text in stop)
