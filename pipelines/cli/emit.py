"""w2v emit"""

import argparse

from pipelines.cli.flags import add_settings, chosen_settings
from pipelines.runners.choose import open_job
from pipelines.workflows.claiming import changing
from pipelines.workflows.steps import emit_records
from w2v_core.config import names_of
from w2v_core.records.room import records_if_they_fit
from w2v_core.store.files import Store
from w2v_core.store.run_folder import announced_settings, remember


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    parser.set_defaults(beam_flags=[])
    add_settings(parser, {*names_of("emit"), "hs", "workers", "runner"} - {"records"})


def main(args: argparse.Namespace) -> None:
    store = Store(args.folder)
    with changing(store), records_if_they_fit(store, required=True):
        settings = announced_settings(store, chosen_settings(args))
        with open_job(store, settings, args.beam_flags) as job:
            remember(store, settings)
            emit_records(job)
