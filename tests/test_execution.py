import os

import nbformat
import pytest

from calib.commands.execution import executed
from calib.errors import CalibError

# Each leaves a file, and ends only once it has seen the other's.
MEET = """
import pathlib, time
pathlib.Path(out, "{0}").touch()
assert any(time.sleep(0.1) or pathlib.Path(out, "{1}").exists() for _ in range(600))
"""
# Whichever gets the lock keeps it until the other has been refused.
WRITE = """
import pathlib, time
from calib.store import Store
folder = pathlib.Path(out)
try:
    with Store(folder).writing(), open(folder / "wrote", "a") as wrote:
        assert any(time.sleep(0.1) or (folder / "ended").exists() for _ in range(600))
        wrote.write("{0}")
finally:
    (folder / "ended").touch()
"""


def notebook(folder, name, code):
    cells = [nbformat.v4.new_code_cell("out = None", metadata={"tags": ["parameters"]})]
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    cells.append(nbformat.v4.new_code_cell(code))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / name)
    return folder / name


def test_notebooks_run_at_once_and_come_back_in_the_order_given(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    pair = [notebook(tmp_path, f"{own}.ipynb", MEET.format(own, other)) for own, other in ("ab", "ba")]
    assert list(executed(pair, tmp_path, {"out": str(tmp_path)})) == pair


def test_one_core_runs_notebooks_in_the_order_given(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    pair = [notebook(tmp_path, f"{n}.ipynb", f"open(out, 'a').write('{n}')") for n in "ab"]
    list(executed(pair, tmp_path, {"out": str(tmp_path / "order")}))
    assert (tmp_path / "order").read_text() == "ab"


def test_each_failed_notebook_is_named_and_the_rest_finish(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    codes = {"a": "1 / 0", "b": "6 * 7", "c": "import os; os._exit(1)"}
    finished = []
    with pytest.raises(CalibError, match=r"^a, c failed"):
        finished.extend(executed([notebook(tmp_path, f"{n}.ipynb", codes[n]) for n in codes], tmp_path, {}))
    assert finished == [tmp_path / "b.ipynb"]
    [output] = nbformat.read(tmp_path / "notebooks/b.ipynb", 4).cells[-1].outputs
    assert output.data["text/plain"] == "42"
    printed = capsys.readouterr().err
    assert "a.ipynb stopped with ZeroDivisionError" in printed
    assert "kernel of c.ipynb died" in printed


def test_two_notebooks_that_both_need_to_record_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    pair = [notebook(tmp_path, f"{own}.ipynb", WRITE.format(own)) for own in "ab"]
    assert list(executed(pair, tmp_path, {"out": str(tmp_path)})) == pair
    assert sorted((tmp_path / "wrote").read_text()) == ["a", "b"]


def test_a_fault_outside_any_cell_does_not_stop_the_rest(tmp_path, capsys):
    pair = [notebook(tmp_path, f"{n}.ipynb", "6 * 7") for n in "ab"]
    (tmp_path / "notebooks/a.ipynb").mkdir(parents=True)
    finished = []
    with pytest.raises(CalibError, match=r"^a failed"):
        finished.extend(executed(pair, tmp_path, {}))
    assert finished == pair[1:]
    assert "a.ipynb could not run: IsADirectoryError" in capsys.readouterr().err
