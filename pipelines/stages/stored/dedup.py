"""The signatures and dedup stages, each with a part for every shard of clean text.

Signatures are stored apart, so that an update signs only its new text.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pipelines.stages.clean import TEXT
from pipelines.stages.dedup.matching import pair_up, send_originals, send_signatures
from pipelines.stages.dedup.shard import TextShard
from pipelines.stages.dedup.signatures import sign
from pipelines.stages.dedup.verdicts import decide
from pipelines.stages.routing import bundle_size, bundles, partitions_for
from pipelines.stages.stored.flow import Flow, Outputs, Plan, Run, Step, map_flow, map_plan
from w2v_core.store.files import StoredFile
from w2v_core.store.manifest import PartWriter
from w2v_core.store.tables import to_bytes


class _Bundle(NamedTuple):
    files: Mapping[int, StoredFile]  # by the shard's number
    shards: int  # in the whole corpus


def _texts(run: Run) -> list[StoredFile]:
    return run.manifest("clean").files(TEXT) if run.settings.dedup != "none" else []


def _plan_signatures(run: Run) -> Plan:
    texts = _texts(run)
    return map_plan(run.keys("signatures", (text.checksum for text in texts)), texts)


def _sign(run: Run, writer: PartWriter, text: StoredFile) -> None:
    signatures, counters = sign(TextShard(run.table(text)), run.settings.dedup == "near")
    writer.write("arrow", to_bytes(signatures))
    writer.count(counters)


def _plan(run: Run) -> Plan:
    signed = run.manifest("signatures").files()
    keys = run.partition_keys("dedup", signed, len(signed))

    def tasks(_missing: object) -> list[Sequence[object]]:
        texts, pairing = _bundled(_texts(run)), [len(signed)] * partitions_for(len(signed))
        return [_bundled(signed), pairing, texts, list(zip(texts, bundles(keys), strict=True))]

    return Plan(keys, tasks)


def _bundled(files: list[StoredFile]) -> list[_Bundle]:
    return [_Bundle(dict(bundle), len(files)) for bundle in bundles(list(enumerate(files)))]


def _load(run: Run, texts: _Bundle, number: int) -> TextShard:
    return TextShard(run.table(texts.files[number]))


def _send_signatures(run: Run, signed: _Bundle) -> Outputs:
    tables = ((number, run.table(file)) for number, file in signed.files.items())
    return send_signatures(tables, partitions_for(signed.shards))


def _pair_up(_run: Run, shards: int, signatures: pa.Table | None) -> Outputs:
    if signatures:
        yield from pair_up(signatures, bundle_size(shards))


def _send_originals(run: Run, texts: _Bundle, pairs: pa.Table | None) -> Outputs:
    if pairs:
        yield from send_originals(pairs, partial(_load, run, texts), bundle_size(texts.shards))


def _decide(run: Run, task: tuple[_Bundle, Sequence[str]], pairs: pa.Table | None) -> Outputs:
    texts, keys = task
    decided = decide(pairs, partial(_load, run, texts))
    for number, key in zip(texts.files, keys, strict=True):
        writer = PartWriter(run.store, "dedup", key)
        if verdicts := decided.get(number):
            for suffix, table in verdicts.tables.items():
                writer.write(suffix, to_bytes(table))
            writer.count(verdicts.counters)
        yield writer.part  # with no receipt: if one part is missing, the shuffles run again anyway


SIGNATURES = map_flow("signatures", _plan_signatures, _sign)
DEDUP = Flow(
    "dedup",
    _plan,
    [
        Step("Send signatures", _send_signatures),
        Step("Pair up", _pair_up),
        Step("Fetch originals", _send_originals),
        Step("Compare", _decide),
    ],
)
