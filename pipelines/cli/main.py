"""Finds the subcommand, and imports only that."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module

from w2v_core.errors import require_whole
from w2v_core.run.console import run_program

# name: (module, summary). A module has `configure(parser)` and `main(args)`.
COMMANDS = {
    "run": ("run", "prepare, emit, train and export; run again, it does only what is left"),
    "prepare": ("prepare", "raw input to a vocabulary and id shards"),
    "emit": ("emit", "id shards to record shards"),
    "train": ("train", "records to a model; also runs under torchrun"),
    "export": ("export", "write the model folder, or a vector file"),
    "inspect": ("inspect", "print the vocabulary, sentences, records or dropped text"),
    "similar": ("similar", "nearest neighbours and analogies"),
    "tokenize": ("tokenize", "cut new text as the corpus of a model was cut"),
    "update": ("update", "take in new and changed files, and publish a release"),
    "rollback": ("rollback", "return to the release before the current one"),
    "eval": ("evaluate", "score vectors on benchmarks"),
    "report": ("report", "write an offline HTML report, and files for TensorBoard's projector"),
    "sweep": ("sweep", "train a grid of settings on one prepared corpus, and rank them"),
    "experiments": ("experiments", "print the log of every model trained in a folder"),
}


def parse(argv: list[str]) -> argparse.Namespace:
    """The arguments, with the subcommand's function as `main`."""
    parser = argparse.ArgumentParser(prog="w2v", description="Word2Vec, from raw text to vectors.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, (_, summary) in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        return parser.parse_args(argv)  # prints help or the mistake, and exits
    module, parser = import_module(f"pipelines.cli.{COMMANDS[argv[0]][0]}"), parsers[argv[0]]
    module.configure(parser)
    args, unknown = parser.parse_known_intermixed_args(list(map(require_whole, argv[1:])))
    if unknown and not hasattr(args, "beam_flags"):
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.main, args.beam_flags = partial(_run_command, module.main), unknown
    return args


def _run_command(command: Callable[[argparse.Namespace], None], args: argparse.Namespace) -> None:
    command(args)
    if "config" in args:  # only the commands that build a folder take one
        from pipelines.workflows.claiming import note_files

        given = vars(args)
        note_files(given.get("output") or args.folder, given)


def main() -> None:
    def command() -> None:
        args = parse(sys.argv[1:])
        args.main(args)

    run_program(command)
