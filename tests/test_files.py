import csv
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from calib import files
from calib.errors import CalibError
from calib.files import as_list, read_table

EXPECTED = ("question", "answer")
AS_TYPED = ["NA", "None", "null", "007", "1/2", "1.50", "TRUE", "=1+1", "<script>", "</think>", 'a "b", c\nd']
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns.json": lambda frame, path: frame.to_json(path),
    "wrapped.json": lambda frame, path: frame.to_json(path, orient="table", index=False),
    "lines.json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / name, EXPECTED)


@pytest.mark.parametrize("ending", WRITERS)
def test_values_stay_as_typed(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(files, "CHUNK", 4)
    WRITERS[ending](
        pd.DataFrame({" Question ": "Why?", "ANSWER": AS_TYPED}), path := tmp_path / f"q.{ending}"
    )
    table = read_table(path, EXPECTED)
    assert table.answer.tolist() == AS_TYPED
    first = 2 if ending in ("csv", "tsv", "xlsx") else 1
    assert table.index.tolist() == list(range(first, first + len(AS_TYPED)))


def test_a_spreadsheet_export_keeps_its_row_numbers(tmp_path):
    text = (
        '\ufeffQuiz, round 1;\r\n;\r\nQuestion; Answer\r\n"Pi,\r\nroughly?";3,14\r\n\r\n;\r\nBond?;007;;\r\n'
    )
    assert read(tmp_path, "q.csv", text).to_dict("index") == {
        4: {"question": "Pi,\r\nroughly?", "answer": "3,14"},
        7: {"question": "Bond?", "answer": "007"},
    }


def test_json_numbers_keep_their_digits_and_keys_their_meaning(tmp_path):
    text = '{"answer": 1.50}\n\n{"Answer": 12345678901234567890}\n{"answer": [1, true]}\n{"answer": null}'
    assert read(tmp_path, "q.jsonl", text).answer.to_dict() == {
        1: "1.50",
        3: "12345678901234567890",
        4: ["1", "true"],
    }


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Quiz"], [], ["question", "answer"], ["a", 7], ["b", 0.07], [], ["c", 1989.0], ["d", 0]):
        sheet.append(row)
    sheet["B4"].number_format, sheet["B5"].number_format = "000", "0%"
    book.save(tmp_path / "q.xlsx")
    assert read_table(tmp_path / "q.xlsx", EXPECTED).answer.to_dict() == {
        4: "007",
        5: "7%",
        7: "1989",
        8: "0",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "", "no rows"),
        ("q.csv", "question,answer\n", "no rows"),
        ("q.csv", "question,answer\n\nOne, two?,3\n", "row 3 has 3 cells"),
        ("q.csv", 'question,answer\n"Open,1\nNext,2\n', "quotation mark"),
        ("q.csv", "question,answer,Answer\na,b,c\n", "row 2 has two columns named 'answer'"),
        ("q.csv", "question,answer\nCafé?,1".encode("cp1252"), "UTF-8"),
        ("q.jsonl", '{"question": "a"}\n\n{"question"\n', "row 3 is not JSON"),
        ("q.json", '[{"question": "a"}, 3]', "row 2 is not an object"),
        ("q.json", "[" * 5000, "Cannot read q.json"),
        ("q.parquet", "text", "Cannot read q.parquet"),
        ("q.xlsx", "text", "Cannot read q.xlsx"),
        ("q.xls", "text", "must end in"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(tmp_path, name, content, message):
    with pytest.raises(CalibError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_size_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 1)
    with pytest.raises(CalibError, match="Split"):
        read(tmp_path, "q.csv", "question\na\nb\n")


@pytest.mark.parametrize("cell", ["a | it's", '["a", "it\'s"]', "['a', \"it's\"]", "['a'\n \"it's\"]"])
def test_lists_in_a_cell(cell):
    assert as_list(cell) == ["a", "it's"]


CELL = st.text(" ,;|\t\"'\nab1é=", max_size=6).map(lambda text: f"x{text}x")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(CELL, min_size=2, max_size=2), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, mark):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=mark).writerows([EXPECTED, *rows])
    assert read_table(path, EXPECTED).to_numpy().tolist() == rows
    assert as_list(repr(rows[0])) == as_list(json.dumps(rows[0])) == rows[0]


def test_quotation_marks_between_tabs_never_swallow_rows(tmp_path):
    with pytest.raises(CalibError, match="rows run together, at line 4"):
        read(tmp_path, "q.tsv", 'question\tanswer\n"Jaws\ta\nWhy?\tb\nOf 12"\tc\n')
    kept = read(tmp_path, "q.tsv", 'question\tanswer\n"if x:\n\ty"\ta\n')
    assert kept.question.tolist() == ["if x:\n\ty"]


def test_a_workbook_gives_its_one_visible_table(tmp_path):
    book = openpyxl.Workbook()
    for name in ("old", "new"):
        sheet = book.create_sheet(name)
        sheet.append(["question", "answer"])
        sheet.append([name, 90])
        sheet["B2"].number_format = "0\\%"
    book.save(path := tmp_path / "q.xlsx")
    with pytest.raises(CalibError, match="the sheets old, new all fit"):
        read_table(path, EXPECTED)
    book["old"].sheet_state = "hidden"
    book.save(path)
    assert read_table(path, EXPECTED).to_numpy().tolist() == [["new", "90%"]]


def test_half_an_emoji_is_shown_where_it_stands(tmp_path):
    with pytest.raises(CalibError, match=r"half a character at the end of 'Fine \\ud83d'"):
        read(tmp_path, "q.jsonl", '{"question": "Fine \\ud83d", "answer": "a"}')
