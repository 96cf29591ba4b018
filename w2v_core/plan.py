"""What a run folder is to be trained with. It needs no torch, so finished work is found at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.defaults import fit_defaults
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.sampling import sampling_settings
from w2v_core.store.files import Store, checksum, fingerprint
from w2v_core.store.manifest import finished_parts
from w2v_core.vectors.keyed_vectors import KeyedVectors


@dataclass(frozen=True)
class Plan:
    prepared: PreparedCorpus
    settings: Settings  # with its defaults fitted to the corpus
    start: KeyedVectors | None  # the vectors of --init-from

    @classmethod
    def of(cls, prepared: PreparedCorpus, settings: Settings) -> Self:
        prepared.require_prepared_with(settings)
        settings = fit_defaults(settings, prepared.vocabulary.counts)
        if not settings.init_from:
            return cls(prepared, settings, None)
        start = KeyedVectors.load(settings.init_from)
        settings = settings.with_defaults(vector_size=start.vector_size)
        if settings.vector_size != start.vector_size:
            raise UserError(
                f"{settings.init_from} has vectors of size {start.vector_size}, not "
                f"{settings.vector_size}. Use --vector-size {start.vector_size}."
            )
        return cls(prepared, settings, start)

    @cached_property
    def key(self) -> str:
        """Changes with all that the tables depend on. Stored and live records are the same."""
        settings, start = self.settings, self.start
        return fingerprint(
            self.prepared.fingerprint,
            self.prepared.manifest.about["rules"],
            sampling_settings(settings),
            settings.epochs,
            settings.of_stages("train"),
            start and (start.index_to_key, checksum(np.ascontiguousarray(start.vectors).data)),
        )

    def is_trained(self, output: Store) -> bool:
        return bool(finished_parts(output, "train", [self.key]))
