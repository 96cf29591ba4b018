"""What a command is asked to read, with which settings, and into which folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pipelines.readers import SourceFile
from pipelines.runners.choose import open_job
from pipelines.stages.stored.job import Job
from pipelines.workflows.recall import Recall, remember_files, shared_by
from w2v_core.config import Settings
from w2v_core.store.files import Store
from w2v_core.store.run_folder import remember


@dataclass(frozen=True)
class Request:
    store: Store
    settings: Settings
    inputs: list[str]
    beam_flags: list[str]
    chosen: Mapping[str, Any] = field(default_factory=dict)  # by this command, not remembered
    files: Sequence[SourceFile] = ()

    def of_files(self, files: Sequence[SourceFile]) -> Self:
        """The settings are complete only once it is known which files the inputs hold."""
        recall = Recall(self.store, self.inputs, self.chosen)
        files = recall.applied(files)
        settings = Settings.of(self.chosen, recall.settings() | shared_by(files))
        return replace(self, settings=settings, files=files)

    @contextmanager
    def job(self, **others: Any) -> Iterator[Job]:
        """Once the runner has accepted the request, the folder remembers it, and `others`."""
        with open_job(self.store, self.settings, self.beam_flags, self.inputs) as job:
            self.remember(**others)
            yield job

    def remember(self, **others: Any) -> None:
        reading = Recall(self.store, self.inputs, self.chosen).by_input(self.settings)
        remember(self.store, self.settings, inputs=self.inputs, reading=reading, **others)
        remember_files(self.store, self.files)
