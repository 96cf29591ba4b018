"""Our default model beside gensim's and fastText's defaults, on the same sentences."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import ANALOGY_WORDS, PLAIN, W2V, Data, kind_of, print_table, ratio, timed
from benchmarks.peers import fasttext_train, fasttext_vectors, gensim_train
from pipelines.workflows.unknown_words import score_unknown_words
from w2v_core import KeyedVectors
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.vectors.scoring.files import read_pairs

CORPORA = [(language, fraction) for fraction in (1, 10) for language in ("en", "zh")]
FASTTEXT_NGRAMS = {"en": (3, 6), "zh": (1, 3)}
HEADER = ["Model", "Seconds", "P@10, frequent", "Rare", "Analogies, all", "Semantic"]


def run(data: Data) -> None:
    for language, fraction in CORPORA:
        print(f"\n{language}, 1/{fraction}")
        names = [
            file.stem for kind, file in _files(data, language) if kind in ("pairs", "classify")
        ]
        print_table([*HEADER, *names], _rows(data, language, fraction))
        print_table(["Unknown words", "Ours", "fastText"], _unknown_words(data, language, fraction))


def overhead(data: Data) -> None:
    """The median of three runs of each, taken in turns."""

    def row(language: str, fraction: int) -> list[Any]:
        def seconds(flags: tuple[str, ...]) -> float:
            raw = data.raw(language, fraction)
            return timed(W2V, "run", raw, "-o", data.fresh("run"), *flags).seconds

        turns = [(seconds(PLAIN), seconds(())) for _ in range(3)]
        plain, default = map(median, zip(*turns, strict=True))
        return [f"{language}, 1/{fraction}", plain, default, f"{default / plain - 1:+.0%}"]

    timed(W2V, "run", data.raw("en", 100), "-o", data.fresh("run"))  # compiles
    header = ["`w2v run` on", f"With `{' '.join(PLAIN)}`, s", "Default, s", "Cost"]
    print_table(header, (row(*corpus) for corpus in CORPORA))


def _files(data: Data, language: str) -> list[tuple[str, Path]]:
    folders = (data.root / name / language for name in ("eval", "eval-more"))
    return [(kind_of(file), file) for folder in folders for file in sorted(folder.glob("*"))]


def _rows(data: Data, language: str, fraction: int) -> Iterator[list[Any]]:
    text = data.text(language, fraction)
    shared = set(gensim_train(text.sentences, model="cbow")[2])

    def row(name: str, seconds: float | str, vectors: KeyedVectors) -> list[Any]:
        # Phrases are in no thesaurus, and would shift which words are the first 30,000.
        comparable = vectors.vectors_for_all(key for key in vectors if key in shared)
        comparable.rules = None  # so that all models' texts are cut alike
        return [name, seconds, *_scores(data, language, comparable)]

    # From the stored tokens on: phrases, counting, training, subwords and the model folder.
    folder = shutil.copytree(text.prepared, data.fresh("trained"))
    ours = timed(W2V, "run", "-o", folder, "--reset", "phrases").seconds
    yield row("Ours", ours, KeyedVectors.load(folder))
    shutil.copytree(folder, data.fresh("default"))
    for name, flags in (("Ours, `--no-subwords`", ["--no-subwords"]), ("Ours, `blend`", PLAIN[:2])):
        timed(W2V, "export", folder, "--reset", "all", *flags)
        yield row(name, "", KeyedVectors.load(folder))
    for name, model in (("gensim CBOW", "cbow"), ("gensim Skip-gram", "skipgram")):
        counting, training, vectors = gensim_train(text.sentences, model=model)
        yield row(name, counting + training, vectors)
    if data.fasttext:
        seconds, model_file = fasttext_train(
            data.fasttext, text.sentences, FASTTEXT_NGRAMS[language]
        )
        took = f"{seconds:.1f} ({ratio(seconds, ours)} ours)"
        yield row("fastText Skip-gram", took, KeyedVectors.load(model_file.with_suffix(".vec")))


def _score(vectors: KeyedVectors, benchmark: Benchmark, words: int) -> dict[str, Any]:
    (found,) = evaluate(vectors, [benchmark], words)["benchmarks"].values()
    return dict(found)


def _scores(data: Data, language: str, vectors: KeyedVectors) -> list[str]:
    benchmarks = [Benchmark(kind, str(file)) for kind, file in _files(data, language)]
    scores = [
        _score(vectors, b, ANALOGY_WORDS if b.kind == "analogy" else len(vectors))
        for b in benchmarks
    ]
    sections = [
        ("morph" not in s["file"] and not name.startswith("gram"), section)
        for s in scores if s["kind"] == "analogy" for name, section in s["sections"].items()
    ]  # fmt: skip

    def accuracy(chosen: list[dict[str, Any]]) -> float:
        return float(sum(s["correct"] for s in chosen) / max(sum(s["covered"] for s in chosen), 1))

    (neighbours,) = (s["sections"] for s in scores if s["kind"] == "synonyms")
    shares = [neighbours["frequent"]["score"], neighbours["rare"]["score"]]
    shares += [accuracy([s for _, s in sections]), accuracy([s for sem, s in sections if sem])]
    others = [s["score"] for s in scores if s["kind"] in ("pairs", "classify")]
    return [f"{100 * share:.1f}" for share in shares] + [f"{value:.3f}" for value in others]


def _unknown_words(data: Data, language: str, fraction: int) -> Iterator[list[Any]]:
    ours = KeyedVectors.load(data.work / "default")
    for name, found in score_unknown_words(ours, str(data.work / "default")).items():
        yield [f"{name}, {found['metric']}", f"{found['score']:.0%}", ""]
    for kind, file in _files(data, language):
        if kind == "pairs" and data.fasttext:
            sentences, lengths = data.text(language, fraction).sentences, FASTTEXT_NGRAMS[language]
            words = sorted({word.lower() for pair in read_pairs(str(file)) for word in pair[:2]})
            model_file = fasttext_train(data.fasttext, sentences, lengths)[1]
            theirs = fasttext_vectors(data.fasttext, model_file, words)
            mine, peer = (_score(v, Benchmark(kind, str(file)), len(v)) for v in (ours, theirs))
            yield [
                f"{file.stem}, all pairs",
                f"{mine['with_composed']:.3f}",
                f"{peer['score']:.3f}",
            ]
