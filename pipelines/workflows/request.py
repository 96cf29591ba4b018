"""What a workflow is asked to read, with which settings, and into which folder."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from pipelines.readers import SourceFile, list_files
from pipelines.runners.choose import check_flags, open_job
from pipelines.stages.stored.job import Job
from pipelines.workflows.options import absolute
from pipelines.workflows.remembered import RememberedSettings, remember_files, shared_by
from pipelines.workflows.source import Source
from pipelines.workflows.stored_data import data_files, data_url, has_data, names_data, write_data
from w2v_core.config import Settings, as_flags
from w2v_core.errors import UserError, require_whole
from w2v_core.store.files import Store
from w2v_core.store.releases import Pointer
from w2v_core.store.run_folder import announce, last_run, remember
from w2v_core.system.urls import public

if TYPE_CHECKING:
    import pyarrow as pa

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    store: Store
    settings: Settings
    inputs: list[str]
    beam_flags: list[str]
    chosen: Mapping[str, Any] = field(default_factory=dict)  # by this command, not remembered
    files: Sequence[SourceFile] = ()
    data: "pa.Table | None" = None

    @classmethod
    def of(
        cls, source: Source, store: Store, chosen: Mapping[str, Any], beam_flags: Sequence[str]
    ) -> Self:
        """Fills in what the folder remembers, and says so in the log. It writes nothing."""
        given = list(map(absolute, source.urls)) if source.data is None else [data_url(store)]
        last = last_run(store)
        inputs = given or last["inputs"]
        if not given and names_data(inputs) and has_data(store):
            if inputs != [public(data_url(store))]:  # the folder has moved, and its data with it
                chosen = {**last["reading"].get(inputs[0], {}), **chosen}
            inputs = [data_url(store)]
        inputs = list(map(require_whole, inputs))
        if not inputs:
            own = f" To train on the corpus that it has, use `w2v train {store.url}`."
            raise UserError(
                "No input was given. Name a file, folder, glob or URL to read."
                + (own if store.fs.exists(store.path("manifests/ids.json")) else "")
            )
        remembered = RememberedSettings(store, inputs, chosen)
        announce(remembered.for_corpus(), chosen, [] if given else inputs)
        if left := as_flags(remembered.left_behind()):
            log.info("These inputs are read without %s, which was given for others.", left)
        settings = Settings.of(chosen, remembered.for_corpus())
        check_flags(settings, beam_flags)
        return cls(store, settings, inputs, list(beam_flags), chosen, data=source.data)

    @property
    def reads_data(self) -> bool:
        """Whether the corpus came from a Python program's memory, now or in an earlier call."""
        return self.inputs == [data_url(self.store)]

    def with_listed_inputs(self) -> Self:
        """Call it before locking the folder, so that a wrong path leaves no folder behind."""
        return self if self.reads_data else self.of_files(list_files(self.inputs, self.store.url))

    def with_stored_data(self, scratch: Store | None = None) -> Self:
        """Call it with the folder locked. A request for files comes back as it is."""
        if not self.reads_data:
            return self
        is_updated = bool(Pointer.load(self.store).current)
        return self.of_files(self.store_data(scratch, keep_cuts=is_updated))

    def store_data(self, scratch: Store | None = None, *, keep_cuts: bool) -> list[SourceFile]:
        """The files that hold the data. New data is written to the folder, or to `scratch`."""
        if self.data is None:
            return data_files(self.store)
        write_data(scratch or self.store, self.data, keep_cuts=keep_cuts)
        return data_files(scratch or self.store)

    def of_files(self, files: Sequence[SourceFile]) -> Self:
        """The settings are complete only once it is known which files the inputs hold."""
        remembered = RememberedSettings(self.store, self.inputs, self.chosen)
        files = remembered.applied(files)
        settings = Settings.of(self.chosen, remembered.for_corpus() | shared_by(files))
        return replace(self, settings=settings, files=files)

    @contextmanager
    def job(self, **others: Any) -> Iterator[Job]:
        """Once the runner has accepted the request, the folder remembers it, and `others`."""
        with open_job(self.store, self.settings, self.beam_flags, self.inputs) as job:
            self.remember(**others)
            yield job

    def remember(self, **others: Any) -> None:
        reading = RememberedSettings(self.store, self.inputs, self.chosen).by_input(self.settings)
        remember(self.store, self.settings, inputs=self.inputs, reading=reading, **others)
        remember_files(self.store, self.files)
