"""The ids stage: an id shard for each token shard. Its manifest is all that training needs."""

from collections.abc import Sequence
from functools import lru_cache, partial

from pipelines.stages.encode import Encoder, encode
from pipelines.stages.stored.flow import Flow, Plan, Run, map_flow, map_plan
from pipelines.stages.table import CORPUS_SETTINGS
from w2v_core.config import Settings
from w2v_core.records.corpus import load_phrasebook, load_vocabulary, phrasebook_file
from w2v_core.records.vocabulary import require_trainable
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import About, PartWriter
from w2v_core.text.shards import TokenShard


def encode_flow(rules: StoredFile | None) -> Flow:
    """`rules` are those of the segment stage, if there is one."""
    return map_flow("ids", partial(_plan, rules), _encode_shard)


def about_corpus(
    settings: Settings,
    vocabulary: StoredFile,
    sources: Sequence[StoredFile],
    rules: StoredFile | None,
) -> About:
    return {
        "settings": settings.stored(CORPUS_SETTINGS),
        "vocabulary": vocabulary.to_json(),
        "sources": [file.checksum for file in sources],
        "rules": rules.to_json() if rules else None,
    }


def _plan(rules: StoredFile | None, run: Run) -> Plan:
    counted, ranked = run.manifest("count"), run.manifest("vocab")
    require_trainable(
        ranked.counters["words kept"], counted.counters["distinct words"], run.settings
    )
    shards, (vocabulary,) = [StoredFile(**file) for file in counted.about["tokens"]], ranked.files()
    had_text = any(shard.name.startswith("segment/") for shard in shards)
    about = about_corpus(run.settings, vocabulary, shards, rules if had_text else None)
    shared = [vocabulary.checksum]
    if book := phrasebook_file(counted.about):
        about["phrasebook"] = book.to_json()
        shared.append(book.checksum)
    keys = run.keys("ids", ((shard.checksum, *shared) for shard in shards))
    return map_plan(keys, ((shard, vocabulary, book) for shard in shards), about)


def _encode_shard(
    run: Run, writer: PartWriter, files: tuple[StoredFile, StoredFile, StoredFile | None]
) -> None:
    tokens, vocabulary, phrasebook = files
    encoder = _encoder(run.store.url, vocabulary, phrasebook)
    shard = encoder.with_phrases(TokenShard.from_bytes(run.store.read(tokens)))
    encoded, counters = encode(shard, encoder.ids_of(shard))
    writer.write("arrow", encoded.to_bytes())
    writer.count(counters)


@lru_cache(maxsize=1)
def _encoder(folder: str, vocabulary: StoredFile, phrasebook: StoredFile | None) -> Encoder:
    store = Store(folder)
    return Encoder(load_vocabulary(store, vocabulary), load_phrasebook(store, phrasebook))
