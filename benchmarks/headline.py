"""The main job, beside jieba and gensim, with gensim's default settings on both sides."""

from collections.abc import Iterator
from typing import Any

from benchmarks.comparison import HEADER, command_line, python
from benchmarks.harness import BASELINE, PLAIN, W2V, Data, flags, print_table, ratio, timed
from benchmarks.peers import gensim_train, jieba_pipeline, psgnscc_train

# What the compiler would see on a processor without AVX-512.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}


def run(data: Data) -> None:
    print_table(HEADER, _training(data))
    print_table(["Work", "Peer, s", "Ours, s", "Speed-up", "Peer's quality", "Ours"], _peers(data))
    print_table(["Work", "Measured"], _memory_and_start_up(data))


def _training(data: Data) -> Iterator[list[Any]]:
    text = data.text("en")
    yield command_line(data, "`w2v train`, English Skip-gram", text)
    yield command_line(data, "The same, compiled for AVX2", text, AVX2)
    yield command_line(data, "`w2v train`, English CBOW", text, model="cbow")
    yield python(data, "`Word2Vec(lists, sg=1)`", text)


def _peers(data: Data) -> Iterator[list[Any]]:
    if data.psgnscc:
        seconds, theirs = psgnscc_train(data.psgnscc, data.text("en").sentences, 5)
        timing, folder = data.train(data.prepared("en"), *flags(BASELINE))
        times = seconds, timing.seconds, ratio(seconds, timing.seconds)
        qualities = data.quality("en", theirs), data.quality("en", folder)
        yield ["`w2v train` beside pSGNScc", *times, *qualities]
    segmenting, sentences = jieba_pipeline(data.raw("zh"))
    ours = timed(W2V, "prepare", data.raw("zh"), "-o", data.fresh("run"), "--no-phrases").seconds
    yield ["`w2v prepare`, raw Chinese", segmenting, ours, ratio(segmenting, ours), "", ""]
    counting, training, theirs = gensim_train(sentences)
    seconds = segmenting + counting + training
    for records in ("stored", "live"):
        folder, options = data.fresh("run"), flags(BASELINE | {"records": records})
        ours = timed(W2V, "run", data.raw("zh"), "-o", folder, "--no-phrases", *options).seconds
        qualities = data.quality("zh", theirs), data.quality("zh", folder)
        yield [
            f"`w2v run`, raw Chinese, {records} records",
            seconds,
            ours,
            ratio(seconds, ours),
            *qualities,
        ]


def _memory_and_start_up(data: Data) -> Iterator[list[Any]]:
    for language in ("en", "zh"):
        peak = timed(
            W2V, "run", data.raw(language), "-o", data.fresh("run"), *PLAIN, memory=True
        ).gigabytes
        yield [f"Peak memory of `w2v run`, {language}", f"{peak:.2f} GB"]
    word = timed(W2V, "inspect", data.work / "run", "vocab", "--limit", 1).stdout.split()[0]
    for name, arguments in (("--help", []), ("similar", [data.work / "run", word])):
        yield [f"`w2v {name}`", f"{timed(W2V, name, *arguments).seconds:.2f} s"]
    small = (W2V, "run", data.raw("zh", 100), *PLAIN, "-o")
    empty_cache = {"NUMBA_CACHE_DIR": str(data.fresh("cache"))}
    cold, warm = (timed(*small, data.fresh("run"), env=empty_cache).seconds for _ in range(2))
    yield ["`w2v run` on 1 MB", f"{warm:.1f} s"]
    yield ["The first run after installing takes longer by", f"{cold - warm:.1f} s"]
