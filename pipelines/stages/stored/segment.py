"""The segment stage: a token shard for each shard of clean text, less what dedup removed."""

import json
from collections import Counter, defaultdict
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers.pieces import file_of
from pipelines.stages.clean import TEXT, TOKENS
from pipelines.stages.dedup.verdicts import CUTS, ROWS, without_repeats
from pipelines.stages.segment import DROPPED_AS, segment
from pipelines.stages.stored.flow import Flow, Plan, Run, map_flow, map_plan
from w2v_core.records.corpus import load_rules
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.losses import READ, Tallies, worth_keeping
from w2v_core.store.manifest import PartWriter
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

Inputs = dict[str, StoredFile]  # a shard's text and its verdicts, by suffix


def store_rules(store: Store, rules: TextRules) -> StoredFile:
    """Workers read the rules, dictionary included, from the run folder, which all can reach."""
    body = rules.to_json()
    return store.write(f"rules/{fingerprint(body)}.json", json.dumps(body).encode())


def segment_flow(rules: StoredFile) -> Flow:
    return map_flow("segment", partial(_plan, rules), partial(_segment_shard, rules))


def _plan(rules: StoredFile, run: Run) -> Plan:
    texts = run.manifest("clean").files(TEXT)
    verdicts = [part.files for part in run.manifest("dedup").parts] or [{}] * len(texts)
    inputs = [
        {TEXT: text} | {suffix: files[suffix] for suffix in (ROWS, CUTS) if suffix in files}
        for text, files in zip(texts, verdicts, strict=True)
    ]
    checksums = ({suffix: file.checksum for suffix, file in files.items()} for files in inputs)
    # It is the content of the dictionary and the stop words that counts, and not where they lie.
    keys = run.keys("segment", checksums, user_dict=rules.checksum, stop_words=rules.checksum)
    return map_plan(keys, inputs)


def _segment_shard(rules: StoredFile, run: Run, writer: PartWriter, files: Inputs) -> None:
    tables = {suffix: run.table(file) for suffix, file in files.items()}
    text, sources = tables[TEXT]["text"], tables[TEXT]["source"].combine_chunks()
    paragraphs = without_repeats(text, tables)
    starts = np.flatnonzero(np.diff(sources.indices.to_numpy(), prepend=-1))
    documents = pa.ListArray.from_arrays(np.append(starts, len(paragraphs)), paragraphs)
    shard, tokens, counters = segment(_tokenizer(run.store.url, rules), documents)
    writer.write(TOKENS, shard.to_bytes())
    writer.count(counters)
    sizes, kept = (np.add.reduceat(_characters(each), starts) for each in (text, paragraphs))
    writer.part.tallies = _tallies(sources.take(starts).to_pylist(), sizes, kept, tokens)


def _characters(paragraphs: pa.Array) -> np.ndarray:
    """With the newline of each paragraph that is not empty."""
    lengths = pc.utf8_length(paragraphs).to_numpy()
    return np.asarray(lengths + (lengths > 0))


def _tallies(
    sources: list[str], sizes: np.ndarray, kept: np.ndarray, tokens: dict[str, np.ndarray]
) -> Tallies:
    """`sizes` are in characters before deduplication, and `kept` after it."""
    per_token = kept / np.maximum(sum(tokens.values()), 1)  # characters
    removed = {READ: sizes, "dedup": sizes - kept} | {r: tokens[r] * per_token for r in DROPPED_AS}
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for index, source in enumerate(sources):
        tallies[file_of(source)].update({rule: int(n[index]) for rule, n in removed.items()})
    return worth_keeping(tallies)


@lru_cache(maxsize=1)
def _tokenizer(folder: str, rules: StoredFile) -> Tokenizer:
    return Tokenizer(load_rules(Store(folder), rules))
