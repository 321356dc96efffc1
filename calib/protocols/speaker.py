"""A model's chat format. The template is rendered once; after that, text is added to token ids."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

from jinja2 import TemplateError

from calib.errors import CalibError
from calib.question import LETTERS, Question
from calib.study import Mode, Model

DATE = datetime(2025, 7, 1)  # for templates that print today's date
SEAM = "\ufdd0"  # a noncharacter: the text on either side of it is encoded separately
ANCHOR = "\0"  # put before a fragment, so that tokenizers do not treat it as the start of a text


@dataclass(frozen=True)
class Opening:
    """A rendered prompt, ready for the model's chain."""

    ids: list[int]
    shared: int  # how many leading tokens do not depend on the question


def ask(question: Question) -> str:
    options = (f"{letter}. {option}" for letter, option in zip(LETTERS, question.options, strict=False))
    return "\n".join([f"Question: {question.question}", *options])


@dataclass(frozen=True)
class Speaker:
    model: Model
    mode: Mode
    tokenizer: Any  # None for a chat-only service

    @property
    def thinks(self) -> bool:
        return self.mode == "think"

    def messages(self, instructions: str, subject: str, *later: str) -> list[dict[str, str]]:
        """A user's turn, and any `later` ones: the assistant's and the user's by turns."""
        turns = [f"{instructions}\n\n{subject}", *later]
        system = [{"role": "system", "content": self.model.system}] if self.model.system else []
        return system + [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(turns)]

    def open(self, instructions: str, subject: str, *later: str) -> Opening:
        """Render a conversation, and open the thinking if the template leaves that to the model."""
        turns = [self._disarm(text) for text in (instructions, subject, *later)]
        ids = self._render(self.messages(*turns))
        blank = self._render(self.messages(turns[0], ANCHOR))
        return Opening(ids, sum(takewhile(bool, map(eq, ids, blank, strict=False))))

    def _render(self, messages: list[dict[str, str]]) -> list[int]:
        try:
            text = self.tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=self.thinks,
                chat_template=self._template,
            )
        except TemplateError as error:
            raise CalibError(f"The chat template of {self.model.id} refused the prompt: {error}") from None
        if self.thinks and not text.rstrip().endswith(self.model.tags[0]):
            text += self.model.tags[0] + "\n"
        first, *rest = text.split(SEAM)
        ids = self.tokenizer.encode(first, add_special_tokens=False)
        return ids + [token for piece in rest for token in self.encode(piece)]

    @cached_property
    def _template(self) -> str:
        today = r"strftime_now\(\s*(['\"])(.*?)\1\s*\)"
        return re.sub(today, lambda call: repr(DATE.strftime(call[2])), self.tokenizer.get_chat_template())

    @cached_property
    def _controls(self) -> re.Pattern[str]:
        added = [token for token in self.tokenizer.get_added_vocab() if len(token.strip()) > 1]
        return re.compile(f"(?={'|'.join(map(re.escape, [*added, *self.model.tags]))})(.)", re.DOTALL)

    def _disarm(self, text: str) -> str:
        """Split each control token in a text, so that it is spelled out and controls nothing."""
        return self._controls.sub(rf"\1{SEAM}", text)

    @cached_property
    def _anchor(self) -> list[int]:
        return self.tokenizer.encode(ANCHOR, add_special_tokens=False)

    def encode(self, text: str) -> list[int]:
        """The tokens of a fragment that continues a text."""
        return self.tokenizer.encode(ANCHOR + text, add_special_tokens=False)[len(self._anchor) :]

    def quote(self, text: str) -> list[int]:
        """The same for someone else's text, in which control tokens stay text."""
        return [token for piece in self._disarm(text).split(SEAM) for token in self.encode(piece)]

    def decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(self._anchor + ids).partition(ANCHOR)[2]

    def extend(self, ids: list[int], text: str = "", until: int | None = None) -> list[int]:
        """Cut `ids` at the character `until`, trim the space at the end, and add `text`.

        Only the last token is encoded again, so that the join is spelled as the model would spell it,
        and all before it stays in the engine's cache.
        """
        kept = self.decode(ids)[:until].rstrip(" \t\r\n\ufffd")
        if not kept:
            return self.encode(text.lstrip("\n"))
        for count in reversed(range(len(ids))):
            if len(head := self.decode(ids[:count])) < len(kept) and kept.startswith(head):
                break
        return ids[:count] + self.encode(kept[len(head) :] + text)
