"""Several ranks, deterministic threads and checkpoints: what each costs in time and quality."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from benchmarks.harness import BASELINE, THREADS, Data, flags, print_table, training_history


def speed(data: Data) -> None:
    print_table(["English Skip-gram", "Training, s", "Speed", "Quality"], _speeds(data))


def quality(data: Data) -> None:
    print_table(["Corpus", "Model", "Ranks", "Quality", "Bytes a word"], _qualities(data))


def _speeds(data: Data) -> Iterator[list[Any]]:
    seconds: dict[str, float] = {}
    cases: list[tuple[str, dict[str, Any], str]] = [
        ("one thread", {"workers": 1}, "one thread"),
        ("two ranks of one thread", {"workers": 1, "nproc": 2}, "one thread"),
        (f"{THREADS} threads", {}, "one thread"),
        ("`--deterministic`", {"deterministic": True}, f"{THREADS} threads"),
        ("a checkpoint every 2 s", {"checkpoint_every": 2}, f"{THREADS} threads"),
    ]
    for name, changes, beside in cases:
        _, folder = data.train(data.prepared("en"), *flags(BASELINE | changes))
        seconds[name] = training_history(folder)["seconds"]
        relative = f"{seconds[beside] / seconds[name]:.2f} of {beside}"
        yield [name, seconds[name], relative, data.quality("en", folder)]


def _qualities(data: Data) -> Iterator[list[Any]]:
    for language, model, ranks in product(("en", "zh"), ("skipgram", "cbow"), (1, 2, 4, 8)):
        _, folder = data.train(
            data.prepared(language),
            "--model",
            model,
            "--nproc",
            ranks,
            "--workers",
            1,
            "--vectors",
            "blend",
        )
        history = training_history(folder)
        # Each rank reduces this much for each word of its own. A ring sends 2(R - 1)/R times that.
        traffic = history["bytes_reduced"] * ranks / history["tokens"]
        yield [language, model, ranks, data.quality(language, folder), traffic]
