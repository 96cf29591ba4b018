"""The main job, beside jieba and gensim, with gensim's default settings on both sides."""

import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import BASELINE, W2V, Data, flags, print_table, ratio, timed
from benchmarks.peers import gensim_train, jieba_pipeline

# What the compiler would see on a processor without AVX-512.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
_PYTHON_CALL = """
import sys, time
sentences = [line.split() for line in open(sys.argv[1], encoding="utf-8")]
start = time.perf_counter()
from w2v_core import Word2Vec
model = Word2Vec(sentences, sg=1)
print(time.perf_counter() - start)
model.wv.save(sys.argv[2])
"""


def run(data: Data) -> None:
    header = ["Work", "Peer, s", "Ours, s", "Speed-up", "Peer's quality", "Ours"]
    print_table(header, _training(data))
    print_table(header, _raw_chinese(data))
    print_table(["Work", "Measured", "Target"], _limits(data))


def _training(data: Data) -> Iterator[list[Any]]:
    for work, changes, env, target in [
        ("`w2v train`, English Skip-gram", {}, {}, 30),
        ("the same, compiled for AVX2", {}, AVX2, 15),
        ("`w2v train`, English CBOW", {"model": "cbow"}, {}, 10),
    ]:
        options = flags(BASELINE | changes)
        data.train(data.prepared("en", 100), *options, env=env)  # compiles the kernel
        ours, folder = data.train(data.prepared("en"), *options, env=env)
        _, seconds, theirs = gensim_train(data.sentences("en"), **changes)
        qualities = data.quality("en", theirs), data.quality("en", folder)
        yield [work, seconds, ours.seconds, ratio(seconds, ours.seconds, target), *qualities]

    counting, training, theirs = gensim_train(data.sentences("en"))
    folder = data.fresh("python")
    seconds = float(timed(sys.executable, "-c", _PYTHON_CALL, data.sentences("en"), folder).stdout)
    speed_up = ratio(counting + training, seconds, 15)
    qualities = data.quality("en", theirs), data.quality("en", folder)
    yield [
        "`Word2Vec(lists, sg=1)`, its own defaults",
        counting + training,
        seconds,
        speed_up,
        *qualities,
    ]


def _raw_chinese(data: Data) -> Iterator[list[Any]]:
    segmenting, sentences = jieba_pipeline(data.raw("zh"))
    ours = timed(W2V, "prepare", data.raw("zh"), "-o", data.fresh("run")).seconds
    yield ["`w2v prepare`, raw Chinese", segmenting, ours, ratio(segmenting, ours, 3), "", ""]
    counting, training, theirs = gensim_train(sentences)
    seconds = segmenting + counting + training
    for records, target in (("stored", 8), ("live", 12)):
        folder, options = data.fresh("run"), flags(BASELINE | {"records": records})
        ours = timed(W2V, "run", data.raw("zh"), "-o", folder, *options).seconds
        qualities = data.quality("zh", theirs), data.quality("zh", folder)
        yield [
            f"`w2v run`, raw Chinese, {records} records",
            seconds,
            ours,
            ratio(seconds, ours, target),
            *qualities,
        ]


def _limits(data: Data) -> Iterator[list[Any]]:
    for language in ("en", "zh"):
        peak = timed(W2V, "run", data.raw(language), "-o", data.fresh("run"), memory=True).gigabytes
        yield [f"Peak memory of `w2v run`, {language}", f"{peak:.2f} GB", "2 GB"]
    word = timed(W2V, "inspect", data.work / "run", "vocab", "--limit", 1).stdout.split()[0]
    for name, arguments in (("--help", []), ("similar", [data.work / "run", word])):
        yield [f"`w2v {name}`", f"{timed(W2V, name, *arguments).seconds:.2f} s", "0.5 s"]
    small = (W2V, "run", data.raw("zh", 100), "-o")
    empty_cache = {"NUMBA_CACHE_DIR": str(data.fresh("cache"))}
    cold, warm = (timed(*small, data.fresh("run"), env=empty_cache).seconds for _ in range(2))
    yield ["`w2v run` on 1 MB", f"{warm:.1f} s", "6 s"]
    yield ["The first run after installing takes longer by", f"{cold - warm:.1f} s", "15 s"]
