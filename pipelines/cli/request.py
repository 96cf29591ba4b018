"""The folder, settings and inputs that a command line asks for."""

import argparse
from typing import Any

from pipelines.cli.flags import absolute, chosen_settings
from pipelines.runners.choose import check_flags
from pipelines.workflow import Request
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.run_folder import last_run, settings_for


def requested(args: argparse.Namespace, **forced: Any) -> Request:
    store = Store(args.output)
    inputs = list(map(absolute, args.inputs)) or last_run(store)["inputs"]
    if not inputs:
        raise UserError("No input was given. Name a file, folder, glob or URL to read.")
    settings = settings_for(store, chosen_settings(args) | forced)
    check_flags(settings, args.beam_flags)
    return Request(store, settings, inputs, args.beam_flags)
