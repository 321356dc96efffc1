"""Servers that continue a prompt of token ids, and so run every protocol: vLLM's and llama.cpp's."""

from typing import Any

from calib.engines.base import Finish, Generate, Generation, Score
from calib.engines.hub import end_tokens, load_tokenizer
from calib.engines.llama_server import LlamaServer
from calib.engines.remote import Table, along, conclude, readings, vllm_finish, vllm_sampling
from calib.engines.server import ServerEngine
from calib.errors import CalibError
from calib.study import Model

GREETING_PATIENCE = 20  # seconds
SAMPLE = "Confidence: Almost certain"
Steps = list[dict[int, float]]


class CompletionsEngine(ServerEngine):
    def __init__(self, model: Model) -> None:
        if not model.engine.base_url:
            raise CalibError(f"The completions engine needs a base_url for {model.id}.")
        super().__init__(model)
        self.root = self.client.url.removesuffix("/v1")
        try:
            self.tokenizer = load_tokenizer(model)
            self.end_tokens = end_tokens(model)
            self.server = self.start(self._identify()).result()
        except BaseException:
            self.close()
            raise

    async def answer(self, request: Generate | Score) -> Any:
        if isinstance(request, Generate):
            return await self.server.generate(request)
        return along(request.paths, await self.server.read_tree(request))

    async def _identify(self) -> VllmServer | LlamaServer:
        """Check the served model and its tokenizer, and learn its context."""
        name, host = self.model.id, self.client.host

        async def ask(path: str, key: str, body: dict[str, Any] | None = None) -> Any:
            return await self.client.ask(path, body, lambda reply: reply[key], GREETING_PATIENCE)

        served = {entry["id"]: entry for entry in await ask("/models", "data")}
        if name not in served:
            raise CalibError(f"The server at {host} does not serve '{name}', only: {', '.join(served)}.")
        sample = {"model": name, "prompt": SAMPLE, "content": SAMPLE, "add_special_tokens": False}
        ours = self.tokenizer.encode(SAMPLE, add_special_tokens=False)
        if await ask(f"{self.root}/tokenize", "tokens", sample) != ours:
            raise CalibError(f"The server at {host} splits text differently. Set the tokenizer of '{name}'.")
        llama = served[name].get("owned_by") == "llamacpp"
        if llama:
            context = (await ask(f"{self.root}/props", "default_generation_settings"))["n_ctx"] - 1
        else:
            context = served[name].get("max_model_len")
        self.context = min(filter(None, (context, self.context)), default=None)
        if llama:
            return LlamaServer(self, self.root)
        server = VllmServer(self)
        await server.read_tree(
            Score(ours, [[token] for token in ours])
        )  # fails now rather than after a chain
        return server


class VllmServer:
    def __init__(self, engine: CompletionsEngine) -> None:
        self.engine = engine

    async def generate(self, request: Generate) -> Generation:
        ids, finish, steps = await self._complete(
            request.prompt, vllm_sampling(request, self.engine.end_tokens)
        )
        logprobs = [step[token] for step, token in zip(steps, ids, strict=True)] if request.logprobs else None
        return conclude(request, ids, finish, logprobs)

    async def read_tree(self, request: Score) -> Table:
        table: Table = {}
        for reading in readings(request.paths):
            _, _, steps = await self._complete([*request.prompt, *reading.prefixes[0]], reading.sampling())
            if any(token not in step for step in steps for token in reading.tokens):
                raise CalibError(
                    f"The server at {self.engine.client.host} ignores logprob_token_ids, which read-outs need. "
                    "Use a newer vLLM, llama.cpp, or the chat engine."
                )
            table |= reading.table(steps)
        return table

    async def _complete(self, prompt: list[int], sampling: dict[str, Any]) -> tuple[list[int], Finish, Steps]:
        def read(body: Any) -> tuple[list[int], Finish, Steps]:
            choice = body["choices"][0]
            if not choice["token_ids"]:
                raise ValueError("no tokens")
            steps = [
                {int(token.removeprefix("token_id:")): logprob for token, logprob in step.items()}
                for step in (() if sampling["logprobs"] is None else choice["logprobs"]["top_logprobs"])
            ]
            return choice["token_ids"], vllm_finish(choice["finish_reason"], choice["stop_reason"]), steps

        fields = sampling | {"prompt": prompt, "return_token_ids": True, "return_tokens_as_token_ids": True}
        ids, finish, steps = await self.engine.post("/completions", fields, read, sampling["max_tokens"])
        self.engine.tokens += len(ids)
        return ids, finish, steps
