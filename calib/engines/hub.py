"""What a model's Hub repository or folder says about it, short of its weights."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from calib.errors import CalibError, require
from calib.study import Mode, Model


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Turn the many ways in which a download fails into one message."""
    try:
        yield
    except CalibError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise CalibError(
            f"Could not load the model '{name}'. Check its spelling; a gated model needs `hf auth login`, "
            f"and one with its own code needs trust_remote_code = true in the study. ({reason})"
        ) from None


def source(model: Model) -> dict[str, Any]:
    """Arguments for `from_pretrained`."""
    revision = None if Path(model.id).is_dir() else model.revision
    return {"revision": revision, "trust_remote_code": model.trust_remote_code}


def _vocabulary(model: Model) -> dict[str, Any]:
    """Where the tokenizer lies. The model's revision does not apply to another repository."""
    return {
        "name": model.tokenizer or model.id,
        "revision": None if model.tokenizer else source(model)["revision"],
    }


def load_tokenizer(model: Model) -> Any:
    require("server" if model.engine.name == "completions" else model.engine.name, "transformers")
    return _tokenizer(**_vocabulary(model), trust_remote_code=model.trust_remote_code)


@cache
def _tokenizer(name: str, **arguments: Any) -> Any:
    from transformers import AutoTokenizer

    with fetching(name):
        tokenizer = AutoTokenizer.from_pretrained(name, clean_up_tokenization_spaces=False, **arguments)
    if not tokenizer.chat_template:
        raise CalibError(f"The model '{name}' has no chat template. Use an instruction-tuned model.")
    return tokenizer


def end_tokens(model: Model) -> set[int]:
    """Every token that ends the model's turn."""
    from transformers import GenerationConfig

    listed = None
    with suppress(OSError):  # the file is optional
        name, revision = _vocabulary(model).values()
        listed = GenerationConfig.from_pretrained(name, revision=revision).eos_token_id
    return {load_tokenizer(model).eos_token_id, *(listed if isinstance(listed, list) else [listed])} - {None}


def read_modes(model: Model) -> tuple[Mode, ...]:
    """A template with a thinking switch makes a hybrid; one that opens the thinking, a reasoning model."""
    tokenizer = load_tokenizer(model)
    turn = [{"role": "user", "content": "?"}]
    on, off = (
        tokenizer.apply_chat_template(
            turn, add_generation_prompt=True, tokenize=False, enable_thinking=switch
        )
        for switch in (True, False)
    )
    if on != off:
        return ("think", "no_think")
    return ("think",) if on.rstrip().endswith(model.tags[0]) else ("no_think",)


def read_context(model: Model) -> int | None:
    """The most tokens that the model takes. A server's limit is known only once it is asked."""
    engine = model.engine
    if engine.name in ("completions", "chat") or (engine.name == "vllm" and engine.context):
        return engine.context  # vLLM checks it, and its options can stretch a model's positions
    from transformers import AutoConfig

    with fetching(model.id):
        return context_of(AutoConfig.from_pretrained(model.id, **source(model)), engine.context)


def context_of(config: Any, setting: int | None) -> int | None:
    """A setting can lower a model's limit, and never raise it."""
    limit = getattr(config.get_text_config(), "max_position_embeddings", None)
    return min(filter(None, (limit, setting)), default=None)


def read_revision(model: Model) -> str:
    """The commit of a Hub model, or a digest of blocks from all through a folder's files."""
    if not Path(model.id).is_dir():
        from huggingface_hub import hf_hub_download

        with fetching(model.id):
            return Path(hf_hub_download(model.id, "config.json", revision=model.revision)).parent.name
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, Path(model.id).iterdir())):
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(4096, size // 256)):
                file.seek(start)
                digest.update(file.read(4096))
    return digest.hexdigest()[:40]
