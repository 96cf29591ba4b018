"""The worker processes of the local runner."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor


def start_pool(workers: int) -> ProcessPoolExecutor:
    # A fork of the driver would inherit its threads' locks; a fork server has none.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pipelines.stages.stored.prepare", "numba"])
    pool = ProcessPoolExecutor(workers, context, initializer=_follow_driver)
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
