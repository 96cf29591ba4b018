"""Runs stages with Beam's direct runner, on all cores of this machine.

Beam's own multi-process mode listens on every interface with no authentication, and hangs when a
worker dies. So Beam runs in memory, and hands each element to a pool of processes over pipes.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from tqdm import tqdm

from pipelines.runners.pool import start_pool
from pipelines.runners.steps import StepCall, call_with_spill, keyed_tasks
from pipelines.stages.stored.flow import Flow, Run
from pipelines.stages.stored.job import ListTasks, Outcome
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.manifest import Part


class LocalRunner:
    def __init__(self, workers: int, store: Store) -> None:
        self.slots = workers
        # Beside the output if possible: the temporary folder is often small, or held in memory.
        self._scratch = Path(store.path(".shuffle")) if store.is_local else None
        self._pool: ProcessPoolExecutor | None = None

    def build(self, run: Run, flows: Sequence[Flow], tasks: ListTasks) -> Outcome:
        """Builds the first stage alone: a job costs nothing here, and each is committed at once."""
        pool = self._pool = self._pool or start_pool(self.slots)
        flow, listed, parts = flows[0], tasks(), list[Part]()

        def submit(call: StepCall, elements: Iterable[Any]) -> dict[int, Future[Any]]:
            return {each[0]: pool.submit(call_with_spill, call, scratch, each) for each in elements}

        def call_all(call: StepCall, elements: list[Any]) -> list[Any]:
            started = submit(call, elements) if call.follows_shuffle else first_step.result()
            futures = [started.pop(partition) for partition, _ in elements]
            messages = []
            bar = tqdm(total=len(futures), desc=flow.name, unit="part", leave=False, disable=None)
            with bar:
                for future in as_completed(futures):
                    sent, built = future.result()  # stops at the first failure
                    messages += sent
                    parts.extend(built)
                    bar.update()
            return messages

        with self._scratch_folder() as scratch, ThreadPoolExecutor(1) as thread:
            # The first step's elements are known already, so the workers start on them while Beam
            # loads and builds its graph. Submitting blocks until they are up, hence the thread.
            first_call = StepCall(run, flow.steps[0], follows_shuffle=False)
            first_step = thread.submit(submit, first_call, keyed_tasks(listed[0]))
            from pipelines.runners.direct import run_direct

            try:
                run_direct(run, flow, listed, call_all)
            except BrokenProcessPool:
                raise UserError(
                    f"A worker died in the {flow.name} stage, perhaps for lack of memory. "
                    "Run the same command again to go on, with fewer --workers if it recurs."
                ) from None
            return Outcome(parts, sum(file.stat().st_size for file in Path(scratch).iterdir()))

    def close(self) -> None:
        """Ends the workers, which frees their memory for training."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None

    @contextmanager
    def _scratch_folder(self) -> Iterator[str]:
        folder = self._scratch or Path(mkdtemp(prefix="w2v-shuffle-"))
        shutil.rmtree(folder, ignore_errors=True)  # what a killed run left
        folder.mkdir(mode=0o700, parents=True)
        try:
            yield str(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
