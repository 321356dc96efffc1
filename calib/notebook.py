"""What every notebook does: start its experiment, and show what it saves."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

import pandas as pd
from IPython.display import Image, display

from calib import outputs
from calib.experiments import needs
from calib.runs import Run


class Notebook(Run):
    def start(self, experiment: ModuleType) -> None:
        """Compute all that the experiment lacks, in one pass; or end the notebook, if it does not apply."""
        pd.set_option("display.html.use_mathjax", False, "display.max_rows", 200, "display.max_colwidth", 300)
        pd.set_option("display.max_columns", 40)
        self.collect(steps := self.steps(*experiment.PLANS))
        self._written = self.out / ".written" / experiment.__name__.rpartition(".")[2]
        outputs.clear(self.out, self._written)
        if not steps:
            _end(f"This experiment does not apply to the study: {needs(experiment, self.study)}")
        models = dict.fromkeys(f"{step.subject.model.id} ({step.subject.mode})" for step in steps)
        judge = self.study.judge.id if self.study.judge else "none"
        print(f"Study: {self.study.name}. Models: {', '.join(models)}. Judge after the rules: {judge}.")

    def table(self, table: pd.DataFrame, name: str, columns: Sequence[str] | None = None) -> None:
        """Save a table whole, and show some of its columns: by default, those up to `n` and the main metrics."""
        if table.empty:
            print(f"The study has no rows for {name}.")
        self.save(table, name)
        show(table, columns)

    def save(self, table: pd.DataFrame, name: str) -> None:
        if not table.empty:
            outputs.save_table(table, self.out, name)
            (self._written / name).touch()

    def figure(self, figure: Any, name: str) -> None:
        display(Image(outputs.save_figure(figure, self.out, name).read_bytes()))
        (self._written / name).touch()

    def verdicts(self, verdicts: Sequence[pd.DataFrame], number: str) -> None:
        """Save and show the notebook's verdicts, each a frame from `calib.verdicts.judge`."""
        found = [frame for frame in verdicts if not frame.empty]
        self.table(pd.concat(found, ignore_index=True) if found else pd.DataFrame(), f"verdicts_{number}")


def show(table: pd.DataFrame, columns: Sequence[str] | None = None) -> None:
    if not table.empty:
        display(outputs.headline(table, columns).reset_index(drop=True))


def _end(message: str) -> NoReturn:
    """Stop Run All after one line. Papermill takes an error named SystemExit, with no message, for success."""
    print(message)
    raise type("SystemExit", (Exception,), {"_render_traceback_": lambda self: [""]})
