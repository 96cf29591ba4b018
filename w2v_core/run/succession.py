"""How a new release is trained from the one before it, and kept in the same vector space."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from w2v_core.config import Settings, names_of
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.vectors.alignment import rotation, shared_keys
from w2v_core.vectors.keyed_vectors import KeyedVectors

# An update first learns the new text, replaying a little of the old, and in its last epoch replays
# most of the corpus. Spreading the replay evenly leaves the vectors biased towards the new text.
EARLY_REPLAY = 0.05  # the fraction of each old shard in every epoch but the last
FINAL_REPLAY = 0.16  # times the number of epochs: the fraction in the last epoch
# An update starts at this fraction of the learning rate. More would move the old words' vectors
# away from the last release's, and less would learn little from the new text.
ALPHA_SCALE = 0.35
# If any of these settings has changed, the old tables no longer fit, and training starts afresh.
_SHAPING = (*names_of("clean"), "segmenter", "model", "vector_size", "hs")


@contextmanager
def _irreplaceable() -> Iterator[None]:
    """Unlike a stage, a release cannot be built again."""
    try:
        yield
    except DamagedError as error:
        raise UserError(f"{error} Restore it, or leave that release with `w2v rollback`.") from None


@dataclass(frozen=True)
class Succession:
    source: Store
    previous_key: str
    from_scratch: bool
    coverage: np.ndarray | None  # [epoch, shard]: the fraction to train on. None is all of it.

    @classmethod
    def of(cls, source: Store, prepared: PreparedCorpus, settings: Settings, full: bool) -> Self:
        with _irreplaceable():
            if not (manifest := Manifest.load(source, "train")):
                raise DamagedError(f"{source.url}/manifests/train.json is missing.")
        key, before = manifest.parts[0].key, manifest.about["settings"]
        seen = set(manifest.about["sources"])
        is_new = np.array([shard not in seen for shard in prepared.sources])
        reshaped = any(getattr(settings, name) != before[name] for name in _SHAPING)
        reshaped |= bool(settings.negative) != bool(before["negative"])
        if full or reshaped or is_new.all():
            return cls(source, key, True, None)
        if settings.hs:  # new counts make a new Huffman tree, to be learnt from all the text
            return cls(source, key, False, None)
        replay = [EARLY_REPLAY] * (settings.epochs - 1) + [min(FINAL_REPLAY * settings.epochs, 1)]
        return cls(source, key, False, np.where(is_new, 1, np.array(replay)[:, None]))

    @cached_property
    def previous(self) -> Trained:
        """Read on demand, so that only the trainer holds these tables."""
        with _irreplaceable():
            return Trained.load(self.source)

    def adjusted(self, settings: Settings) -> Settings:
        if self.from_scratch:
            return settings
        # Another seed, or every update would replay the same part of the old text.
        seed = int(self.previous_key[:12], 16)
        alpha = max(settings.alpha * ALPHA_SCALE, settings.min_alpha)
        return replace(settings, alpha=alpha, seed=seed)

    def inherited_words(self) -> KeyedVectors | None:
        """The words that came from --init-from alone. No text could train them again."""
        rows = np.flatnonzero(self.previous.vocabulary.counts == 0)
        if self.from_scratch or not len(rows):
            return None
        words = self.previous.vocabulary.table["token"].take(rows).to_pylist()
        return KeyedVectors.from_arrays(words, self.previous.inputs[rows])

    def aligned(self, trained: Trained, settings: Settings) -> Trained:
        """Turns both tables by one orthogonal map, which changes no score or similarity."""
        exported = settings.vectors if self.previous.settings["negative"] else "input"
        view = Settings(vectors="sum" if exported == "concat" else exported)
        new, old = trained.keyed_vectors(view), self.previous.keyed_vectors(view)
        if new.vector_size != old.vector_size or not shared_keys(new, old):
            return trained  # the gate holds such a release back, unless told otherwise
        turn = rotation(new, old)
        return replace(trained, inputs=trained.inputs @ turn, outputs=trained.outputs @ turn)
