"""Chat-only services. They write whole replies, and can neither continue a prefix nor score tokens."""

from typing import Any

from calib.engines.base import Chat, Reply, Ticket
from calib.engines.client import Filtered
from calib.engines.remote import SEEDS
from calib.engines.server import ServerEngine
from calib.errors import CalibError


def read_reasoning(message: dict[str, Any]) -> str:
    parts = (part.get("text") or part.get("summary") for part in message.get("reasoning_details") or ())
    return message.get("reasoning_content") or message.get("reasoning") or "\n".join(filter(None, parts))


def read_reply(body: Any) -> Reply:
    """A reply may be empty only where the cap or a content filter explains it."""
    choice = body["choices"][0]
    message, reason = choice["message"], choice.get("finish_reason")
    text = message.get("content") or message.get("refusal") or ""
    reasoning = read_reasoning(message)
    empty = not (text.strip() or reasoning) and reason not in ("length", "content_filter")
    if empty or reason in ("error", "abort", "insufficient_system_resource"):
        raise ValueError("no reply")
    tokens = (body.get("usage") or {}).get("completion_tokens") or 0
    return Reply(text, reasoning, "length" if reason == "length" else "end", tokens)


class ChatEngine(ServerEngine):
    def submit(self, ticket: Ticket, request: Any) -> None:
        if not isinstance(request, Chat):
            raise CalibError(
                f"{self.model.id} is on a chat-only service, which cannot continue a prefix or score tokens. "
                "Use the local, vllm or completions engine for this."
            )
        super().submit(ticket, request)

    async def answer(self, request: Chat) -> Reply:
        older = self.model.engine.options.get("max_completion_tokens") == "omit"
        fields = {
            "messages": request.messages,
            "max_tokens" if older else "max_completion_tokens": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed % SEEDS,
        }
        try:
            reply = await self.post("/chat/completions", fields, read_reply, request.max_tokens)
        except Filtered:
            return Reply("", "", "end", 0)
        self.tokens += reply.tokens
        return reply
