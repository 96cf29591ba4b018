"""How many terms are found and how many of those are real, and `Phrases` beside gensim's."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from benchmarks.harness import W2V, Data, print_table, ratio, timed
from pipelines.stages.count import summed
from pipelines.stages.phrases.counting import LEAST_IN_CORPUS, recurring_ngrams
from pipelines.stages.phrases.terms import compile_phrasebook
from w2v_core import ENGLISH_CONNECTOR_WORDS, Phrases
from w2v_core.config import Settings
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.files import Store
from w2v_core.text.jieba_words import parts_of_speech
from w2v_core.text.phrasebook import spelling
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

HELD_OUT, SAMPLE = 300, 100
BATCH_LINES = 50_000  # about the pipeline's batch
# By the characters that each of two words has at least, and that the compound has.
COMPOUNDS = {
    "Of two longer words, as 生态环境": (2, range(4, 9)),
    "Of three characters, as 消费者": (1, [3]),
}


def terms(data: Data) -> None:
    print_table(["Compounds held out of jieba's dictionary", "Found again"], _recall(data))
    for language in ("zh", "en"):
        timed(W2V, "prepare", data.raw(language), "-o", data.fresh("run"))
        listed = timed(W2V, "inspect", data.work / "run", "phrases").stdout.splitlines()
        drawn = (line.split("\t")[0] for line in random.Random(0).sample(listed, SAMPLE))
        print(f"\n{SAMPLE} of {len(listed):,} phrases, to be judged: {', '.join(drawn)}")


def _recall(data: Data) -> Iterator[list[Any]]:
    """A frequency of 0 takes a word from the segmenter. The stage is not shown that list, which
    would also forbid it the word."""
    words = PreparedCorpus(Store(data.prepared("zh"))).vocabulary.words
    files = sorted(data.raw("zh").iterdir())
    lines = list(dict.fromkeys(line for f in files for line in f.read_text("utf-8").splitlines()))

    def is_listed(*candidates: str) -> bool:
        return all(parts_of_speech(pa.array(candidates)).to_pylist())

    for name, (part, lengths) in COMPOUNDS.items():
        candidates = (w for w in words if len(w) in lengths and is_listed(w))
        compounds = (
            w for w in candidates
            if any(is_listed(w[:cut], w[cut:]) for cut in range(part, len(w) - part + 1))
        )  # fmt: skip
        held = list(islice(compounds, HELD_OUT))
        tokenizer = Tokenizer(TextRules(Settings(), tuple(f"{word} 0" for word in held)))
        batches = [
            tokenizer.cut(lines[at : at + BATCH_LINES]) for at in range(0, len(lines), BATCH_LINES)
        ]
        counts = summed(pa.concat_tables(t for b in batches for _, t in recurring_ngrams(b, 1)))
        counts = counts.filter(counts["count"].to_numpy() >= LEAST_IN_CORPUS)
        tokens = sum(len(batch.sentences.ids) for batch in batches)
        found = set(
            map(spelling, compile_phrasebook(counts, tokens, TextRules(Settings())).phrases)
        )
        yield [name, f"{len(found.intersection(held)) / len(held):.0%}"]


def python(data: Data) -> None:
    from gensim.models.phrases import Phrases as TheirPhrases

    def rows() -> Iterator[list[Any]]:
        for fraction, connectors in (
            (1, frozenset()),
            (1, ENGLISH_CONNECTOR_WORDS),
            (100, frozenset()),
        ):
            text = data.text("en", fraction).sentences.read_text("utf-8")
            sentences = [line.split() for line in text.splitlines()]
            theirs, ours = (_steps(kind, sentences, connectors) for kind in (TheirPhrases, Phrases))
            name = f"1/{fraction} of English" + ", with connector words" * bool(connectors)
            steps = zip([*theirs, sum(theirs)], [*ours, sum(ours)], strict=True)
            yield [name, *(f"{a:.2f} s, {b:.2f} s: {ratio(a, b)}" for a, b in steps)]

    print_table(["gensim, ours", "Count", "Freeze", "Join each sentence", "All"], rows())


def _steps(kind: Callable[..., Any], sentences: list[list[str]], connectors: Any) -> list[float]:
    start = time.perf_counter()
    model = kind(sentences, connector_words=connectors)
    counted = time.perf_counter()
    frozen = model.freeze()
    was_frozen = time.perf_counter()
    for sentence in sentences:
        frozen[sentence]
    return [counted - start, was_frozen - counted, time.perf_counter() - was_frozen]
