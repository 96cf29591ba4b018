"""Runs a workflow for a Python program, in a process of its own.

A workflow takes over the process that drives it. It handles signals, it exits at once if its lock
is lost, Beam sets up the root logger, and `multiprocessing` imports the main script again in every
worker. None of that may happen to the caller, so the driver is a child, and only its log lines, its
error and the place of its result come back.
"""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from functools import partial
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, Any, TextIO

import pyarrow as pa

from pipelines.api.keywords import as_path, checked_options, checked_settings, keywords_of
from pipelines.api.paths_or_data import as_source
from w2v_core.errors import UserError
from w2v_core.run.child import Child, Log
from w2v_core.run.wording import errors_with_keywords, with_keywords
from w2v_core.system.terminal import printable_message
from w2v_core.system.urls import masked

LINGER_SECONDS = 5  # that the driver's own children get to end, once it has


def call_workflow(
    workflow: str,
    inputs: Any,
    data: Any,
    output: Any,
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
    verbose: bool,
) -> Any:
    """Returns the folder that has the vectors, or None if the workflow makes none."""
    with errors_with_keywords():
        if output is None:
            raise UserError(f'{workflow}() needs a folder to work in, such as output="run".')
        task = checked_options(workflow, options) | {
            "workflow": workflow,
            "output": as_path(output, "output"),
            "settings": checked_settings(workflow, settings, keywords_of(options)),
        }
    source = as_source(inputs, data)
    task["inputs"] = list(source.urls)
    given = list(_strings(task))
    # The file has no name, so nothing is left behind even if this process is killed.
    with TemporaryFile() as spool, errors_with_keywords(given):
        if source.data is not None:
            _write(source.data, spool)
            task["data"] = spool.fileno()
        with _started(spool, verbose) as driver:
            return _call(driver, task, partial(_show, given, verbose))


def _write(table: pa.Table, file: IO[bytes]) -> None:
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    file.flush()


@contextmanager
def _started(spool: IO[bytes], verbose: bool) -> Iterator[Child]:
    """At the end, the driver and all that it started are gone."""
    shows_bars = verbose and os.isatty(2) and sys.stderr.isatty()
    driver = Child(
        "pipelines.api",
        "driver",
        pass_fds=[spool.fileno()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # so Ctrl-C reaches it once, from us, in a notebook as in a shell
        stdout=subprocess.PIPE,
        stderr=None if shows_bars else subprocess.PIPE,
        text=True,
        errors="replace",
    )
    pipes = {driver.process.stdout: sys.stdout, driver.process.stderr: sys.stderr}
    copiers = [Thread(target=_copy, args=pair, daemon=True) for pair in pipes.items() if pair[0]]
    with closing(driver):
        for copier in copiers:
            copier.start()
        try:
            yield driver
        finally:
            # Each descendant holds the pipes open, so their ends show that the last one has gone.
            for number in (signal.SIGTERM, signal.SIGKILL):
                _signal_group(driver, number)
                for copier in copiers:
                    copier.join(LINGER_SECONDS)


def _call(driver: Child, task: dict[str, Any], show: Log) -> Any:
    """Waits in this thread and talks in another, so that Ctrl-C cannot cut a message in two."""
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(driver.call, task, show)
        try:
            return call.result()
        except KeyboardInterrupt:
            # It writes a checkpoint or cancels its job. A second Ctrl-C does not wait for that.
            driver.process.send_signal(signal.SIGINT)
            wait([call])
            raise
        finally:
            if not call.done():  # or leaving the pool would wait for it
                _signal_group(driver, signal.SIGKILL)


def _signal_group(driver: Child, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(driver.process.pid, number)


def _copy(pipe: IO[str], stream: TextIO) -> None:
    """A notebook shows what is written to `sys.stdout`, which is not this process's descriptor."""
    for line in pipe:
        with suppress(OSError, ValueError):  # closed; the pipe must be emptied all the same
            stream.write(line)


def _show(given: list[str], verbose: bool, name: str, level: int, message: str) -> None:
    message = with_keywords(masked(message, [text for text in given if "://" in text]), given)
    logger = logging.getLogger(name)
    if verbose and not (logger.isEnabledFor(level) and logger.hasHandlers()):
        print(printable_message(message), file=sys.stderr, flush=True)
    else:
        logger.log(level, "%s", printable_message(message))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([item for name, item in value.items() if name != "beam_flags"])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
