"""What people run today: cleaning and jieba in parallel, then gensim, fastText or pSGNScc."""

import html
import multiprocessing
import re
import subprocess
import time
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import BASELINE, THREADS, timed
from w2v_core import KeyedVectors

_MARKUP = re.compile(r"<[^<>]+>|(?:https?://|www\.)[!-~]+|[\w.]+@[\w.]+", re.ASCII)
_SENTENCE_END = re.compile("[。!?;]")
_LETTER = re.compile(r"[^\W\d_]")


def _clean(line: str) -> str:
    return _MARKUP.sub(" ", unicodedata.normalize("NFKC", html.unescape(line))).lower().strip()


def _segment(paragraph: str) -> str:
    import jieba

    cut = (filter(_LETTER.search, jieba.cut(s)) for s in _SENTENCE_END.split(paragraph))
    return "".join(f"{line}\n" for words in cut if (line := " ".join(words)))


@cache
def jieba_pipeline(raw: Path) -> tuple[float, Path]:
    """Cleans, drops exact copies and segments. Returns the seconds and the file of sentences."""
    start, output = time.perf_counter(), raw.with_suffix(".jieba.txt")
    lines = [line for file in sorted(raw.iterdir()) for line in file.read_text("utf-8").split("\n")]
    with multiprocessing.Pool(THREADS) as pool, output.open("w", encoding="utf-8") as sentences:
        paragraphs = dict.fromkeys(pool.imap(_clean, lines, 2000))
        sentences.writelines(pool.imap(_segment, paragraphs, 1000))
    return time.perf_counter() - start, output


def forget_times() -> None:
    """A peer runs once for each input and setting, until this is called."""
    for peer in (jieba_pipeline, _gensim_train, psgnscc_train):
        peer.cache_clear()


def gensim_train(sentences: Path, **changes: Any) -> tuple[float, float, KeyedVectors]:
    """Seconds to count, seconds to train, and the vectors. Takes our names for settings."""
    return _gensim_train(
        sentences, tuple(sorted((BASELINE | {"model": "skipgram"} | changes).items()))
    )


@cache
def _gensim_train(
    sentences: Path, settings: tuple[tuple[str, Any], ...]
) -> tuple[float, float, KeyedVectors]:
    from gensim.models import Word2Vec

    options = {name: value for name, value in settings if value is not None and name != "vectors"}
    model = Word2Vec(sg=options.pop("model") == "skipgram", workers=THREADS, **options)
    start = time.perf_counter()
    model.build_vocab(corpus_file=str(sentences))
    counted = time.perf_counter()
    model.train(
        corpus_file=str(sentences), total_words=model.corpus_total_words, epochs=model.epochs
    )
    trained = time.perf_counter()
    return (
        counted - start,
        trained - counted,
        KeyedVectors.from_arrays(model.wv.index_to_key, model.wv.vectors),
    )


@cache
def fasttext_train(program: str, sentences: Path, lengths: tuple[int, int]) -> tuple[float, Path]:
    """Seconds for the whole process, and its `.bin`, with its defaults and n-grams of `lengths`."""
    output = sentences.with_suffix("")
    options = "-minn", lengths[0], "-maxn", lengths[1], "-thread", THREADS, "-verbose", 0
    timing = timed(program, "skipgram", "-input", sentences, "-output", output, *options)
    return timing.seconds, output.with_suffix(".bin")


def fasttext_vectors(program: str, model: Path, words: list[str]) -> KeyedVectors:
    """Also of words that it has not seen."""
    command = [program, "print-word-vectors", str(model)]
    printed = subprocess.check_output(command, input="\n".join(words), encoding="utf-8")
    rows = {word: numbers for word, *numbers in map(str.split, printed.splitlines())}
    return KeyedVectors.from_arrays(rows, np.array(list(rows.values()), np.float32))


@cache
def psgnscc_train(program: str, sentences: Path, epochs: int) -> tuple[float, KeyedVectors]:
    """Seconds for the whole process, and the vectors, with the baseline's settings."""
    output = sentences.with_suffix(".bin")
    options = {name: BASELINE[name] for name in ("window", "negative", "sample", "alpha")} | {
        "size": BASELINE["vector_size"], "iter": epochs, "min-count": 5, "threads": THREADS,
        "train": sentences, "output": output, "binary": 1, "debug": 0,
        "batch-size": 11, "C": 8, "T": 500_000,
    }  # fmt: skip
    timing = timed(program, *(part for name in options for part in (f"-{name}", options[name])))
    return timing.seconds, KeyedVectors.load(output)
