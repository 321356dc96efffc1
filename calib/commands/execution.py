"""Executing notebooks with Papermill, several at once."""

import logging
import os
import sys
from collections.abc import Iterator
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from calib.errors import BusyFolderError, CalibError

MOST_KERNELS = 4  # each holds its notebook's records in memory


class Fault(NamedTuple):
    message: str
    crowded: bool  # other kernels may have caused it, by taking the memory or the records' lock


def executed(notebooks: list[Path], out: Path, given: dict[str, Any]) -> Iterator[Path]:
    """The notebooks that succeed, in their order. Later ones take longer, so several start from the last.

    Each fault is printed in its turn. An interrupt does not wait, as this pool's threads are daemons.
    """
    (out / "notebooks").mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or the kernels' threads compete for the cores
    kernels = min(os.process_cpu_count() or 1, MOST_KERNELS, len(notebooks) or 1)
    queue = sorted(notebooks, reverse=True) if kernels > 1 else notebooks
    failed = []
    with ThreadPool(kernels) as pool:
        results = {one: pool.apply_async(_execute, (one, out, given)) for one in queue}
        pool.close()
        for notebook in notebooks:
            fault = results[notebook].get()
            if fault and fault.crowded and kernels > 1:
                pool.join()
                fault = _execute(notebook, out, given)
            if fault:
                print(fault.message, file=sys.stderr, flush=True)
                failed.append(notebook.stem)
            else:
                yield notebook
    if failed:
        raise CalibError(f"{', '.join(failed)} failed, so the report was not written.")


def _execute(notebook: Path, out: Path, given: dict[str, Any]) -> Fault | None:
    import papermill
    from nbclient.exceptions import DeadKernelError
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
        busy = error.ename == BusyFolderError.__name__
        return Fault(f"{target} stopped with {error.ename}: {error.evalue}", crowded=busy)
    except DeadKernelError:
        return Fault(f"The kernel of {notebook.name} died, perhaps for lack of memory.", crowded=True)
    except Exception as error:  # whatever stops this notebook, the others go on
        return Fault(f"{notebook.name} could not run: {type(error).__name__}: {error}", crowded=False)
    return None
