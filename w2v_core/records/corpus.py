"""A corpus that is ready to train on: word counts, and id shards that load on demand."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from w2v_core.config import Settings, flag
from w2v_core.errors import UserError
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest
from w2v_core.store.run_folder import require_run_folder
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import Sentences


@dataclass(frozen=True)
class Corpus:
    counts: np.ndarray
    shard_tokens: Sequence[int]
    load_shard: Callable[[int], Sentences]
    present: np.ndarray | None = None  # counts in these shards, if `counts` covers other text too


class PreparedCorpus:
    """What `w2v prepare` committed to a run folder."""

    def __init__(self, store: Store) -> None:
        require_run_folder(store)
        manifest = Manifest.load(store, "ids")
        if manifest is None:
            raise UserError(f"{store.url} has no corpus yet. Run `w2v prepare INPUT -o DIR` first.")
        self.store, self.manifest = store, manifest
        self.shards = manifest.files()
        self.sources: list[str] = manifest.about["sources"]  # outlive a change of vocabulary
        self.vocabulary_file = StoredFile(**manifest.about["vocabulary"])
        self.fingerprint = corpus_fingerprint(
            self.vocabulary_file.checksum, (f.checksum for f in self.shards)
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.from_bytes(self.store.read(self.vocabulary_file))

    @cached_property
    def rules(self) -> TextRules | None:
        """None where tokens were taken as they came."""
        file = self.manifest.about["rules"]
        return load_rules(self.store, StoredFile(**file)) if file else None

    def load_shard(self, index: int) -> Sentences:
        return load_ids(self.store, self.shards[index], len(self.vocabulary))

    def corpus(self) -> Corpus:
        tokens = [part.counters["tokens kept"] for part in self.manifest.parts]
        return Corpus(self.vocabulary.counts, tokens, self.load_shard)

    def require_prepared_with(self, settings: Settings) -> None:
        prepared_with = self.manifest.about["settings"]
        for name, wanted in settings.stored(prepared_with).items():
            if (used := prepared_with[name]) != wanted:
                raise UserError(
                    f"{self.store.url} was prepared with {flag(name)} {used!r}, not {wanted!r}. "
                    "Run `w2v prepare` or `w2v run` with the setting that you want."
                )


def corpus_fingerprint(vocabulary: str, shards: Iterable[str]) -> str:
    """Takes the checksums of those files."""
    return fingerprint([vocabulary, *shards])


def load_ids(store: Store, file: StoredFile, vocabulary_size: int) -> Sentences:
    shard = Sentences.from_bytes(store.read(file))
    shard.check(vocabulary_size, f"{store.url}/{file.name}")
    return shard


def load_rules(store: Store, file: StoredFile) -> TextRules:
    return TextRules.from_json(json.loads(store.read(file)))
