"""Picks the runner that the settings name."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from pipelines.runners.local import LocalRunner
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store


@contextmanager
def open_job(
    store: Store, settings: Settings, beam_flags: Sequence[str], inputs: Sequence[str] = ()
) -> Iterator[Job]:
    """`beam_flags` are the command line's flags that are not ours."""
    if beam_flags or settings.runner != "local":
        raise UserError(f"Unrecognised arguments: {' '.join(beam_flags)}. See --help.")
    with closing(LocalRunner(settings.worker_count, store)) as runner:
        yield Job(store, settings, runner)
