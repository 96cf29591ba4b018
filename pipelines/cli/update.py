"""w2v update"""

import argparse
import logging
import time
from dataclasses import dataclass
from typing import Any

from pipelines.cli.evaluate import add_benchmark_flags
from pipelines.cli.flags import absolute, add_inputs, add_settings, chosen_settings
from pipelines.cli.judging import require_readable
from pipelines.cli.request import requested
from pipelines.readers import SourceFile, list_files
from pipelines.workflows.arrivals import ready_files
from pipelines.workflows.claiming import claimed
from pipelines.workflows.request import Request
from pipelines.workflows.steps import rebuilding_damage
from pipelines.workflows.update import update
from w2v_core.config import FIELDS, flag
from w2v_core.errors import ExitedError, UserError, is_storage_failure
from w2v_core.evaluate.benchmarks import KINDS, Benchmark
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.releases import current_output
from w2v_core.store.run_folder import announce, is_run_folder, last_run

log = logging.getLogger(__name__)

POLL_SECONDS = 10.0
_UNFIT = {
    "records": "an update draws its records live, since each has a new vocabulary",
    "init_from": "an update starts from the last release; use it with `w2v run`",
    "freeze": "an update starts from the last release; use it with `w2v run`",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--full", action="store_true", help="train from scratch, then align")
    parser.add_argument(
        "--watch", nargs="?", type=float, const=POLL_SECONDS, metavar="SECONDS",
        help=f"keep updating, and look for changes this often (default: {POLL_SECONDS:g})",
    )  # fmt: skip
    add_settings(parser, FIELDS, also_remembered=KINDS)
    add_benchmark_flags(parser)


def main(args: argparse.Namespace) -> None:
    for name, value in chosen_settings(args).items():
        if name in _UNFIT and value and value != "live":
            raise UserError(f"{flag(name)} does not apply: {_UNFIT[name]}.")
    if args.watch is not None and not args.watch > 0:
        raise UserError(f"--watch must be above 0 seconds, not {args.watch:g}.")
    request = requested(args, records="live", init_from="", **_inherited(args))
    updater = _Updater(request, _benchmarks(args, request.store), args.full)
    if args.watch is None:
        if not is_run_folder(request.store):  # a wrong path should leave no folder behind
            list_files(request.inputs, request.store.url)
        updater.poll()
    else:
        updater.watch(args.watch)


def _benchmarks(args: argparse.Namespace, store: Store) -> list[Benchmark]:
    """Those given, and the remembered ones of the other kinds: a gate stays until it is reset."""
    given = [Benchmark(kind, absolute(url)) for kind, url in args.benchmarks]
    replaced = {*args.reset, *(benchmark.kind for benchmark in given)}
    kept = [Benchmark(*one) for one in last_run(store)["benchmarks"] if one[0] not in replaced]
    for kind, url in kept:
        announce({kind: url}, {})
    require_readable([*kept, *given])
    return [*kept, *given]


def _inherited(args: argparse.Namespace) -> dict[str, Any]:
    """What --init-from decided for an earlier `w2v run`, which has to outlast that setting."""
    store = Store(args.output)
    remembered = last_run(store)["settings"]
    trained = remembered.get("init_from") and Manifest.load(current_output(store), "train")
    if not trained:
        return {}
    if remembered.get("freeze"):
        raise UserError(f"An update would move the vectors that {store.url} froze. Use `w2v run`.")
    unset = {"vector_size", "vectors"} - remembered.keys() - chosen_settings(args).keys()
    return {name: trained.about["settings"][name] for name in unset}


@dataclass
class _Updater:
    request: Request
    benchmarks: list[Benchmark]
    full: bool
    tried: list[SourceFile] | None = None

    def poll(self) -> None:
        """Updates, unless the input is as it was at the last try."""
        store = self.request.store
        with claimed(store):
            files = ready_files(store, self.request.inputs, self.request.settings.settle)
            if files == self.tried:
                return
            self.tried = files
            if not files:
                log.info("update: no file is ready yet")
                return
            request = self.request.of_files(files)
            rebuilding_damage(
                store, request.settings, lambda: update(request, self.benchmarks, self.full)
            )

    def watch(self, seconds: float) -> None:
        """Outlives a bad file or a held release, which the next change may cure."""
        complaint = ""
        while True:
            try:
                self.poll()
                complaint = ""
            except ExitedError as exited:
                if exited.status > 128:  # training was stopped by a signal
                    raise
            except Exception as error:
                if is_storage_failure(error):
                    self.tried = None  # the store may be back by the next try
                elif not isinstance(error, UserError):
                    raise
                if str(error) != complaint:
                    log.error("w2v: error: %s Still watching.", error)
                complaint = str(error)
            time.sleep(seconds)
