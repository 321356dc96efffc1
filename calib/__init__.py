"""Can a model's stated confidence be trusted, and how does that change as it thinks?

Data flows one way:

    study      `study`, `study_file`, `subjects`
    questions  `questions`, `sources`, `files`, `traps/`, `samples`
    protocols  `experiments/` plan `steps`, each of which runs one of the `protocols/` with its `prompts/`
    engines    `runner` hands the steps to one of the `engines/`, and their records to the `store`
    grading    `grading`, on `parsing` and `matching`; `agreement` compares a model's own answers
    metrics    `calibration`, `bootstrap`, `trends`, `verdicts`
    tables     `analysis/`, `plots/`, `pages/`, `outputs`

`runs.Run` ties these together for the notebooks and the `commands/`.
"""

from importlib import import_module
from typing import Any

# Imported on first use, so that `calib --help` answers at once.
_HOMES = {
    "CalibError": "errors",
    "Fit": "fits",
    "Run": "runs",
    "cabstop": "stopping",
    "fit": "fits",
    "load_questions": "questions",
    "match": "matching",
    "metrics": "calibration",
    "parse": "parsing",
    "score": "scoring",
    "trace": "tracing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'calib' has no attribute '{name}'")
    return getattr(import_module(f"calib.{_HOMES[name]}"), name)
