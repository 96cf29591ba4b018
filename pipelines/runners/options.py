"""Beam's options, checked: Beam itself drops a flag that it does not know, with only a warning."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from apache_beam.options import pipeline_options as beam_options
from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.runners.unknown_flags import looks_like_ours, unknown_flag
from w2v_core.errors import UserError
from w2v_core.store.files import Store

SEE_BEAM = "See --help for w2v's flags, and Beam's manual for its options."

_ON_EVERY_RUNNER = (
    beam_options.StandardOptions,
    beam_options.TypeOptions,
    beam_options.DebugOptions,
    beam_options.ProfilingOptions,
    beam_options.SetupOptions,
)
_NOT_A_BATCH_JOB = {
    "--streaming",
    "--update",
    "--no_wait_until_finish",
    "--template_location",
    "--output_executable_path",
}


class _Parser(beam_options._BeamArgumentParser):
    def __init__(self, groups: Iterable[type[PipelineOptions]]) -> None:
        super().__init__(allow_abbrev=False, add_help=False, conflict_handler="resolve")
        for group in groups:
            group._add_argparse_args(self)

    @property
    def flags(self) -> set[str]:
        return set(self._option_string_actions)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. {SEE_BEAM}")


class MountOptions(PipelineOptions):
    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--shared_mount", action="append", help="a folder that every worker has, at this path"
        )


def flags_of(*groups: type[PipelineOptions]) -> set[str]:
    return _Parser(groups).flags


def flag_names(arguments: Sequence[str]) -> list[str]:
    return [argument.partition("=")[0] for argument in arguments if argument.startswith("--")]


def parse_options(
    arguments: Sequence[str], runner: str, runner_flags: set[str]
) -> tuple[PipelineOptions, list[str]]:
    """The options, and the names of any that the Python SDK does not know but a runner may."""
    parser = _Parser(PipelineOptions.__subclasses__())
    usable = runner_flags | flags_of(*_ON_EVERY_RUNNER, MountOptions)
    names = flag_names(arguments)
    for name in names:
        if name in _NOT_A_BATCH_JOB:
            raise UserError(f"{name} cannot work: w2v waits for a batch job's end. Leave it out.")
        if name in parser.flags - usable:
            raise UserError(f"{name} has no effect with --runner {runner}. Leave it out.")
        if name not in usable and looks_like_ours(name):
            raise unknown_flag(name, SEE_BEAM, usable)
    _, rest = parser.parse_known_args(arguments)
    for before, argument in zip(["", *rest], rest, strict=False):
        is_value = before.startswith("--") and "=" not in before
        if not (argument.startswith("--") or is_value):
            raise unknown_flag(argument, SEE_BEAM)
    options = PipelineOptions(list(arguments))
    # It would run `pip freeze` for every stage.
    options.view_as(beam_options.DebugOptions).add_experiment(
        "disable_logging_submission_environment"
    )
    return options, [name for name in names if name not in usable]


def require_reachable(urls: Iterable[str], options: PipelineOptions) -> None:
    """Refuses a path on this machine's disk, for workers that are on other machines."""
    mounts = [Path(mount).absolute() for mount in options.view_as(MountOptions).shared_mount or ()]
    for url in urls:
        place = Store(url.rpartition("::")[2])  # the end of a chain, such as zip://a::file://b
        if place.is_local and not any(map(Path(place.root).is_relative_to, mounts)):
            raise UserError(
                f"{url} is on this machine, where the cluster's workers cannot reach it. Use a "
                "gs:// or s3:// URL, or name a folder that they all mount with --shared_mount."
            )
