"""The ids stage: an id shard for each token shard. Its manifest is all that training needs."""

from collections.abc import Sequence
from functools import lru_cache, partial

from pipelines.stages.encode import Encoder, encode
from pipelines.stages.stored.flow import Flow, Plan, Run, map_flow, map_plan
from pipelines.stages.table import CORPUS_SETTINGS
from w2v_core.config import Settings
from w2v_core.records.corpus import load_vocabulary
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
    return map_plan(
        run.keys("ids", ((shard.checksum, vocabulary.checksum) for shard in shards)),
        ((shard, vocabulary) for shard in shards),
        about_corpus(run.settings, vocabulary, shards, rules if had_text else None),
    )


def _encode_shard(run: Run, writer: PartWriter, files: tuple[StoredFile, StoredFile]) -> None:
    shard = TokenShard.from_bytes(run.store.read(files[0]))
    encoded, counters = encode(shard, _encoder(run.store.url, files[1]).ids_of(shard))
    writer.write("arrow", encoded.to_bytes())
    writer.count(counters)


@lru_cache(maxsize=1)
def _encoder(folder: str, vocabulary: StoredFile) -> Encoder:
    return Encoder(load_vocabulary(Store(folder), vocabulary))
