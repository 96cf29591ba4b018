"""Planning at scale: how large units are, what stays cut as it was, and what a plan costs."""

import gzip
import json
import logging
import random
import threading
from dataclasses import replace

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import SourceFile, Texts, Unit, limits, list_files, plan_units, read_unit
from pipelines.workflows.arrivals import regrouped
from tests.readers.reading import PROSE, TEXT, save, units_of
from tests.readers.test_tables import as_csv
from w2v_core.config import Settings
from w2v_core.errors import UserError

MB, GB = 2**20, 2**30
TABLE = as_csv([["id", "text"], *enumerate(PROSE * 40)])


@pytest.fixture
def tiny_units(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 512)
    monkeypatch.setattr(limits, "UNIT_BYTES", 2048)


def plan(source, known=(), **chosen):
    """`known` goes through JSON, as it does between two runs."""
    known = [Unit.from_json(json.loads(json.dumps(unit.to_json()))) for unit in known]
    return plan_units(list_files([str(source)], "/no/output"), Settings.of(chosen), known)


def lines(units):
    found = (piece for unit in units for piece in read_unit(unit, Settings.of({})))
    return [text for piece in found if isinstance(piece, Texts) for text in piece.texts]


def outlines(units):
    return {tuple((part.file.name, part.span) for part in unit.parts) for unit in units}


@pytest.mark.parametrize(("size", "count"), [(16 * GB - 4096, 4096), (1000 * GB, 32_000)])
def test_units_grow_only_past_16_gb(tmp_path, size, count):
    with save(tmp_path / "a.txt", TEXT * 2000).open("r+b") as file:
        file.truncate(size)  # sparse: it takes no room
    units = plan(tmp_path)
    assert len(units) == count
    assert sum(unit.cost for unit in units) == pytest.approx(size, rel=1e-3)


def test_small_files_make_larger_units_further_into_the_corpus():
    files = [SourceFile(f"/absent/{i:06}.txt", 4 * MB - 5000, "v", 0) for i in range(2**15)]
    units = plan_units(files, Settings.of({}))
    assert [part.file for unit in units for part in unit.parts] == files
    assert 12_000 < len(units) < 16_000
    assert units[:4000] == plan_units(files[:4001], Settings.of({}))[:4000]
    assert 14 * MB < sum(unit.cost for unit in units[-1000:]) / 1000 < 18 * MB


