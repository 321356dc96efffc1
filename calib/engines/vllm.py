"""vLLM in process, driven step by step so that a question's read-outs arrive while its chain is cached."""

import itertools
from dataclasses import dataclass, field
from typing import Any

from vllm import EngineArgs, LLMEngine, SamplingParams
from vllm.sampling_params import RequestOutputKind
from vllm.v1.engine.exceptions import EngineDeadError

from calib.engines.base import Engine, Generate, Job, Score, Ticket
from calib.engines.hub import end_tokens, load_tokenizer
from calib.engines.remote import Reading, Table, along, conclude, readings, vllm_finish, vllm_sampling
from calib.errors import CalibError
from calib.study import Model

BLOCK_SIZE = 32  # the smallest that the CPU backend takes; each call prefills up to a block again


@dataclass
class Call:
    ticket: Ticket
    request: Any
    reading: Reading | None = None
    table: Table = field(default_factory=dict)  # shared by the calls of one Score
    siblings: set[str] = field(default_factory=set)  # those of them still running


@dataclass
class Seat:
    """A job in flight. Older jobs go first when the cache is short."""

    priority: int
    expected_tokens: int = 0
    calls: set[str] = field(default_factory=set)


class VllmEngine(Engine):
    def __init__(self, model: Model) -> None:
        self.tokenizer = load_tokenizer(model)
        self.end_tokens = end_tokens(model)
        arguments = {
            "model": model.id,
            "revision": model.revision,
            "tokenizer": model.tokenizer,
            "tokenizer_revision": "main" if model.tokenizer else None,
            "dtype": model.dtype or "auto",
            "trust_remote_code": model.trust_remote_code,
            "max_model_len": model.engine.context or -1,  # the longest that fits in memory
            "generation_config": "vllm",
            "enable_prefix_caching": True,
            "kv_cache_memory_bytes": model.engine.cache_gb and int(model.engine.cache_gb * 1e9),
            "block_size": BLOCK_SIZE,
            "scheduling_policy": "priority",
            "max_logprobs": -1,
            "disable_log_stats": True,
        }
        try:
            self.llm = LLMEngine.from_engine_args(EngineArgs(**arguments | model.engine.options))
        except Exception as error:
            raise CalibError(f"vLLM could not start {model.id}: {error}") from error
        config = self.llm.vllm_config
        self.context = config.model_config.max_model_len
        self.most_jobs = config.scheduler_config.max_num_seqs
        self.cache_tokens = config.cache_config.num_gpu_blocks * config.cache_config.block_size
        self.numbers = itertools.count()
        self.seats: dict[Job, Seat] = {}
        self.calls: dict[str, Call] = {}

    def has_room(self, jobs: int) -> bool:
        expected = sum(seat.expected_tokens for seat in self.seats.values())
        return jobs < self.most_jobs and expected < self.cache_tokens

    def submit(self, ticket: Ticket, request: Generate | Score) -> None:
        job, _ = ticket
        seat = self.seats.setdefault(job, Seat(next(self.numbers)))
        new_tokens = 0
        if isinstance(request, Generate):
            self._add(Call(ticket, request), request.prompt, vllm_sampling(request, self.end_tokens))
            new_tokens = len(job.results) * request.max_tokens // 2  # most chains end well before their cap
        else:
            table: Table = {}
            siblings: set[str] = set()
            for reading in readings(request.paths):
                call = Call(ticket, request, reading, table, siblings)
                self._add(call, [*request.prompt, *reading.prefixes[0]], reading.sampling())
        seat.expected_tokens = max(seat.expected_tokens, len(request.prompt) - request.shared + new_tokens)

    def step(self) -> list[tuple[Ticket, Any]]:
        try:
            outputs = self.llm.step()
        except EngineDeadError as error:
            raise CalibError("vLLM crashed, and its log above says why. Finished work is kept.") from error
        ready = []
        for output in outputs:
            call = self.calls.pop(output.request_id)
            call.siblings.remove(output.request_id)
            self.seats[call.ticket[0]].calls.remove(output.request_id)
            [completion] = output.outputs
            self.tokens += len(output.prompt_token_ids) - output.num_cached_tokens + len(completion.token_ids)
            if (result := self._result(call, completion)) is not None:
                ready.append((call.ticket, result))
        return ready

    def release(self, job: Job) -> None:
        if (seat := self.seats.pop(job, None)) and seat.calls:
            self.llm.abort_request(list(seat.calls))
            for name in seat.calls:
                del self.calls[name]

    def close(self) -> None:
        self.llm.engine_core.shutdown()

    def _add(self, call: Call, prompt: list[int], sampling: dict[str, Any]) -> None:
        name = str(next(self.numbers))
        seat = self.seats[call.ticket[0]]
        params = SamplingParams(
            **sampling, detokenize=bool(sampling.get("stop")), output_kind=RequestOutputKind.FINAL_ONLY
        )
        self.llm.add_request(
            name, {"type": "token", "prompt_token_ids": prompt}, params, priority=seat.priority
        )
        self.calls[name] = call
        call.siblings.add(name)
        seat.calls.add(name)

    def _result(self, call: Call, completion: Any) -> Any:
        steps = [
            {token: entry.logprob for token, entry in step.items()} for step in completion.logprobs or ()
        ]
        if call.reading:
            call.table |= call.reading.table(steps)
            return None if call.siblings else along(call.request.paths, call.table)
        ids = completion.token_ids
        logprobs = [step[token] for step, token in zip(steps, ids, strict=True)] if steps else None
        return conclude(
            call.request, ids, vllm_finish(completion.finish_reason, completion.stop_reason), logprobs
        )
