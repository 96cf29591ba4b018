"""Replaces tokens with their ids in the vocabulary, dropping the words that are not in it."""

from dataclasses import asdict
from functools import lru_cache, partial

import numpy as np

from pipelines.stages.stage import Job, checksums
from pipelines.stages.table import CORPUS_SETTINGS
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.text.shards import TokenShard


def encode(
    job: Job, shards: list[StoredFile], vocabulary: StoredFile, rules: StoredFile | None
) -> Manifest:
    tasks = [(fingerprint(shard.checksum, vocabulary.checksum), shard) for shard in shards]
    about = {
        "settings": job.settings.stored(CORPUS_SETTINGS),
        "vocabulary": asdict(vocabulary),
        "sources": checksums(shards),
        "rules": rules and asdict(rules),
    }
    return job.map("ids", partial(_encode_shard, vocabulary), tasks, about)


def _encode_shard(vocabulary: StoredFile, writer: PartWriter, file: StoredFile) -> None:
    shard, id_of = (
        TokenShard.from_bytes(writer.store.read(file)),
        _ids(writer.store.url, vocabulary),
    )
    new_ids = np.array([id_of.get(word, -1) for word in shard.words.to_pylist()], np.int32)
    encoded = shard.sentences.renumber(new_ids)
    writer.write("arrow", encoded.to_bytes())
    read, kept = len(shard.sentences.ids), len(encoded.ids)
    writer.count({"tokens read": read, "tokens kept": kept, "dropped: rare word": read - kept})
    alone = np.count_nonzero(np.diff(encoded.offsets) == 1)
    writer.count({"sentences kept": len(encoded), "one-word sentences": int(alone)})


@lru_cache(maxsize=1)
def _ids(folder: str, vocabulary: StoredFile) -> dict[str, int]:
    words = Vocabulary.from_bytes(Store(folder).read(vocabulary)).words
    return {word: rank for rank, word in enumerate(words)}
