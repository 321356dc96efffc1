"""From a study's name or file, and the settings given on top of it, to a checked `Study`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from calib.errors import CalibError, suggest
from calib.paths import DATA
from calib.study import DEFAULT_MODEL, Study, invalid

SHIPPED = {path.stem: path for path in sorted((DATA / "studies").glob("*.toml"))}
KNOWN_MODELS = tomllib.loads((DATA / "models.toml").read_text(encoding="utf-8"))
LISTS = {"models": DEFAULT_MODEL, "questions": "bundled"}  # with their defaults
MAIN = {"models": "id", "judge": "id", "rewriter": "id", "questions": "name", "engine": "name"}
SIZES = {"n": ("cdur.n",), "max_tokens": ("cdur.max_tokens", "cabstop.cap")}
Table = dict[str, Any]


def load_study(source: str | Path | None = None, overrides: Table | None = None) -> Study:
    """Overrides are named as in the file, with dots for tables: `{"n": 8, "cabstop.delta": 0}`."""
    table = _read(source) if source else {}
    for name, value in (overrides or {}).items():
        if name in SIZES:
            _resize(table, name, value)
        _override(table, name, value)
    try:
        return Study.model_validate(_with_models(table))
    except ValidationError as error:
        raise invalid(error, source or "the settings") from None


def _read(source: str | Path) -> Table:
    path = SHIPPED.get(str(source), Path(source))
    if not path.is_file():
        raise CalibError(f"There is no study or file '{source}'. {suggest(str(source), SHIPPED)}")
    try:
        table: Table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CalibError(f"{source} is not valid TOML in UTF-8: {error}") from None
    table["questions"] = _entries(table, "questions")
    for entry in table["questions"]:
        if (beside := path.parent / str(entry.get("name"))).is_file():
            entry["name"] = str(beside)
    return table


def _override(table: Table, name: str, value: Any) -> None:
    section, _, rest = name.partition(".")
    if rest and section in LISTS:  # for every entry
        table[section] = _entries(table, section)
        for entry in table[section]:
            _override(entry, rest, value)
    elif rest:
        table[section] = _single(table, section)
        _override(table[section], rest, value)
    elif name in LISTS:  # an entry that the study has keeps its settings
        main = MAIN[name]
        had, given = (
            {str(entry.get(main)): entry for entry in _entries(table, name)},
            _entries({name: value}, name),
        )
        table[name] = [had.get(str(entry.get(main)), {}) | entry for entry in given]
        for entry in table[name]:
            if entry.get("counterpart") not in [other.get(main) for other in given]:
                entry.pop("counterpart", None)
    else:
        table[name] = value


def _resize(table: Table, name: str, value: Any) -> None:
    """An n or a cap given on top of a study holds for every set, and for the traps."""
    for entry in _entries(table, "questions"):
        entry.pop(name, None)
    for setting in SIZES[name]:
        _override(table, setting, value)


def _entries(table: Table, section: str) -> list[Table]:
    """A section's one entry or several, each a table or just its main value, as a list of tables."""
    value = table.get(section, LISTS.get(section, {}))
    entries = value if isinstance(value, list | tuple) else [value]
    entries = [str(entry) if isinstance(entry, Path) else entry for entry in entries]
    return [entry if isinstance(entry, dict) else {MAIN.get(section, section): entry} for entry in entries]


def _single(table: Table, section: str) -> Table:
    if len(entries := _entries(table, section)) != 1:
        raise CalibError(f"The setting '{section}' takes one value, not {len(entries)}.")
    return entries[0]


def _with_models(table: Table) -> Table:
    """Give each model what `models.toml` knows of it, and the study's engine unless it has its own."""
    engine, models = _single(table, "engine"), _entries(table, "models")
    ids = [model.get("id") for model in models]

    def complete(entry: Table, inherited: Table = engine, listed: Table | None = None) -> Table:
        known = dict(KNOWN_MODELS.get(str(entry.get("id")), {}))
        if known.get("counterpart") not in ids:
            known.pop("counterpart", None)
        own = [_single(layer, "engine") for layer in (listed or {}, entry)]
        return known | (listed or {}) | entry | {"engine": _engine(_single(known, "engine"), inherited, own)}

    def assistant(role: str) -> Table | None:
        entry = _single(table, role)
        if role == "judge" and entry.get("id") == "rules":
            return None
        name = entry.get("id", DEFAULT_MODEL)
        listed = models[ids.index(name)] if name in ids else {}
        engines = engine, _single(listed, "engine")
        served = any(one.get("name") in ("completions", "chat") for one in engines)  # a server may charge
        if "id" in entry or (listed and not served):
            return complete({"id": name} | entry, listed=listed)
        return complete({"id": name} | entry, {"name": "vllm" if engine.get("name") == "vllm" else "local"})

    roles = {role: assistant(role) for role in ("judge", "rewriter")}
    return (
        table
        | roles
        | {"models": [complete(model) for model in models], "questions": _entries(table, "questions")}
    )


def _engine(usual: Table, inherited: Table, own: list[Table]) -> Table:
    """The study's settings go over a known model's `usual` engine, unless they name another.

    The model's `own` go over both; but an engine that they name takes nothing from either.
    """
    names = {layer["name"] for layer in (usual, inherited) if isinstance(layer.get("name"), str)}
    engine = _laid(usual, inherited) if len(names) < 2 else usual
    for layer in own:
        engine = layer if "name" in layer else _laid(engine, layer)
    return engine


def _laid(under: Table, over: Table) -> Table:
    if over.get("base_url", under.get("base_url")) != under.get("base_url"):  # a key belongs to one server
        under = under | {"api_key_env": None}
    options = [layer.get("options", {}) for layer in (under, over)]
    merged = all(isinstance(part, dict) for part in options)
    return under | over | ({"options": options[0] | options[1]} if merged else {})
