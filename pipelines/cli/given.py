"""The files that a command line names and no setting remembers, such as benchmarks."""

import argparse

from pipelines.cli.flags import absolute
from w2v_core.store.files import Store


def note_files(args: argparse.Namespace) -> None:
    """Tells the folder of them, so that no export is written over one."""
    given = vars(args)
    urls = [args.config, *(benchmark.url for benchmark in given.get("benchmarks", ()))]
    if given.get("trial"):  # which leaves the folder's inputs as they were
        urls += given.get("inputs", ())
    if any(urls):
        from pipelines.workflows.targets import note_given  # loads the vector formats

        note_given(Store(given.get("output") or args.folder), map(absolute, filter(None, urls)))
