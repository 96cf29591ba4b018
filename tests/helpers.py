"""What tests in many folders share."""

import io
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from pipelines.cli.main import parse
from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.releases import current_output

W2V = str(Path(sys.executable).with_name("w2v"))
TOPICS, WORDS_PER_TOPIC = 8, 12


def w2v(*args, status=0, **options):
    """Runs the installed command as a user would, and checks how it ends."""
    done = subprocess.run([W2V, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def planted_sentences(count=3000, seed=0):
    """Each sentence takes its words, named like t3w7, from one topic."""
    rng = np.random.default_rng(seed)
    return [
        [f"t{topic}w{word}" for word in rng.integers(WORDS_PER_TOPIC, size=rng.integers(2, 14))]
        for topic in rng.integers(TOPICS, size=count)
    ]


def write_sentences(path, sentences):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf-8")
    return path


def topic_purity(words, vectors):
    """The share of each planted word's five nearest neighbours that are of its own topic."""
    topics = np.array([word.split("w")[0] for word in words])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-units @ units.T, axis=1)[:, 1:6]
    return (topics[nearest] == topics[:, None]).mean()


def call(*args):
    """Runs a command in this process, which saves loading Beam or torch again. Returns stdout."""
    parsed = parse(list(map(str, args)))
    with redirect_stdout(io.StringIO()) as stdout:
        parsed.main(parsed)
    return stdout.getvalue()


def purity_of(model):
    vectors = KeyedVectors.load(str(model))
    tables = [vectors]
    if vectors.subwords:  # which could tell a planted word's topic from its name alone
        tables.append(Trained.load(current_output(Store(model))).keyed_vectors(Settings()))
    return min(topic_purity(table.index_to_key, table.vectors) for table in tables)


def stage_files(folder, stage):
    """The checksums of what a stage has committed, in order."""
    return [file.checksum for file in Manifest.load(Store(folder), stage).files()]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
