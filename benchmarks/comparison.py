"""One training beside gensim's: the same sentences and settings, and a row of a table."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import (
    BASELINE,
    W2V,
    Data,
    Quality,
    Text,
    flags,
    ratio,
    timed,
    training_history,
)
from benchmarks.peers import gensim_train

HEADER = ["Work", "Peer, s", "Ours, s", "Speed-up", "Training alone", "Peer's quality", "Ours"]
_PYTHON_CALL = """
import sys, time
sentences = [line.split() for line in open(sys.argv[1], encoding="utf-8")]
start = time.perf_counter()
from w2v_core import Word2Vec
model = Word2Vec(sentences, sg=1, **{settings})
print(time.perf_counter() - start, model.total_train_time)
model.wv.save(sys.argv[2])
"""


class Comparison(NamedTuple):
    work: str
    peers_seconds: float
    seconds: float
    alone: str = ""  # the speed-up of our epochs alone
    peers_quality: Quality | str = ""
    quality: Quality | str = ""

    @property
    def speed_up(self) -> float:
        return self.peers_seconds / self.seconds

    def cells(self) -> list[Any]:
        return [*self[:3], f"{self.speed_up:.1f}×", *self[3:]]


def command_line(
    data: Data, name: str, text: Text, env: Mapping[str, str] = {}, **changes: Any
) -> Comparison:
    """The whole of `w2v train` beside gensim's `train`. Stored records are emitted beforehand."""
    records = changes.pop("records", "live")
    options = flags(BASELINE | changes | {"min_count": None})
    data.train(data.text("en", 100).prepared, *options, env=env)  # compiles the kernel
    prepared: Path = text.prepared
    if records == "stored":
        prepared = shutil.copytree(prepared, data.fresh("emitted"))
        drawing = {key: BASELINE[key] for key in ("window", "negative", "ns_exponent", "sample")}
        timed(W2V, "emit", prepared, *flags(drawing))
    _, seconds, theirs = gensim_train(text.sentences, **changes)
    ours, folder = data.train(prepared, *options, "--records", records, env=env)
    alone = ratio(seconds, training_history(folder)["seconds"])
    qualities = data.quality("en", theirs), data.quality("en", folder)
    return Comparison(name, seconds, ours.seconds, alone, *qualities)


def python(data: Data, name: str, text: Text) -> Comparison:
    """`Word2Vec(lists)` with its imports, beside gensim's `build_vocab` and `train`."""
    folder, program = data.fresh("python"), _PYTHON_CALL.format(settings=BASELINE)
    printed = timed(sys.executable, "-c", program, text.sentences, folder).stdout
    whole, alone = map(float, printed.split())
    counting, training, theirs = gensim_train(text.sentences)
    qualities = data.quality("en", theirs), data.quality("en", folder)
    return Comparison(name, counting + training, whole, ratio(training, alone), *qualities)
