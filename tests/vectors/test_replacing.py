"""Writing over a file or a model: what it keeps, and what a reader sees meanwhile."""

import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import boto3
import fsspec
import numpy as np
import pytest

from tests.helpers import flip_a_byte
from w2v_core import KeyedVectors, Word2Vec
from w2v_core.errors import DamagedError
from w2v_core.store.files import Store
from w2v_core.store.releases import Pointer, begin_releases, publish, release
from w2v_core.vectors.formats import write_vectors
from w2v_core.vectors.formats.streams import replacing


def numbered(number, rows=20):
    """A model whose keys and vectors both say which one it is."""
    keys = [f"{number}-{row}" for row in range(rows)]
    return KeyedVectors.from_arrays(keys, np.full((rows, 4), number, np.float32), [1] * rows)


def number_of(vectors):
    (number,) = {*(int(key.partition("-")[0]) for key in vectors), *vectors.vectors.flat}
    return number


def save_trainable(vectors, path):
    model = Word2Vec(vector_size=4, min_count=1)
    model.build_vocab([vectors.index_to_key])
    model.save(path)


WRITERS = {
    "v.bin": write_vectors,
    "v.txt.gz": write_vectors,
    "v.npy": write_vectors,
    "v.parquet": write_vectors,
    "v.vec": lambda vectors, path: vectors.save_word2vec_format(path, f"{path}.counts"),
    "t.csv": KeyedVectors.save_neighbours,
    "folder": KeyedVectors.save,
    "trainable": save_trainable,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_writer_follows_links_and_keeps_modes(name, tmp_path):
    WRITERS[name](numbered(1), tmp_path / "links" / name)
    links = [path for path in (tmp_path / "links").rglob("*") if path.is_file()]
    before, modes = {}, dict(zip(links, (0o600, 0o664, 0o440), strict=False))
    for link in links:
        real = link.rename(tmp_path / link.name)
        real.chmod(modes[link])
        link.symlink_to(os.path.relpath(real, link.parent))
        before[link] = real.read_bytes()
    WRITERS[name](numbered(2), tmp_path / "links" / name)
    for link in links:
        assert link.is_symlink() and link.read_bytes() != before[link]
        assert stat.S_IMODE(link.stat().st_mode) == modes[link]
    assert not list(tmp_path.rglob("*.partial"))


def test_a_private_file_is_private_while_it_is_written_and_keeps_its_owner(tmp_path):
    path = tmp_path / "v.txt"
    path.touch(0o640)
    os.utime(path, (0, 0))
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    with replacing(path):
        (draft,) = (file.stat() for file in tmp_path.glob("*.partial"))
    for found in (draft, path.stat()):
        assert (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid) == (0o640, *owner)
    assert path.stat().st_mtime > 0


@pytest.mark.parametrize("name", ["v.txt", "v.bin.zip", "v.parquet"])
def test_a_pipe_is_written_to_and_stays_a_pipe(name, tmp_path):
    os.mkfifo(pipe := tmp_path / name)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_vectors(numbered(3), pipe)
    (tmp_path / f"copy.{name}").write_bytes(os.read(reader, 2**16))
    os.close(reader)
    assert pipe.is_fifo() and number_of(KeyedVectors.load(tmp_path / f"copy.{name}")) == 3


def test_a_descriptor_is_written_where_it_stands(tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"before\n")
        numbered(1, rows=1).save_word2vec_format(f"/dev/fd/{log.fileno()}")
        log.write(b"after\n")
    assert (tmp_path / "log").read_text() == "before\n1 4\n1-0 1 1 1 1\nafter\n"


def release_anew(vectors, url):
    store = Store(url)
    begin_releases(store)
    folder = release(store, Pointer.load(store).next_name)
    vectors.save(f"{folder.url}/model")
    folder.write_json("release.json", {})
    publish(store, "key", keep=1)


@pytest.mark.parametrize("on_s3", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("name", "write"), [("m", KeyedVectors.save), ("run", release_anew), ("v.npy", write_vectors)]
)
def test_a_reader_gets_the_old_model_or_the_new(name, write, on_s3, tmp_path, request):
    url = f"{request.getfixturevalue('bucket') if on_s3 else tmp_path}/{name}"
    write(numbered(0), url)
    enough = threading.Event()

    def keep_replacing():
        for number in cycle(range(3)):
            if enough.wait(0.05 if on_s3 else 0.001):
                return
            write(numbered(number), url)

    with ThreadPoolExecutor() as pool:
        writer, changes, last = pool.submit(keep_replacing), 0, 0
        try:
            while changes < (8 if on_s3 else 40) and not writer.done():
                now = number_of(KeyedVectors.load(url))
                changes, last = changes + (now != last), now
        finally:
            enough.set()
    writer.result()


KILLED_SAVE = """
import os, sys, numpy
from w2v_core import KeyedVectors
def replace(draft, place, replace=os.replace):
    replace(draft, place)
    if place.endswith(sys.argv[2]):
        os._exit(0)
os.replace = replace
KeyedVectors.from_arrays(["2-0"], numpy.full((1, 4), 2.0)).save(sys.argv[1])
"""


@pytest.mark.parametrize("last", ["vectors.npy", "vocabulary.json"])
def test_a_save_that_is_killed_between_two_files_leaves_a_whole_model(last, tmp_path):
    numbered(1).save(tmp_path)
    subprocess.run([sys.executable, "-c", KILLED_SAVE, tmp_path, last], check=True)
    assert number_of(KeyedVectors.load(tmp_path)) == 2
    flip_a_byte(tmp_path / "vectors.npy")
    with pytest.raises(DamagedError, match=r"vectors\.npy is damaged"):
        KeyedVectors.load(tmp_path)
    numbered(3).save(tmp_path)
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(("name", "write"), [("m", KeyedVectors.save), ("v.bin", write_vectors)])
def test_what_another_machine_replaced_on_s3_is_read_whole(
    name, write, bucket, tmp_path, monkeypatch
):
    small_blocks = {"default_block_size": 100}  # so that a download needs the object's size
    monkeypatch.setitem(fsspec.config.conf, "s3", small_blocks)
    for number, rows in ((1, 20), (2, 40)):
        write(numbered(number, rows), tmp_path / name)
        for file in filter(os.path.isfile, tmp_path.rglob("*")):
            boto3.client("s3").upload_file(file, bucket[5:], f"a/{file.relative_to(tmp_path)}")
        assert number_of(KeyedVectors.load(f"{bucket}/a/{name}")) == number
        for folder in ("a", f"a/{name}"):
            fsspec.filesystem("s3").ls(f"{bucket}/{folder}")
