"""In the driver's process, calls the workflow that a Python program has asked for."""

import logging
import mmap
from typing import Any

import pyarrow as pa

from pipelines.api.columns import select_columns
from pipelines.workflows.claiming import note_files
from pipelines.workflows.evaluation import Evaluation
from pipelines.workflows.options import combine_settings
from pipelines.workflows.prepare import prepare
from pipelines.workflows.request import Request
from pipelines.workflows.run import run
from pipelines.workflows.scores import format_scores
from pipelines.workflows.source import Source
from pipelines.workflows.update import Updater
from w2v_core.errors import ExitedError, UserError
from w2v_core.evaluate.benchmarks import Benchmark
from w2v_core.store.files import Store
from w2v_core.store.releases import Pointer, current_output

log = logging.getLogger(__name__)


def dispatch(task: dict[str, Any]) -> str | None:
    """Returns the folder that has the vectors."""
    store, flags = Store(task["output"]), task["beam_flags"]
    chosen = combine_settings(task["settings"], task["config"], task["reset"])
    source = Source(task["inputs"])
    if "data" in task:
        table, chosen = select_columns(_mapped_table(task["data"]), store, chosen)
        source = Source(data=table)
    benchmarks = [Benchmark(*benchmark) for benchmark in task["benchmarks"]]
    folder = None
    if task["workflow"] == "update":
        Updater.of(
            source, store, chosen, flags,
            benchmarks=benchmarks, reset=task["reset"], full=task["full"],
        ).update()  # fmt: skip
        if not Pointer.load(store).current:
            raise UserError("There is no release yet, since every file is still being written.")
        folder = current_output(store).url
    elif task["workflow"] == "run":
        evaluation = Evaluation(benchmarks, task["stability"], task["trial"])
        result = run(Request.of(source, store, chosen, flags), evaluation)
        if result.scores:
            log.info("%s", format_scores(result.scores))
        folder = result.store.url
    else:
        try:
            prepare(Request.of(source, store, chosen, flags))
        except ExitedError as exited:
            if exited.status:  # a dry run ends early, with 0
                raise
    note_files(task["output"], task)
    return folder


def _mapped_table(descriptor: int) -> pa.Table:
    content = mmap.mmap(descriptor, 0, prot=mmap.PROT_READ)
    return pa.ipc.open_stream(pa.py_buffer(content)).read_all()
