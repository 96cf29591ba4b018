"""The folder, settings and inputs that a command line asks for."""

import argparse
import logging
from typing import Any

from pipelines.cli.flags import absolute, chosen_settings
from pipelines.runners.choose import check_flags
from pipelines.workflows.recall import Recall
from pipelines.workflows.request import Request
from w2v_core.config import Settings, as_flags
from w2v_core.errors import UserError, require_whole
from w2v_core.store.files import Store
from w2v_core.store.run_folder import announce, last_run

log = logging.getLogger(__name__)


def requested(args: argparse.Namespace, **forced: Any) -> Request:
    store, chosen = Store(args.output), chosen_settings(args) | forced
    inputs = list(map(absolute, args.inputs)) or list(map(require_whole, last_run(store)["inputs"]))
    if not inputs:
        raise UserError("No input was given. Name a file, folder, glob or URL to read.")
    recall = Recall(store, inputs, chosen)
    remembered = recall.settings()
    announce(remembered, chosen, [] if args.inputs else inputs)
    if left := recall.left_behind():
        log.info("These inputs are read without %s, which was given for others.", as_flags(left))
    settings = Settings.of(chosen, remembered)
    check_flags(settings, args.beam_flags)
    return Request(store, settings, inputs, args.beam_flags, chosen)
