"""Quality against time, as epochs grow: docs/quality-time.svg, on a tenth of the English corpus."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.harness import Data, print_table
from benchmarks.peers import gensim_train

FRACTION = 10
EPOCHS = {"gensim": (2, 5, 10), "w2v": (2, 5, 10, 20)}
PLOT = Path(__file__).parents[1] / "docs/quality-time.svg"


def run(data: Data) -> None:
    curves = {
        (tool, model): [_point(data, tool, model, count) for count in epochs]
        for tool, epochs in EPOCHS.items()
        for model in ("skipgram", "cbow")
    }
    rows = ([*name, *point] for name, points in curves.items() for point in points)
    print_table(["Tool", "Model", "Epochs", "Seconds", "Analogy"], rows)

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for (tool, model), points in curves.items():
        epochs, seconds, scores = zip(*points, strict=True)
        style = "o-" if model == "skipgram" else "s--"
        axes.plot(
            seconds, scores, style, color="C0" if tool == "w2v" else "C1", label=f"{tool} {model}"
        )
        for count, *place in zip(epochs, seconds, scores, strict=True):
            axes.annotate(
                str(count), (place[0], place[1]), xytext=(4, 4), textcoords="offset points"
            )
    axes.set(xlabel="Seconds (labels are epochs)", ylabel="Analogy accuracy, %", xlim=0, ylim=0)
    axes.legend()
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def _point(data: Data, tool: str, model: str, epochs: int) -> tuple[int, float, float]:
    """Each tool with its own defaults."""
    if tool == "gensim":
        _, seconds, vectors = gensim_train(
            data.sentences("en", FRACTION), model=model, epochs=epochs
        )
        return epochs, seconds, data.quality("en", vectors).analogy
    data.train(
        data.prepared("en", FRACTION), "--model", model, "--epochs", 1
    )  # compiles the kernel
    timing, folder = data.train(data.prepared("en", FRACTION), "--model", model, "--epochs", epochs)
    return epochs, timing.seconds, data.quality("en", folder).analogy
