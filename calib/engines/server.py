"""The part that server engines share: requests run on an event loop of their own, so a notebook's is free."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Callable, Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from calib.engines.base import Engine, Job, Ticket
from calib.engines.client import Client
from calib.study import Model

PATIENCE = 600  # seconds to wait for a reply, plus one for each token that it may hold


class ServerEngine(Engine):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.context = model.engine.context
        self.client = Client(model)
        self.pending: dict[Future[Any], Ticket] = {}
        self.faults: dict[Job, BaseException] = {}
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    @abstractmethod
    async def answer(self, request: Any) -> Any:
        """The result of one request."""

    async def post[T](self, path: str, fields: dict[str, Any], read: Callable[[Any], T], cap: int) -> T:
        """Ask for up to `cap` tokens, with the study's options laid over `fields`."""
        fields = {"model": self.model.id} | fields | self.model.engine.options
        body = {name: value for name, value in fields.items() if value not in (None, "omit")}
        return await self.client.ask(path, body, read, PATIENCE + cap)

    def start[T](self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def has_room(self, jobs: int) -> bool:
        return jobs < self.model.engine.concurrency and not self.faults

    def submit(self, ticket: Ticket, request: Any) -> None:
        self.pending[self.start(self.answer(request))] = ticket

    def step(self) -> list[tuple[Ticket, Any]]:
        """After a fault no job starts. It is raised in its own task once the others, paid for in part, end."""
        if self.faults and not self.pending:
            job, fault = next(iter(self.faults.items()))
            job.task.throw(fault)
        done, _ = wait(self.pending, timeout=0.2, return_when=FIRST_COMPLETED)
        for future in done:
            if future in self.pending and (error := future.exception()):
                job, _ = self.pending[future]
                self.faults[job] = error
                self._cancel(job)
        return [(self.pending.pop(future), future.result()) for future in done if future in self.pending]

    def release(self, job: Job) -> None:
        self._cancel(job)
        if self.faults.pop(job, None):
            self.client.halted = ""

    def _cancel(self, job: Job) -> None:
        for future in [future for future, (owner, _) in self.pending.items() if owner is job]:
            future.cancel()
            del self.pending[future]

    def close(self) -> None:
        if self.loop.is_closed():
            return
        self.start(self._hang_up()).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def _hang_up(self) -> None:
        running = asyncio.all_tasks() - {asyncio.current_task()}
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self.client.sdk.close()
