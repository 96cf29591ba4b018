"""A large file that cannot be split."""

import gzip
import json
import logging

import pyarrow as pa

from pipelines.readers import Note, Sequences, SetAside, Texts
from pipelines.stages.raw_shards import SHARD_BYTES, pack, unpack
from tests.helpers import call
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest


def test_one_large_gzip_is_cleaned_on_all_cores_into_the_same_files(tmp_path, caplog):
    def record(number):
        if number % 100 == 7:
            return "{broken"
        text = ["<br>", f"Word{number % 9} half \ud800 a pair", "北京欢迎你"][number % 3]
        return json.dumps({"text": text + " " * 10_000})

    lines = map(record, range(2 * SHARD_BYTES // 10_000))
    (corpus := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode(), 0))
    with caplog.at_level(logging.INFO, "pipelines"):
        for workers in (1, 2):
            call(
                "prepare",
                corpus,
                "-o",
                tmp_path / str(workers),
                "--workers",
                workers,
                "--dedup",
                "none",
            )

    alone, spread = (m for m in caplog.messages if m.startswith("clean ("))
    assert ("shuffled" in alone, "shuffled" in spread) == (False, True)
    one, two = (Manifest.load(Store(tmp_path / name), "clean") for name in "12")
    assert one == two
    assert len(one.files("text.arrow")) == 2
    assert one.counters["dropped: damaged record"]


def test_every_kind_of_piece_travels_unchanged():
    pieces = [
        Texts("caf\udce9.txt line", [1, 1, 5], ["", "a\u2028b\x00", "\ud800"]),
        Texts("a line", [7], [""]),
        Sequences("a row", pa.array([["a", None], None, []])),
        Sequences("a row", pa.array([[1, 2]])[1:]),
        SetAside("a line 3", "damaged record", "{\n"),
        Note("a note"),
    ]
    assert list(unpack(pack(pieces))) == pieces
