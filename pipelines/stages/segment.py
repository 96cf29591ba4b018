"""Cuts the paragraphs that deduplication kept into sentences of tokens."""

import json
from collections import Counter, defaultdict
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from pipelines.readers.pieces import file_of
from pipelines.stages.clean import TOKENS
from pipelines.stages.dedup.verdicts import CUTS, ROWS, without_repeats
from pipelines.stages.stage import Job
from w2v_core.config import Settings
from w2v_core.records.corpus import load_rules
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.losses import READ, Tallies, worth_keeping
from w2v_core.store.manifest import Manifest, PartWriter
from w2v_core.store.tables import from_bytes
from w2v_core.text.decoding import read_text
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

DROPPED_AS = {"stop_words": "stop word", "drop_symbols": "symbol", "drop_numbers": "number"}
Inputs = tuple[StoredFile, StoredFile | None, StoredFile | None]  # text, dropped rows, cuts


def read_rules(settings: Settings) -> TextRules:
    def lines(url: str) -> tuple[str, ...]:
        stripped = (line.strip() for line in read_text(url).splitlines()) if url else ()
        return tuple(filter(None, stripped))

    return TextRules(settings, lines(settings.user_dict), lines(settings.stop_words))


def store_rules(store: Store, rules: TextRules) -> StoredFile:
    """Workers read the rules, dictionary included, from the run folder, which all can reach."""
    body = rules.to_json()
    return store.write(f"rules/{fingerprint(body)}.json", json.dumps(body).encode())


def segment(job: Job, texts: list[StoredFile], copies: Manifest, rules: StoredFile) -> Manifest:
    verdicts = [part.files for part in copies.parts] or [{}] * len(texts)
    inputs = [(text, v.get(ROWS), v.get(CUTS)) for text, v in zip(texts, verdicts, strict=True)]
    tasks = [(fingerprint([f and f.checksum for f in (*i, rules)]), i) for i in inputs]
    about = {"settings": job.settings.of_stages("segment")}
    return job.map("segment", partial(_segment_shard, rules), tasks, about)


def _segment_shard(rules: StoredFile, writer: PartWriter, files: Inputs) -> None:
    text, *verdicts = files
    dropped_rows, cuts = (file and from_bytes(writer.store.read(file)) for file in verdicts)
    table = from_bytes(writer.store.read(text))
    paragraphs = without_repeats(table["text"], dropped_rows, cuts)
    sources = table["source"].combine_chunks()
    starts = np.flatnonzero(np.diff(sources.indices.to_numpy(), prepend=-1))
    documents = [
        "\n".join(filter(None, paragraphs[start:stop]))
        for start, stop in pairwise([*starts, len(paragraphs)])
    ]
    shard, tokens = _tokenizer(writer.store.url, rules).tokenize(documents)
    writer.write(TOKENS, shard.to_bytes())
    writer.count({"paragraphs read": len(paragraphs) - paragraphs.count("")})
    writer.count({"sentences kept": len(shard.sentences), "tokens kept": len(shard.sentences.ids)})
    writer.count({why: tokens[rule].sum() for rule, why in DROPPED_AS.items()}, "dropped: ")
    sizes = np.add.reduceat(pc.utf8_length(table["text"]).to_numpy() + 1, starts)
    writer.part.tallies = _tallies(sources.take(starts).to_pylist(), sizes, documents, tokens)


def _tallies(
    sources: list[str], sizes: np.ndarray, documents: list[str], tokens: dict[str, np.ndarray]
) -> Tallies:
    """`sizes` are in characters before deduplication, and `documents` what it left."""
    kept = np.array([len(document) + bool(document) for document in documents])
    per_token = kept / np.maximum(sum(tokens.values()), 1)  # characters
    removed = {READ: sizes, "dedup": sizes - kept} | {r: tokens[r] * per_token for r in DROPPED_AS}
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for index, source in enumerate(sources):
        tallies[file_of(source)].update({rule: int(n[index]) for rule, n in removed.items()})
    return worth_keeping(tallies)


@lru_cache(maxsize=1)
def _tokenizer(folder: str, rules: StoredFile) -> Tokenizer:
    return Tokenizer(load_rules(Store(folder), rules))
