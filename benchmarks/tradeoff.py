"""Quality against time as epochs grow, on the English corpus. Draws docs/quality-time.svg."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import BASELINE, Data, flags, print_table
from benchmarks.peers import gensim_train, psgnscc_train

PLOT = Path(__file__).parents[1] / "docs/quality-time.svg"
MODELS = {"skipgram": "Skip-gram", "cbow": "CBOW"}
COLOURS = {"w2v": "C0", "w2v, gensim's settings": "C9", "pSGNScc": "C2", "gensim": "C1"}


class Point(NamedTuple):
    tool: str
    model: str
    epochs: int
    seconds: float
    analogy: float


def run(data: Data) -> None:
    points = list(_points(data))
    print_table(["Tool", "Model", "Epochs", "Seconds", "Analogy"], points)
    draw(points)


def _points(data: Data) -> Iterator[Point]:
    sentences, prepared = data.text("en")
    for model in MODELS:
        data.train(data.prepared("en", 100), *flags(BASELINE), "--model", model)  # compiles
        for tool, settings in (("w2v", {"vectors": "blend"}), ("w2v, gensim's settings", BASELINE)):
            for epochs in (1, 2, 5, 15):
                options = flags(settings | {"model": model, "epochs": epochs})
                timing, folder = data.train(prepared, *options)
                yield Point(tool, model, epochs, timing.seconds, data.quality("en", folder).analogy)
        for epochs in (1, 2, 5):
            _, seconds, vectors = gensim_train(sentences, model=model, epochs=epochs)
            yield Point("gensim", model, epochs, seconds, data.quality("en", vectors).analogy)
    for epochs in (1, 2, 5) if data.psgnscc else ():
        seconds, vectors = psgnscc_train(data.psgnscc, sentences, epochs)
        yield Point("pSGNScc", "skipgram", epochs, seconds, data.quality("en", vectors).analogy)


def draw(points: list[Point]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = dict(zip(MODELS, figure.subplots(1, 2, sharex=True, sharey=True), strict=True))
    for (tool, model), group in groupby(points, lambda point: point[:2]):
        curve, axes = list(group), panels[model]
        places = [(point.seconds, point.analogy) for point in curve]
        axes.plot(*zip(*places, strict=True), "o-", color=COLOURS[tool], label=tool)
        for point, place in zip(curve, places, strict=True):
            axes.annotate(point.epochs, place, (4, -10), textcoords="offset points", size=8)
    for model, axes in panels.items():
        axes.set(title=MODELS[model], xscale="log", xlabel="Seconds; labels are epochs")
        axes.set_xticks(ticks := [2, 5, 10, 20, 50, 100, 200], map(str, ticks))
        axes.grid(alpha=0.3)
    panels["skipgram"].set_ylabel("Analogy accuracy, %")
    figure.legend(handles=panels["skipgram"].lines, loc="outside lower center", ncols=len(COLOURS))
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "w2v"}):
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})
