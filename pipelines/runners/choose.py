"""Picks the runner that the settings name."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager

from pipelines.runners.local import LocalRunner
from pipelines.runners.unknown_flags import unknown_flag
from pipelines.stages.stored.job import Job, Runner
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store


@contextmanager
def open_job(
    store: Store, settings: Settings, beam_flags: Sequence[str], inputs: Sequence[str] = ()
) -> Iterator[Job]:
    """`beam_flags` are the command line's flags that are not ours."""
    with _open_runner(store, settings, beam_flags, inputs) as runner:
        yield Job(store, settings, runner)


def check_flags(settings: Settings, beam_flags: Sequence[str]) -> None:
    """The part of the check that needs no Beam, so that it can come before anything is written."""
    if beam_flags and settings.runner == "local":
        raise unknown_flag(beam_flags[0], "Beam's options need --runner flink or dataflow.")


def _open_runner(
    store: Store, settings: Settings, beam_flags: Sequence[str], inputs: Sequence[str]
) -> AbstractContextManager[Runner]:
    check_flags(settings, beam_flags)
    if settings.runner == "local":
        return closing(LocalRunner(settings.worker_count, store))
    if settings.workers:
        raise UserError(
            "--workers counts cores of this machine, so it does not go with --runner "
            f"{settings.runner}. Size a job with --parallelism on Flink or --max_num_workers on "
            "Dataflow, and give --workers to `w2v train`."
        )
    # Imported here because they load Beam, which a local run with nothing to do never needs.
    if settings.runner == "flink":
        from pipelines.runners.flink import open_flink

        return open_flink(beam_flags, store, inputs)
    from pipelines.runners.dataflow import open_dataflow

    return open_dataflow(beam_flags, store, inputs)
