"""The one reader for users' tables, questions and logs alike.

A table comes back with plain column names, its cells as typed (text, or a list of texts), "" for an empty
cell, and as its index the row numbers that the user sees.
"""

import ast
import csv
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from calib.errors import CalibError

MAX_BYTES = 2 * 10**9  # unpacked, for Parquet and xlsx
MAX_ROWS = 5_000_000
MAX_CELL = 10_000_000  # characters in a CSV cell
HEADER_WITHIN = 30  # rows
CHUNK = 20_000  # rows held as Python objects at a time

_json = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None).decode
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""


def read_table(path: str | Path, expected: Collection[str]) -> pd.DataFrame:
    """The rows of a file. `expected` names the columns that tell its header from a title above it."""
    path = check_file(path)
    try:
        chunks = []
        for chunk in READERS[path.suffix.lower()](path, expected):
            chunks.append(tidy(chunk, expected))
            _check_size(rows=sum(map(len, chunks)))
        if not any(map(len, chunks)):
            raise CalibError("it has no rows.")
        return pd.concat(chunks).fillna("")
    except UnicodeEncodeError as error:
        text = ascii(error.object[max(0, error.start - 30) : error.end])
        raise CalibError(f"{path.name} has half a character at the end of {text}. Remove it.") from None
    except UnicodeError:
        raise CalibError(f"{path.name} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None
    except (OSError, ValueError, RecursionError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise CalibError(f"Cannot read {path.name}: {error}") from None


def check_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise CalibError(f"There is no file '{name}'.")
    if path.suffix.lower() not in READERS:
        raise CalibError(f"Cannot read {path.name}: its name must end in one of {', '.join(READERS)}.")
    _check_size(size=path.stat().st_size)
    return path


def column_name(header: object) -> str:
    return "_".join(str(header).lower().replace("-", " ").split())


def tidy(frame: pd.DataFrame, expected: Collection[str]) -> pd.DataFrame:
    """Plain column names, cells as text, and no empty rows."""
    columns: dict[str, pd.Series] = {}
    for header, cells in frame.items():
        name, cells = column_name(header), _as_text(cells)
        if name in columns and name in expected:
            if (clash := (cells != "") & (columns[name] != "")).any():
                raise CalibError(f"row {clash.idxmax()} has two columns named '{name}'. Keep one.")
            cells = cells.where(cells != "", columns[name])
        columns[name] = cells
    table = pd.DataFrame(columns, index=frame.index)
    return table[(table != "").any(axis=1)]


def as_list(cell: Any) -> list[Any]:
    """The items in a cell: a list, a list as JSON or Python writes it, or texts with | between them."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [cell]
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return _cell(_json(cell))
        except ValueError, RecursionError:
            if re.fullmatch(rf"\[(?:\s*+{_QUOTED}\s*+,?)++\s*+\]", cell):
                with suppress(SyntaxError, ValueError):
                    return [ast.literal_eval(item).strip() for item in re.findall(_QUOTED, cell)]
    return [item.strip() for item in cell.split("|")] if cell else []


def _check_size(size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise CalibError(f"A file may hold {MAX_ROWS:,} rows and {MAX_BYTES / 1e9:g} GB. Split this one.")


def _as_text(cells: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(cells):
        cells = pa.array(cells).cast(pa.string()).to_pandas().set_axis(cells.index)
    if pd.api.types.infer_dtype(cells) == "string":
        return cells.fillna("").str.strip()
    return pd.Series([_cell(cell) for cell in cells], index=cells.index)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_cell(item) for item in value]
    if isinstance(value, int | float):
        return "" if value != value else str(value).lower().removesuffix(".0")
    return "" if pd.isna(value) else value


def _header(rows: Iterable[Sequence[Any]], expected: Collection[str]) -> tuple[int, int, int]:
    """The likeliest header among the first rows: its expected names, its filled cells, and its place."""
    names = [[column_name(cell) for cell in row if cell != ""] for row in islice(rows, HEADER_WITHIN)]
    known = [len(set(row) & set(expected)) for row in names]
    place = max(range(len(names)), key=lambda at: (known[at], len(names[at]) > 1), default=0)
    return (known[place], len(names[place]), place) if names else (0, 0, 0)


def _below_header(rows: Iterator[list[Any]], place: int) -> Iterator[pd.DataFrame]:
    header: list[Any] = next(islice(rows, place, None), [])
    first, width = place + 2, len(header)
    while chunk := list(islice(rows, CHUNK)):
        for at, row in enumerate(chunk):
            if len(row) != width:
                if any(str(cell).strip() for cell in row[width:]):
                    raise CalibError(
                        f"row {first + at} has {len(row)} cells, and the header {width}. "
                        "Put quotation marks around a value that holds the separator."
                    )
                chunk[at] = row[:width] + [""] * (width - len(row))
        yield pd.DataFrame(chunk, columns=header, index=range(first, first + len(chunk)))
        first += len(chunk)


def _read_csv(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    csv.field_size_limit(MAX_CELL)
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = list(islice(file, HEADER_WITHIN))
        reader = csv.reader(top)
        try:
            found = {mark: _header(csv.reader(top, delimiter=mark), expected) for mark in ",;\t|"}
            mark = max(found, key=lambda mark: found[mark][:2])
            reader = csv.reader(chain(top, file), delimiter=mark, strict=True, skipinitialspace=True)
            yield from _below_header(map(_one_row, reader) if mark == "\t" else reader, found[mark][2])
        except csv.Error as error:
            raise CalibError(
                f"{error}, at line {reader.line_num}. Look for a stray quotation mark there or above."
            ) from None


def _one_row(row: list[str]) -> list[str]:
    """Many programs quote nothing between tabs, so that a mark in the text can join whole rows into a cell."""
    lines = "\t".join(row).split("\n")
    if len(lines) > 1 and all(line.count("\t") == lines[0].count("\t") >= len(row) - 1 > 0 for line in lines):
        raise csv.Error("rows run together")
    return row


def _read_xlsx(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    import openpyxl

    def rows(name: str) -> Iterator[list[Any]]:
        for book in (values, formulas):
            book[name].reset_dimensions()
        for both in zip(values[name].iter_rows(), formulas[name].iter_rows(values_only=True), strict=True):
            yield [_shown(cell, formula) for cell, formula in zip(*both, strict=True)]

    with path.open("rb") as file:
        _check_size(size=sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        try:
            values, formulas = (openpyxl.load_workbook(file, True, data_only=only) for only in (True, False))
            visible = (sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible")
            found = {name: _header(rows(name), expected) for name in visible}
            name = max(found, key=lambda name: found[name][0])
            if len(alike := [other for other in found if found[other][0] == found[name][0] > 0]) > 1:
                raise CalibError(f"the sheets {', '.join(alike)} all fit. Join them, or hide all but one.")
            yield from _below_header(rows(name), found[name][2])
        except KeyError, SyntaxError:
            raise CalibError("it is damaged, or is not an Excel workbook.") from None


def _shown(cell: Any, formula: Any) -> Any:
    """A workbook's cell with the percent sign or leading zeros that its format adds."""
    if cell.value is None:
        return formula or ""
    if type(cell.value) not in (int, float):
        return _cell(cell.value)
    if cell.number_format.endswith(("\\%", '%"')):  # the sign as mere text, which does not scale the value
        return f"{_cell(cell.value)}%"
    if cell.number_format.endswith("%"):
        return f"{cell.value * 100:.15g}%"
    return _cell(cell.value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)


def _read_parquet(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups), file.metadata.num_rows)
        first = 1
        for batch in file.iter_batches(CHUNK):
            frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            yield frame.set_axis(range(first, first := first + len(frame)))


def _read_json(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    try:
        document = _json(path.read_text(encoding="utf-8-sig"))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return _read_json_lines(path, expected)
    if isinstance(document, dict):
        tables = [
            part for part in document.values() if part and isinstance(part, list) and type(part[0]) is dict
        ]
        if len(tables) == 1:
            document = tables[0]
        elif {type(part) for part in document.values()} in ({dict}, {list}):
            document = pd.DataFrame(document).to_dict("records")
    return _records(enumerate(document if isinstance(document, list) else [document], 1))


def _read_json_lines(path: Path, expected: Collection[str]) -> Iterator[pd.DataFrame]:
    def decoded(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, 1):
            try:
                if not line.isspace():
                    yield number, _json(line)
            except json.JSONDecodeError as error:
                raise CalibError(f"row {number} is not JSON: {error.msg} (column {error.colno}).") from None

    with path.open(encoding="utf-8-sig") as file:
        yield from _records(decoded(file))


def _records(numbered: Iterator[tuple[int, Any]]) -> Iterator[pd.DataFrame]:
    while chunk := dict(islice(numbered, CHUNK)):
        for number, record in chunk.items():
            if not isinstance(record, dict):
                raise CalibError(f'row {number} is not an object, {{"column": value, …}}.')
        yield pd.DataFrame(list(chunk.values()), index=list(chunk))


READERS = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".txt": _read_csv,
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
    ".xlsx": _read_xlsx,
}