def test_no_range_is_empty_where_a_unit_is_smaller_than_a_block(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNIT_BYTES", 1000)
    assert lines(units_of(save(tmp_path / "a.txt", TEXT * 20))) == PROSE * 20


@pytest.mark.parametrize("seed", range(4))
def test_old_text_is_not_cut_anew_as_the_corpus_grows(tmp_path, monkeypatch, tiny_units, seed):
    monkeypatch.setattr(limits, "UNIT_BYTES", 8192)
    monkeypatch.setattr(limits, "UNITS_GROW_PAST", 50_000)
    rng, known = random.Random(seed), []
    for step in range(6):
        for index in range(8):  # each batch sorts before all the others, and so moves them
            save(tmp_path / f"{9 - step}-{index}.txt", TEXT * rng.choice([1, 5, 40, 70, 200]))
        rng.choice(sorted(tmp_path.iterdir())).touch()
        units = regrouped(plan(tmp_path, known), known)
        assert outlines(known) <= outlines(units)
        known = units
    assert outlines(known) != outlines(plan(tmp_path))  # so it was `known` that kept the cuts
    assert lines(known) == lines(plan(tmp_path))


def test_files_added_at_the_end_change_no_earlier_unit(tmp_path, monkeypatch, tiny_units):
    monkeypatch.setattr(limits, "UNITS_GROW_PAST", 20_000)
    units = []
    for index in range(12):
        save(tmp_path / f"{index:02}.txt", TEXT * 50)
        units, before = plan(tmp_path), units
        assert units[: len(before)] == before
    assert len(units[-1].parts[0].span) > 2 * len(units[0].parts[0].span)


def test_a_file_is_sniffed_again_if_it_or_its_settings_change(tmp_path, tiny_units):
    path = save(tmp_path / "a.txt", TABLE)
    as_table, as_tokens = plan(path), plan(path, pretokenized=True)
    assert len(as_table) == 1 < len(as_tokens)
    assert plan(path, as_table, pretokenized=True) == as_tokens
    assert plan(path, as_tokens) == as_table
    (file,) = list_files([str(path)], "/no/output")
    own = replace(file, reading=(("pretokenized", True),))
    assert outlines(plan_units([own], Settings.of({}), as_table)) == outlines(as_tokens)
    save(path, TABLE.replace("id,text", "so then"))
    assert outlines(plan(path, as_table)) == outlines(as_tokens)


def test_ranges_of_a_file_that_cannot_be_split_still_give_it_once(tmp_path, tiny_units):
    ranges = plan(save(tmp_path / "a.txt", TABLE), pretokenized=True)
    assert lines(ranges) == PROSE * 40


def test_units_stored_without_their_settings_keep_their_ranges(tmp_path, monkeypatch, tiny_units):
    old = plan(save(tmp_path / "a.txt", TEXT * 50).parent)
    monkeypatch.setattr(limits, "UNIT_BYTES", 2**20)
    assert plan(tmp_path, [Unit.from_json(unit.identity()) for unit in old]) == old


def test_a_text_field_is_checked_again_once_its_table_is_gone(tmp_path):
    save(tmp_path / "a.txt", TEXT)
    table = save(tmp_path / "b.csv", TABLE)
    known = plan(tmp_path, text_field="text")
    table.unlink()
    with pytest.raises(UserError, match="no input is a table"):
        plan(tmp_path, known, text_field="text")


def test_the_ranges_of_a_parquet_file_share_its_cost(tmp_path, tiny_units):
    pq.write_table(pa.table({"text": PROSE * 100}), tmp_path / "a.parquet", row_group_size=10)
    costs = [unit.cost for unit in plan(tmp_path)]
    assert len(costs) > 3
    assert sum(costs) == pytest.approx(3 * (tmp_path / "a.parquet").stat().st_size + 4096, abs=20)


@pytest.fixture
def requests_made(caplog):
    """Returns the requests that the S3 server has logged since the last call."""
    caplog.set_level(logging.INFO, logger="werkzeug")

    def since_last_call():
        logged = [record.getMessage() for record in caplog.records if record.name == "werkzeug"]
        caplog.clear()
        return logged

    return since_last_call


def test_only_new_and_large_objects_are_opened(bucket, tiny_units, monkeypatch, requests_made):
    monkeypatch.setattr(limits, "UNIT_BYTES", 8192)
    s3, large = fsspec.filesystem("s3"), (TEXT * 60).encode()
    objects = {f"{i}.txt": large for i in range(4)} | {f"small-{i}.txt": b"x" for i in range(4)}
    objects |= {"a.gz": gzip.compress(large, 0), "z.csv": TABLE.encode()}
    s3.pipe({f"{bucket}/in/{name}": data for name, data in objects.items()})
    requests_made()

    first = plan(f"{bucket}/in", text_field="text")
    made = requests_made()
    assert not [request for request in made if "small" in request]
    assert sum("/in/0.txt" in request for request in made) <= 3  # its size, its start, its version
    assert len(made) <= 3 * 7 + 4  # six large objects, one table for --text-field, and the listing

    assert plan(f"{bucket}/in", first, text_field="text") == first
    again = requests_made()
    assert 0 < len(again) <= 4
    assert not [request for request in again if "/in/" in request.partition("?")[0]]

    known = plan(f"{bucket}/in")
    s3.pipe(f"{bucket}/in/new.txt", large)
    requests_made()
    plan(f"{bucket}/in", known)
    touched = [request for request in requests_made() if "/in/" in request.partition("?")[0]]
    assert touched
    assert all("new.txt" in request for request in touched)


def test_large_objects_are_opened_at_the_same_time(bucket, tiny_units, monkeypatch):
    fsspec.filesystem("s3").pipe({f"{bucket}/{i}.txt": TEXT.encode() * 20 for i in range(6)})
    all_waiting, really_open = threading.Barrier(6, timeout=20), SourceFile.open

    def open_with_the_others(file, *args):
        all_waiting.wait()
        return really_open(file, *args)

    monkeypatch.setattr(SourceFile, "open", open_with_the_others)
    assert len(plan(bucket)) == 6 * 3
