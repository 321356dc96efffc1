"""Executing notebooks with Papermill, several at once. Their records must exist: a folder takes one writer."""

import logging
import os
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from calib.errors import CalibError

MOST_KERNELS = 4  # each holds its notebook's records in memory


def executed(notebooks: list[Path], out: Path, given: dict[str, Any]) -> Iterator[Path]:
    """The notebooks in their order, each once it is done. Later ones take longer, so they start first.

    A fault is raised once the rest have ended. An interrupt does not wait, as this pool's threads are daemons.
    """
    (out / "notebooks").mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or the kernels' threads compete for the cores
    with ThreadPool(min(os.process_cpu_count() or 1, MOST_KERNELS)) as pool:
        results = {one: pool.apply_async(_execute, (one, out, given)) for one in sorted(notebooks)[::-1]}
        pool.close()
        for notebook in notebooks:
            try:
                results[notebook].get()
            except Exception:
                pool.join()
                raise
            yield notebook


def _execute(notebook: Path, out: Path, given: dict[str, Any]) -> None:
    import papermill
    from traitlets.config import Config

    kernel = Config(
        KernelManager={"transport_encryption": "auto"},
        NotebookClient={"extra_arguments": ["--log-level=CRITICAL"]},
    )
    target = out / "notebooks" / notebook.name
    try:
        papermill.execute_notebook(
            notebook, target, given, progress_bar=False, request_save_on_cell_execute=False, config=kernel
        )
    except papermill.PapermillExecutionError as error:
        raise CalibError(f"{target} stopped with {error.ename}: {error.evalue}") from None
