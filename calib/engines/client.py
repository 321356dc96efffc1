"""Calls to an OpenAI-compatible server: which key is sent, what is retried, and what a fault says."""

import asyncio
import itertools
import os
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import openai

from calib.errors import CalibError, RequestError
from calib.study import Model

OPENAI_URL = "https://api.openai.com/v1"
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0  # seconds; the pause doubles with each try
TRIES, TRIES_WHEN_BUSY = 5, 12
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)
FILTERS = ("invalid_prompt", "content_filter", "content_policy_violation")  # error codes


class Filtered(RequestError):
    """The service's content filter turned the prompt away."""


@dataclass(frozen=True)
class Fault:
    message: str
    tries: int = 1
    retry_after: float = 0.0
    kind: type[CalibError] = CalibError


def read_key(model: Model) -> str:
    """The key for this server, if any. OpenAI's goes to another host only when it is named."""
    name = model.engine.api_key_env or (None if model.engine.base_url else "OPENAI_API_KEY")
    if name is None:
        return ""
    key = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        raise CalibError(f"Set the environment variable {name} to the API key for {model.id}.")
    return key


class Client:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.url = (model.engine.base_url or OPENAI_URL).rstrip("/")
        address = urlsplit(self.url)
        self.host = address.netloc
        self.key = read_key(model)
        self.halted = ""  # the message of a fault that every other call would meet too
        self.slots = asyncio.Semaphore(model.engine.concurrency)
        self.sdk = openai.AsyncOpenAI(
            api_key=self.key or "none",
            admin_api_key="",
            base_url=self.url,
            max_retries=0,
            timeout=openai.Timeout(None, connect=5),
        )
        if address.hostname != urlsplit(OPENAI_URL).hostname:
            self.sdk.organization = self.sdk.project = None
            self.sdk._custom_headers = {}  # from OPENAI_CUSTOM_HEADERS, which no argument turns off

    async def ask[T](
        self, path: str, body: dict[str, Any] | None, read: Callable[[Any], T], patience: float
    ) -> T:
        """POST `body`, or GET without one. A reply that `read` cannot use is asked for again."""
        async with self.slots:
            for tries in itertools.count(1):
                if self.halted:
                    raise CalibError(self.halted)
                # Faults are raised outside their handlers: the SDK's exceptions hold the request and its key.
                try:
                    async with asyncio.timeout(patience):
                        if body is None:
                            return read(await self.sdk.get(path, cast_to=object))
                        return read(await self.sdk.post(path, cast_to=object, body=body))
                except TimeoutError:
                    fault = Fault(f"gave no reply in {patience:,.0f} seconds.")
                except openai.APIStatusError as error:
                    fault = self._refusal(error, path)
                except openai.APIConnectionError:
                    fault = Fault("cannot be reached, or dropped the connection. Is it running?", TRIES)
                except UNREADABLE:
                    fault = Fault("sent an empty or unreadable reply.", TRIES, kind=RequestError)
                if tries >= fault.tries:
                    break
                pause = max(fault.retry_after, FIRST_PAUSE * 2 ** (tries - 1) * random.uniform(0.75, 1))
                await asyncio.sleep(min(pause, LONGEST_PAUSE))
            message = f"The server at {self.host} {fault.message}" + (tries > 1) * f" Tried {tries} times."
            if fault.kind is CalibError:
                self.halted = message
        raise fault.kind(message)

    def _refusal(self, error: openai.APIStatusError, path: str) -> Fault:
        status = error.status_code
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
        said = f"It said: {(said.replace(self.key, '[key]') if self.key else said)[:400]!r}."
        if status == 401:  # its text may quote part of the key
            return Fault("refused the API key. Set api_key_env to the variable that holds a valid one.")
        if status == 402 or "insufficient_quota" in (error.type, error.code):
            return Fault(f"reports that the quota is exhausted. Add credit and run again. {said}")
        if status == 404 and path.startswith("http"):  # a route outside base_url
            return Fault(f"has no {urlsplit(path).path}. A proxy must pass it on; or use the chat engine.")
        if status in (404, 410) or error.code in ("model_not_found", "model_decommissioned"):
            return Fault(
                f"does not serve '{self.model.id}'. The model is retired or misnamed, "
                f"or base_url is wrong (most end in /v1). {said}"
            )
        wait = error.response.headers.get("retry-after", "")
        retry_after = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else 0.0
        if status in (429, 503):
            return Fault(
                f"is busy or limiting the rate. Lower concurrency. {said}", TRIES_WHEN_BUSY, retry_after
            )
        if status in (408, 409) or status >= 500:
            return Fault(f"failed with status {status}. {said}", TRIES, retry_after, RequestError)
        kind = Filtered if error.code in FILTERS else RequestError
        return Fault(f"refused a request for '{self.model.id}' with status {status}. {said}", kind=kind)
