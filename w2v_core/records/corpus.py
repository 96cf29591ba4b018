"""A corpus that is ready to train on: word counts, and id shards that load on demand."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2v_core.config import Settings, flag
from w2v_core.errors import UserError
from w2v_core.records.index import Index, load_index
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.run_folder import require_run_folder
from w2v_core.text.phrasebook import Phrasebook
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import Sentences


@dataclass(frozen=True)
class Corpus:
    counts: np.ndarray
    shard_tokens: Sequence[int] | np.ndarray
    load_shard: Callable[[int], Sentences]
    present: np.ndarray | None = None  # counts in these shards, if `counts` covers other text too
    vocabulary: Vocabulary | None = None  # if the words are known


class _Shards(Sequence[StoredFile]):
    """The id shards' files, each made only when it is asked for."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def __len__(self) -> int:
        return len(self._index.table)

    def __getitem__(self, shard: Any) -> Any:
        return self._index.file(shard, self._index.table["name"][shard].as_py())


class PreparedCorpus:
    """What `w2v prepare` committed to a run folder."""

    def __init__(self, store: Store) -> None:
        require_run_folder(store)
        index = load_index(store, "ids")
        if index is None:
            raise UserError(f"{store.url} has no corpus yet. Run `w2v prepare INPUT -o DIR` first.")
        self.store, self._index, self._opened_in = store, index, os.getpid()
        self.shards: Sequence[StoredFile] = _Shards(index)
        self.fingerprint: str = index.about["fingerprint"]  # of the vocabulary and all shards
        self.vocabulary_file = StoredFile(**index.about["vocabulary"])
        rules = index.about["rules"]
        self.rules_file = StoredFile(**rules) if rules else None

    @property
    def sources(self) -> list[str]:
        """The checksum of each shard's tokens, which stays the same when the vocabulary changes."""
        sources: list[str] = self._index.table["source"].to_pylist()
        return sources

    def own_store(self) -> Store:
        """The store, opened again in a forked process: its parent's connections fail there."""
        return self.store if self._opened_in == os.getpid() else Store(self.store.url)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return load_vocabulary(self.store, self.vocabulary_file)

    @cached_property
    def rules(self) -> TextRules | None:
        """None where tokens were taken as they came."""
        if not self.rules_file:
            return None
        rules = load_rules(self.store, self.rules_file)
        if file := phrasebook_file(self._index.about):
            book = load_phrasebook(self.store, file).within(set(self.vocabulary.words))
            return replace(rules, phrasebook=book)
        return rules

    def load_shard(self, index: int) -> Sentences:
        return load_ids(self.own_store(), self.shards[index], len(self.vocabulary))

    def corpus(self) -> Corpus:
        tokens = self._index.table["tokens"].to_numpy()
        return Corpus(self.vocabulary.counts, tokens, self.load_shard, vocabulary=self.vocabulary)

    def require_prepared_with(self, settings: Settings) -> None:
        prepared_with = self._index.about["settings"]
        for name, wanted in settings.stored(prepared_with).items():
            if (used := prepared_with[name]) != wanted:
                raise UserError(
                    f"{self.store.url} was prepared with {flag(name)} {used!r}, not {wanted!r}. "
                    "Run `w2v prepare` or `w2v run` with the setting that you want."
                )


def load_vocabulary(store: Store, file: StoredFile) -> Vocabulary:
    return Vocabulary.from_bytes(store.read(file))


def load_ids(store: Store, file: StoredFile, vocabulary_size: int) -> Sentences:
    shard = Sentences.from_bytes(store.read(file))
    shard.check(vocabulary_size, f"{store.url}/{file.name}")
    return shard


def phrasebook_file(about: Mapping[str, Any]) -> StoredFile | None:
    return StoredFile(**about["phrasebook"]) if "phrasebook" in about else None


def load_phrasebook(store: Store, file: StoredFile | None) -> Phrasebook:
    return Phrasebook.from_json(json.loads(store.read(file))) if file else Phrasebook()


def load_rules(store: Store, file: StoredFile) -> TextRules:
    return TextRules.from_json(json.loads(store.read(file)))
