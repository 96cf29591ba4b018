"""Takes in new and changed input, once or whenever there is some, and publishes a release."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from pipelines.readers import SourceFile, list_files
from pipelines.workflows.arrivals import ready_files
from pipelines.workflows.claiming import claimed
from pipelines.workflows.evaluation import require_readable
from pipelines.workflows.options import absolute
from pipelines.workflows.release import make_release
from pipelines.workflows.repair import rebuilding_damage
from pipelines.workflows.request import Request
from pipelines.workflows.source import Source
from w2v_core.config import flag
from w2v_core.errors import UserError, is_storage_failure
from w2v_core.evaluate.benchmarks import Benchmark
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.releases import current_output
from w2v_core.store.run_folder import announce, is_run_folder, last_run

log = logging.getLogger(__name__)

_REFUSED = {
    "records": "an update draws its records live, since each has a new vocabulary",
    "init_from": "an update starts from the last release; use it with `w2v run`",
    "freeze": "an update starts from the last release; use it with `w2v run`",
}


@dataclass
class Updater:
    request: Request
    benchmarks: list[Benchmark]
    full: bool
    _tried: Sequence[SourceFile] | None = None  # the input at the last try

    @classmethod
    def of(
        cls,
        source: Source,
        store: Store,
        chosen: Mapping[str, Any],
        beam_flags: Sequence[str],
        *,
        benchmarks: Sequence[Benchmark],
        reset: Collection[str],
        full: bool,
    ) -> Self:
        """`reset` names the kinds of benchmark that the folder is to forget."""
        for name, value in chosen.items():
            if name in _REFUSED and value and value != "live":
                raise UserError(f"{flag(name)} does not apply: {_REFUSED[name]}.")
        forced = {"records": "live", "init_from": "", **_inherited(store, chosen)}
        request = Request.of(source, store, {**chosen, **forced}, beam_flags)
        return cls(request, _with_remembered(store, benchmarks, reset), full)

    def update(self) -> None:
        request = self.request
        if not (request.reads_data or is_run_folder(request.store)):
            list_files(request.inputs, request.store.url)  # a wrong path should leave no folder
        self._poll()

    def watch(self, seconds: float) -> NoReturn:
        """Outlives a bad file or a held release, which the next change may cure."""
        complaint = ""
        while True:
            try:
                self._poll()
                complaint = ""
            except Exception as error:
                if is_storage_failure(error):
                    self._tried = None  # the store may be back by the next try
                elif not isinstance(error, UserError):
                    raise
                if str(error) != complaint:
                    log.error("w2v: error: %s Still watching.", error)
                complaint = str(error)
            time.sleep(seconds)

    def _poll(self) -> None:
        """Updates, unless the input is as it was at the last try."""
        request, store = self.request, self.request.store
        with claimed(store):
            if request.reads_data:
                files = request.store_data(keep_cuts=True)
            else:
                files = ready_files(store, request.inputs, request.settings.settle)
            if files == self._tried:
                return
            self._tried = files
            if not files:
                log.info("update: no file is ready yet")
                return
            request = request.of_files(files)
            rebuilding_damage(
                store, request.settings, lambda: make_release(request, self.benchmarks, self.full)
            )


def _with_remembered(
    store: Store, benchmarks: Sequence[Benchmark], reset: Collection[str]
) -> list[Benchmark]:
    """Those given, and the remembered ones of the other kinds: a gate stays until it is reset."""
    given = [Benchmark(kind, absolute(url)) for kind, url in benchmarks]
    replaced = {*reset, *(benchmark.kind for benchmark in given)}
    kept = [Benchmark(*one) for one in last_run(store)["benchmarks"] if one[0] not in replaced]
    for kind, url in kept:
        announce({kind: url}, {})
    require_readable([*kept, *given])
    return [*kept, *given]


def _inherited(store: Store, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that an earlier `w2v run` took from the vectors of --init-from.

    An update drops --init-from, and would otherwise fall back to another size and table.
    """
    remembered = last_run(store)["settings"]
    trained = remembered.get("init_from") and Manifest.load(current_output(store), "train")
    if not trained:
        return {}
    if remembered.get("freeze"):
        raise UserError(f"An update would move the vectors that {store.url} froze. Use `w2v run`.")
    unset = {"vector_size", "vectors"} - remembered.keys() - chosen.keys()
    return {name: trained.about["settings"][name] for name in unset}
