"""One training beside gensim's: the same sentences and settings, and a row of a table."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness import BASELINE, W2V, Data, Text, flags, ratio, timed, training_history
from benchmarks.peers import gensim_train

HEADER = ["Work", "gensim, s", "Ours, s", "Speed-up", "Training alone", "gensim's quality", "Ours"]
_PYTHON_CALL = """
import sys, time
sentences = [line.split() for line in open(sys.argv[1], encoding="utf-8")]
start = time.perf_counter()
from w2v_core import Word2Vec
model = Word2Vec(sentences, sg=1, **{settings})
print(time.perf_counter() - start, model.total_train_time)
model.wv.save(sys.argv[2])
"""


def command_line(
    data: Data, name: str, text: Text, env: Mapping[str, str] = {}, **changes: Any
) -> list[Any]:
    """The whole of `w2v train` beside gensim's `train`. Stored records are emitted beforehand."""
    records = changes.pop("records", "live")
    options = flags(BASELINE | changes | {"min_count": None})
    data.train(data.text("en", 100).prepared, *options, env=env)  # compiles the kernel
    prepared: Path = text.prepared
    if records == "stored":
        prepared = shutil.copytree(prepared, data.fresh("emitted"))
        drawing = {key: BASELINE[key] for key in ("window", "negative", "ns_exponent", "sample")}
        timed(W2V, "emit", prepared, *flags(drawing))
    ours, folder = data.train(prepared, *options, "--records", records, env=env)
    _, seconds, theirs = gensim_train(text.sentences, **changes)
    alone = ratio(seconds, training_history(folder)["seconds"])
    qualities = data.quality("en", theirs), data.quality("en", folder)
    return [name, seconds, ours.seconds, ratio(seconds, ours.seconds), alone, *qualities]


def python(data: Data, name: str, text: Text) -> list[Any]:
    """`Word2Vec(lists)` with its imports, beside gensim's `build_vocab` and `train`."""
    folder, program = data.fresh("python"), _PYTHON_CALL.format(settings=BASELINE)
    printed = timed(sys.executable, "-c", program, text.sentences, folder).stdout
    whole, alone = map(float, printed.split())
    counting, training, theirs = gensim_train(text.sentences)
    speed_ups = ratio(counting + training, whole), ratio(training, alone)
    qualities = data.quality("en", theirs), data.quality("en", folder)
    return [name, counting + training, whole, *speed_ups, *qualities]
