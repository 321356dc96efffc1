"""The error for anything that a user can put right, which the command shows without a traceback."""

import difflib
import importlib.util
from collections.abc import Iterable


class CalibError(ValueError):
    """Bad input or a fault outside the program. The message names the cause."""


class RequestError(CalibError):
    """A server's fault that may lie with one request, so that others can still succeed."""


class BusyFolderError(CalibError):
    """Another process is writing the records that this one needs to write."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them all."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."


def require(extra: str, *modules: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise CalibError(
            f"This needs {' and '.join(missing)}. In a clone of calib, run: pip install '.[{extra}]'"
        )
