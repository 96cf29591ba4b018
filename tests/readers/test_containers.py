import bz2
import gzip
import io
import lzma
import random
import tarfile
import tracemalloc
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import Texts, limits, read_unit
from tests.readers.reading import PROSE, TEXT, paragraphs, pieces, save, set_aside, units_of
from w2v_core.config import Settings
from w2v_core.errors import UserError


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


PACKERS = {
    "GZ": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"a.md": data}),
    "tar": lambda data: tarred({"./a.md": data}),
    "tgz": lambda data: gzip.compress(tarred({"a.md.xz": lzma.compress(data)})),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_the_format_inside_is_read(tmp_path, suffix):
    packed = PACKERS[suffix](("# " + TEXT).encode("gbk"))
    assert paragraphs(save(tmp_path / f"a.md.{suffix}", packed)) == PROSE


@pytest.mark.parametrize("suffix", ["GZ", "bz2", "xz", "zst"])
def test_joined_streams_are_read_to_the_end(tmp_path, suffix):
    assert paragraphs(save(tmp_path / "a", PACKERS[suffix](TEXT.encode()) * 2)) == PROSE * 2


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_truncated_file_fails_by_name(tmp_path, suffix):
    packed = PACKERS[suffix](random.Random(0).randbytes(20_000).hex().encode())
    with pytest.raises(UserError, match=rf"a\.{suffix}.* is truncated"):
        pieces(save(tmp_path / f"a.{suffix}", packed[: len(packed) // 2]))


@pytest.mark.parametrize("length", [1024, 1100])
def test_a_tar_cut_between_members_fails(tmp_path, length):
    with pytest.raises(UserError, match="truncated"):
        pieces(save(tmp_path / "a.tar", tarred({"a": b"one", "b": b"two"})[:length]))


def test_archive_members_are_each_read_or_listed(tmp_path):
    pq.write_table(pa.table({"text": PROSE}), parquet := io.BytesIO())
    members = {
        "a.txt": TEXT.encode("utf-16"),
        "__MACOSX/._a.txt": b"\0\5\x16\7",
        "b.jpg": b"\xff\xd8\xff\xe0" + bytes(range(200)),
        "c.docx": zipped({"[Content_Types].xml": b"<Types>not prose</Types>"}),
        "inner.zip": zipped({"d.parquet": parquet.getvalue()}),
    }
    path = save(tmp_path / "x.zip", zipped(members))
    assert paragraphs(path) == PROSE * 2
    assert pieces(path, Texts)[-1].source == f"{path}!/inner.zip!/d.parquet row"
    assert set_aside(path) == [
        (f"{path}!/__MACOSX/._a.txt", "hidden file"),
        (f"{path}!/b.jpg", "not text"),
        (f"{path}!/c.docx", "not text"),
    ]


def test_a_chained_url_picks_members(tmp_path):
    path = save(tmp_path / "x.zip", zipped({"a.txt": TEXT, "b.log": "left out"}))
    assert paragraphs(f"zip://*.txt::{path}") == PROSE


def test_limits_on_nesting_ratio_and_paths(tmp_path, monkeypatch):
    nested = TEXT.encode()
    for _ in range(limits.MAX_CONTAINER_DEPTH + 1):
        nested = gzip.compress(nested)
    with pytest.raises(UserError, match="nested more than"):
        pieces(save(tmp_path / "a.gz", nested))
    with pytest.raises(UserError, match="points outside"):
        pieces(save(tmp_path / "a.tar", tarred({"../a.txt": b"text"})))
    monkeypatch.setattr(limits, "RATIO_FREE_BYTES", limits.MB)
    with pytest.raises(UserError, match="more than 500 times"):
        pieces(save(tmp_path / "a.gz", gzip.compress(b"a " * limits.MB)))


def test_a_large_compressed_line_streams(tmp_path):
    (unit,) = units_of(save(tmp_path / "a.gz", gzip.compress(b"some words " * 4_000_000, 1)))
    tracemalloc.start()
    size = sum(len(text) for piece in read_unit(unit, Settings.of({})) for text in piece.texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 44_000_000
    assert peak < 12 * limits.MB
