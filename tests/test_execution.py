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


def test_a_failed_notebook_is_named_and_the_rest_finish(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    failing, waiting = notebook(tmp_path, "b.ipynb", "1 / 0"), notebook(tmp_path, "a.ipynb", "6 * 7")
    with pytest.raises(CalibError, match=r"b\.ipynb stopped with ZeroDivisionError"):
        list(executed([failing, waiting], tmp_path, {}))
    [output] = nbformat.read(tmp_path / "notebooks/a.ipynb", 4).cells[-1].outputs
    assert output.data["text/plain"] == "42"
