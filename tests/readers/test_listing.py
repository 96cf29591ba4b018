import gzip
import io
import os
import pickle
import subprocess
import sys

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import list_files, plan_units, read_unit
from pipelines.readers.listing import SourceFile
from tests.helpers import w2v
from tests.readers.reading import PROSE, TEXT, paragraphs, pieces, save, set_aside, units_of
from w2v_core.config import Settings
from w2v_core.errors import UserError


def names(tmp_path, *inputs):
    files = list_files([str(tmp_path / given) for given in inputs], str(tmp_path / "in/out"))
    return [os.path.relpath(file.url, tmp_path / "in") for file in files]


def test_files_come_once_in_the_order_of_inputs_then_paths(tmp_path):
    for name in ("b.txt", "a.txt", "sub/c.txt", "[2020] 新闻.txt"):
        save(tmp_path / "in" / name, TEXT)
    found = names(tmp_path, "in/b.txt", "in/**/c.*", "in/[2020] 新闻.txt", "in/sub/..")
    assert found == ["b.txt", "sub/c.txt", "[2020] 新闻.txt", "a.txt"]


def test_output_folders_are_never_input(tmp_path):
    for name in ("a.txt", "out/x.txt", "outer.txt", "old/w2v.json", "old/model/words.txt"):
        save(tmp_path / "in" / name, TEXT)
    assert names(tmp_path, "in") == ["a.txt", "outer.txt"]
    assert names(tmp_path, "in/**/*.txt") == ["a.txt", "outer.txt"]
    assert names(tmp_path, "in/old/model/words.txt") == ["old/model/words.txt"]


def test_links_are_followed_once(tmp_path):
    save(tmp_path / "elsewhere/a.txt", TEXT)
    save(tmp_path / "blob", "a linked file\n")
    (tmp_path / "in").mkdir()
    for name, target in {"a": "elsewhere", "b.txt": "blob", "c.txt": "blob", "loop": "in"}.items():
        (tmp_path / "in" / name).symlink_to(tmp_path / target)
    assert paragraphs(tmp_path / "in") == [*PROSE, "a linked file"]


@pytest.mark.parametrize(
    ("given", "message"),
    [("nope", "does not exist"), ("*.csv", "No file matches"), ("empty", "holds no input")],
)
def test_an_input_without_files_is_refused(tmp_path, given, message):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match=message):
        names(tmp_path, given)


def test_what_is_not_text_is_skipped_and_listed(tmp_path):
    folder = tmp_path / ".cache"  # hidden, but named by the user
    save(folder / "a.txt", TEXT)
    save(folder / ".git/config", "[core]")
    save(folder / "photo.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    save(folder / "site.css", "p { color: red }")
    os.mkfifo(folder / "pipe")
    assert paragraphs(folder) == PROSE
    assert [(os.path.basename(place), reason) for place, reason in set_aside(folder)] == [
        ("config", "hidden file"),
        ("photo.txt", "not text"),
        ("pipe", "not text"),
        ("site.css", "not text"),
    ]


def test_a_file_that_changes_after_listing_is_refused(tmp_path):
    (unit,) = units_of(save(tmp_path / "a.txt", TEXT))
    (changed,) = units_of(save(tmp_path / "a.txt", TEXT + "more"))
    assert unit.identity() != changed.identity()
    with pytest.raises(UserError, match=r"a\.txt changed"):
        list(read_unit(pickle.loads(pickle.dumps(unit)), Settings.of({})))


def test_small_files_group_unopened_and_a_new_one_changes_few_units():
    files = [SourceFile(f"/absent/{i:05}.txt", 2000 + i % 7, "v", 0) for i in range(50_000)]
    before = plan_units(files[:20_000] + files[20_001:], Settings.of({}))
    after = plan_units(files, Settings.of({}))
    assert [part.file for unit in after for part in unit.parts] == files
    assert 50 < len(after) < 150
    assert len(set(after) - set(before)) <= 2


def test_s3_listing_goes_past_its_first_page(bucket):
    s3 = fsspec.filesystem("s3")
    s3.pipe({f"{bucket}/in/{i:04}.txt": b"x" for i in range(1001)} | {f"{bucket}/in/o/a": b"x"})
    files = list_files([f"{bucket}/in"], f"{bucket}/in/o")
    assert [file.url for file in files] == [f"{bucket}/in/{i:04}.txt" for i in range(1001)]


def test_s3_objects_are_read_and_watched_for_change(bucket):
    s3 = fsspec.filesystem("s3")
    s3.pipe({f"{bucket}/a.txt.gz": gzip.compress(TEXT.encode()), f"{bucket}/b.txt": b"first"})
    assert paragraphs(f"{bucket}/*.txt*") == [*PROSE, "first"]
    (unit,) = units_of(f"{bucket}/b.txt")
    s3.pipe(f"{bucket}/b.txt", b"later")
    with pytest.raises(UserError, match="changed"):
        list(read_unit(unit, Settings.of({})))
    with pytest.raises(UserError, match="does not exist"):
        pieces(f"{bucket}/c.txt")


def test_plain_text_loads_no_heavy_library(tmp_path):
    script = (
        "import sys; from tests.readers.reading import paragraphs; paragraphs(sys.argv[1]);"
        "print({'apache_beam', 'torch', 'pyarrow', 'lxml', 'ijson'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", script, save(tmp_path / "a.txt", TEXT)]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_prepare_reads_from_and_writes_to_s3(bucket):
    pq.write_table(pa.table({"text": PROSE[:1]}), parquet := io.BytesIO())
    fsspec.filesystem("s3").pipe(f"{bucket}/in/a.parquet", parquet.getvalue())
    w2v("prepare", f"{bucket}/in", "-o", f"{bucket}/in/out", "--min-count", 1, "--workers", 1)
    found = w2v("inspect", f"{bucket}/in/out", "sentences").stdout
    assert found == "the quick brown fox jumps over the lazy dog twice\n"
