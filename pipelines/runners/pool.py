"""The worker processes of the local runner."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor


def start_pool(workers: int) -> ProcessPoolExecutor:
    # Forking copies only the calling thread. A lock that another of the driver's threads held
    # at that moment would stay locked in the worker for ever. So workers are forked from a
    # fork server: a fresh process with one thread, which imports the stages once for them all.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pipelines.stages.stored.prepare", "numba"])
    pool = ProcessPoolExecutor(workers, context, initializer=_follow_driver)
    # The pool starts no process until it gets a task, and then blocks until the server is up. An
    # empty task from another thread gets that done while the driver imports Beam.
    threading.Thread(target=pool.submit, args=(int,), daemon=True).start()
    return pool


def _follow_driver() -> None:
    """Leaves Ctrl-C to the driver, and ends this worker if the driver is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    driver = multiprocessing.parent_process()
    assert driver

    def exit_with_driver() -> None:
        driver.join()
        os._exit(1)

    threading.Thread(target=exit_with_driver, daemon=True).start()
