"""Which steps each notebook needs. A module here has `PLANS`, the `TABLES` that it prints, and what it `NEEDS`."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from calib.errors import CalibError, suggest
from calib.paths import NOTEBOOKS
from calib.study import Study


def find_notebook(name: str, folder: Path = NOTEBOOKS) -> Path:
    """A notebook by its number or its name: `1`, `01` or `01_benchmark`."""
    notebooks = {path.stem: path for path in sorted(folder.glob("[0-9][0-9]_*.ipynb"))}
    for stem, path in notebooks.items():
        if name.zfill(2) in (stem[:2], stem, path.name):
            return path
    raise CalibError(f"There is no notebook '{name}'. {suggest(name, notebooks)}")


def needs(experiment: ModuleType, study: Study) -> str:
    """Why an experiment has no steps."""
    skipping = any(entry.skip for entry in study.questions)
    return f"it needs {experiment.NEEDS}{', and a set that does not skip it' * skipping}."


def experiment_of(notebook: Path) -> ModuleType:
    return import_module(f"{__name__}.{notebook.stem[3:]}")
