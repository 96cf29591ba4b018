"""The main job, beside jieba and gensim, with gensim's default settings on both sides.

A machine's speed drifts, and gensim's with it. So each turn runs a peer and then us, and a row is
the turn whose speed-up is the median.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.comparison import HEADER, Comparison, command_line, python
from benchmarks.harness import BASELINE, PLAIN, W2V, Data, flags, print_table, ratio, timed
from benchmarks.peers import forget_times, gensim_train, jieba_pipeline, psgnscc_train

# What the compiler would see on a processor without AVX-512.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def training(data: Data) -> None:
    _print_medians(data, _training)


def raw_text(data: Data) -> None:
    _print_medians(data, _raw_chinese)


def footprint(data: Data) -> None:
    print_table(["Work", "Measured"], _footprint(data))


def _print_medians(data: Data, turn: Callable[[Data], Iterator[Comparison]]) -> None:
    turns = []
    for _ in range(data.turns):
        forget_times()
        turns.append(list(turn(data)))
        print(*(f"{row.speed_up:.1f}×" for row in turns[-1]), file=sys.stderr)
    ranked = [sorted(row, key=lambda each: each.speed_up) for row in zip(*turns, strict=True)]
    rows = (
        [*row[len(row) // 2].cells(), ", ".join(f"{each.speed_up:.1f}" for each in row)]
        for row in ranked
    )
    print_table([*HEADER, "Each turn"], rows)


def _training(data: Data) -> Iterator[Comparison]:
    text = data.text("en")
    yield command_line(data, "`w2v train`, English Skip-gram", text)
    yield command_line(data, "The same, compiled for AVX2", text, AVX2)
    yield python(data, "`Word2Vec(lists, sg=1)`", text)
    if data.psgnscc:
        seconds, theirs = psgnscc_train(data.psgnscc, text.sentences, 5)
        timing, folder = data.train(text.prepared, *flags(BASELINE))
        qualities = data.quality("en", theirs), data.quality("en", folder)
        yield Comparison("`w2v train` beside pSGNScc", seconds, timing.seconds, "", *qualities)
    yield command_line(data, "`w2v train`, English CBOW", text, model="cbow")
    yield command_line(data, "The same, compiled for AVX2", text, AVX2, model="cbow")


def _raw_chinese(data: Data) -> Iterator[Comparison]:
    segmenting, sentences = jieba_pipeline(data.raw("zh"))
    ours = timed(W2V, "prepare", data.raw("zh"), "-o", data.fresh("run"), "--no-phrases").seconds
    yield Comparison("`w2v prepare`, raw Chinese", segmenting, ours)
    counting, training, theirs = gensim_train(sentences)
    for records in ("stored", "live"):
        folder, options = data.fresh("run"), flags(BASELINE | {"records": records})
        ours = timed(W2V, "run", data.raw("zh"), "-o", folder, "--no-phrases", *options).seconds
        name, qualities = f"`w2v run`, {records} records", (theirs, folder)
        scores = (data.quality("zh", vectors) for vectors in qualities)
        yield Comparison(name, segmenting + counting + training, ours, "", *scores)


def _footprint(data: Data) -> Iterator[list[Any]]:
    for language in ("en", "zh"):
        raw, folder = data.raw(language), data.fresh("run")
        peak = timed(W2V, "run", raw, "-o", folder, *PLAIN, memory=True).gigabytes
        yield [f"Peak memory of `w2v run`, {language}", f"{peak:.2f} GB"]
        whole, records, text = map(_bytes_in, (folder, folder / "records", raw))
        sizes = f"{ratio(whole, text)}, {ratio(whole - records, text)}"
        yield ["Its folder beside the raw text: with records, and without", sizes]
        seconds = timed(W2V, "prepare", raw, "-o", data.fresh("other"), "--no-phrases").seconds
        yield [f"`w2v prepare --no-phrases`, {language}", f"{seconds:.1f} s"]
    word = timed(W2V, "inspect", folder, "vocab", "--limit", 1).stdout.split()[0]
    for name, arguments in (("--help", []), ("similar", [folder, word])):
        yield [f"`w2v {name}`", f"{timed(W2V, name, *arguments).seconds:.2f} s"]
    small = (W2V, "run", data.raw("zh", 100), *PLAIN, "-o")
    empty_cache = {"NUMBA_CACHE_DIR": str(data.fresh("cache"))}
    cold, warm = (timed(*small, data.fresh("run"), env=empty_cache).seconds for _ in range(2))
    yield ["`w2v run` on 1 MB", f"{warm:.1f} s"]
    yield ["The first run after installing takes longer by", f"{cold - warm:.1f} s"]


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
