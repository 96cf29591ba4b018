"""WriteRecords: the end of a user's pipeline, in a folder that `w2v train` takes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsList, AsSingleton

from pipelines.stages.encode import id_counters
from pipelines.stages.stored.encode import about_corpus
from pipelines.stages.stored.segment import store_rules
from pipelines.stages.table import STAGES
from pipelines.transforms.base import chosen_upstream, require_whole_corpus, upstream
from pipelines.transforms.dedup import Deduplicate
from pipelines.transforms.records import EmitRecords, RecordShard, ShardIds, vocabulary_upstream
from pipelines.transforms.sharding import Shard
from pipelines.transforms.text import rules_upstream
from pipelines.transforms.vocabulary import BuildVocabulary, Encode
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.index import write_index
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.files import Store, checksum, fingerprint
from w2v_core.store.lock import locked
from w2v_core.store.manifest import About, Manifest, Part, PartWriter, finished_parts
from w2v_core.store.run_folder import is_run_folder, last_run, remember, require_ours_or_empty
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import Sentences

_UNCHANGED = (
    "The trainer needs all that `EmitRecords` gives, as it is. Put your own steps before that."
)


@beam.typehints.with_output_types(str)
class WriteRecords(beam.PTransform):
    """Writes a run folder, and gives its URL once it is whole.

    It takes what `EmitRecords` gives. Given what `Encode` gives, it stores no records, and the
    trainer draws them live. The vocabulary, the text rules and the settings are those of the
    transforms before it.

    Args:
        folder: A path or URL that every worker can reach. It is new, empty, or one that this
            transform wrote earlier, whose corpus is then replaced.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        super().__init__()
        self._store = Store(folder)

    def expand(self, given: beam.PCollection[Any]) -> beam.PCollection[str]:
        require_whole_corpus(self, given)
        _require_replaceable(self._store)
        if any(applied.transform.is_borrowed for applied in upstream(given, Encode)):
            raise UserError(
                "Training needs the counts of this corpus, not those of another. Give Encode "
                "what BuildVocabulary makes of it; `w2v train --init-from` starts from old vectors."
            )
        if emitted := upstream(given, ShardIds):
            if len(emitted) > 1:
                raise UserError("A folder holds one corpus. Flatten the ids before `EmitRecords`.")
            shards, records = emitted[0].outputs[None], given
        else:
            shards = given | "Shard" >> ShardIds()
            records = given.pipeline | "No records" >> beam.Create([]).with_output_types(
                RecordShard
            )
        vocabulary, rules = vocabulary_upstream(given), rules_upstream(given)
        folder = _Folder(self._store, _settings(given, vocabulary, rules), rules)
        claim = given.pipeline | "Start" >> beam.Impulse() | "Claim" >> beam.Map(folder.claim)
        ids = shards | "Write ids" >> beam.Map(folder.write_ids, AsSingleton(claim))
        drawn = records | "Write records" >> beam.Map(folder.write_records, AsSingleton(claim))
        return vocabulary | "Commit" >> beam.Map(folder.commit, AsList(ids), AsList(drawn))


def _settings(
    given: beam.PCollection[Any], vocabulary: beam.PCollection[Vocabulary], rules: TextRules | None
) -> Settings:
    """Those with which a command would have made the same folder."""
    text: Mapping[str, Any] = {"pretokenized": True}
    if rules:
        dedup = chosen_upstream(given, Deduplicate)
        cutting = {name: getattr(rules.settings, name) for name in rules.settings.given}
        text = {**cutting, "phrases": False, **({"dedup": "none"} if dedup is None else dedup)}
    emitting = chosen_upstream(given, EmitRecords)
    counting = chosen_upstream(vocabulary, BuildVocabulary) or {}
    return Settings.of(
        {**text, **counting, **({"records": "live"} if emitting is None else emitting)}
    )


def _require_replaceable(store: Store) -> None:
    require_ours_or_empty(store, "WriteRecords")
    if is_run_folder(store) and last_run(store)["inputs"]:
        raise UserError(
            f"{store.url} holds a corpus that a w2v command made, which this would replace. "
            "Give WriteRecords a folder of its own."
        )


@dataclass(frozen=True)
class _Folder:
    store: Store
    settings: Settings
    rules: TextRules | None

    def claim(self, _impulse: bytes) -> bool:
        """Marks the folder as ours before any file is in it, so that a failed job can be rerun."""
        if not is_run_folder(self.store):
            remember(self.store, self.settings)
        return True

    def write_ids(self, shard: Shard, _claimed: bool) -> tuple[int, Part]:
        number, table = shard
        writer = PartWriter(self.store, "ids", fingerprint(checksum(table)))
        sentences = Sentences.from_bytes(table)
        writer.write("arrow", table)
        writer.count(id_counters(sentences))
        return number, writer.part

    def write_records(self, drawn: RecordShard, _claimed: bool) -> Part:
        if not isinstance(drawn, RecordShard):
            raise UserError(f"WriteRecords cannot take {drawn!r:.80}. {_UNCHANGED}")
        writer = PartWriter(self.store, "records", drawn.key)
        writer.write("parquet", drawn.parquet)
        writer.count(drawn.counters)
        return writer.part

    def commit(
        self, vocabulary: Vocabulary, ids: list[tuple[int, Part]], records: list[Part]
    ) -> str:
        store, settings = self.store, self.settings
        if not ids:
            raise UserError("The corpus is empty: no sentence reached WriteRecords.")
        expected = len(ids) * settings.epochs if settings.records == "stored" else 0
        if not len({part.key for part in records}) == len(records) == expected:
            raise UserError(f"WriteRecords got {len(records)} of {expected} shards. {_UNCHANGED}")
        with locked(store):
            data = vocabulary.to_bytes()
            ranked = PartWriter(store, "vocab", fingerprint(checksum(data)))
            ranked.write("parquet", data)
            ranked.count({"words kept": len(vocabulary)})
            shards = [part for _, part in sorted(ids, key=itemgetter(0))]
            rules = store_rules(store, self.rules) if self.rules else None
            sources = [part.files["arrow"] for part in shards]
            corpus = about_corpus(settings, ranked.part.files["parquet"], sources, rules)
            fitted = fit_defaults(settings, vocabulary.counts)
            manifests = [
                self._manifest("ids", shards, corpus),
                self._manifest("vocab", [ranked.part], _about("vocab", settings)),
                self._manifest(
                    "records", sorted(records, key=attrgetter("key")), _about("records", fitted)
                ),
            ]
            remember(store, settings)
            for manifest in manifests:
                manifest.commit(store)
                write_index(store, manifest)
        return store.url

    def _manifest(self, stage: str, parts: list[Part], about: About) -> Manifest:
        keys = {part.key for part in parts}
        if lost := keys - finished_parts(self.store, stage, keys, parts).keys():
            raise UserError(
                f"{self.store.url} lacks {len(lost)} files that workers wrote to it. Give "
                "WriteRecords a folder that they all share, such as an s3:// or gs:// URL."
            )
        return Manifest(stage, parts, about)


def _about(stage: str, settings: Settings) -> About:
    return {"settings": settings.stored(STAGES[stage].settings)}
