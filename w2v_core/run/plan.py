"""What a run folder is to be trained with. It loads no trainer, so checking it is quick."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError, require_whole
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.sampling import sampling_settings
from w2v_core.run.succession import Succession
from w2v_core.store.files import Store, checksum, fingerprint
from w2v_core.store.manifest import finished_parts
from w2v_core.vectors.keyed_vectors import KeyedVectors


@dataclass(frozen=True)
class Plan:
    prepared: PreparedCorpus
    chosen: Settings
    settings: Settings  # `chosen`, with its defaults fitted to the corpus
    start: KeyedVectors | None  # the vectors of --init-from
    succession: Succession | None = None

    @classmethod
    def of(cls, prepared: PreparedCorpus, chosen: Settings) -> Self:
        prepared.require_prepared_with(chosen)
        settings = fit_defaults(chosen, prepared.vocabulary.counts)
        settings = settings.exporting(raw_text=prepared.rules_file is not None)
        if not settings.init_from:
            return cls(prepared, chosen, settings, None)
        start = KeyedVectors.load(require_whole(settings.init_from))
        settings = settings.with_defaults(vector_size=start.vector_size)
        if settings.vector_size != start.vector_size:
            raise UserError(
                f"{settings.init_from} has vectors of size {start.vector_size}, not "
                f"{settings.vector_size}. Use --vector-size {start.vector_size}."
            )
        return cls(prepared, chosen, settings, start)

    def succeeding(self, release: Store, full: bool) -> Self:
        """This plan, as the update that follows `release`."""
        succession = Succession.of(release, self.prepared, self.settings, full)
        return replace(self, settings=succession.adjusted(self.settings), succession=succession)

    def to_json(self) -> dict[str, Any]:
        """Enough for the trainer's process to make the same plan."""
        succession = self.succession
        return {
            "corpus": self.prepared.store.url,
            "chosen": {name: getattr(self.chosen, name) for name in self.chosen.given},
            "succeeds": succession and (succession.source.url, succession.from_scratch),
        }

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        plan = cls.of(PreparedCorpus(Store(body["corpus"])), Settings.of(body["chosen"]))
        if not body["succeeds"]:
            return plan
        release, full = body["succeeds"]
        plan = plan.succeeding(Store(release), full)
        if plan.succession:
            _ = plan.succession.previous  # so that damage shows before training, not after
        return plan

    @cached_property
    def key(self) -> str:
        """Changes with all that the tables depend on. Stored and live records are the same."""
        settings, start, rules = self.settings, self.start, self.prepared.rules_file
        return fingerprint(
            self.prepared.fingerprint,
            rules and rules.to_json(),
            sampling_settings(settings),
            settings.epochs,
            settings.of_stages("train"),
            start and (start.index_to_key, checksum(np.ascontiguousarray(start.vectors).data)),
            self.succession and (self.succession.previous_key, self.succession.from_scratch),
        )

    def is_trained(self, output: Store) -> bool:
        return bool(finished_parts(output, "train", [self.key]))
