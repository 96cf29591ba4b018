"""A folder opens alike from its manifests and from their indexes."""

import ctypes
import multiprocessing
import shutil

import pyarrow as pa
import pytest

from tests.helpers import call, flip_a_byte, planted_sentences, write_sentences
from w2v_core.config import Settings
from w2v_core.records import index
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.room import discard
from w2v_core.records.stored import StoredRecords
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Manifest


@pytest.fixture(scope="module")
def emitted_once(prepared_once, tmp_path_factory):
    folder = shutil.copytree(prepared_once, tmp_path_factory.mktemp("index") / "run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "FEWEST_INDEXED", 1)
        call("prepare", "-o", folder)
        call("emit", folder, "--epochs", 3)
    return folder


@pytest.fixture
def folder(emitted_once, tmp_path):
    return shutil.copytree(emitted_once, tmp_path / "run")


def find(folder, **chosen):
    prepared = PreparedCorpus(Store(folder))
    settings = fit_defaults(Settings.of({"epochs": 3} | chosen), prepared.vocabulary.counts)
    return StoredRecords.find(prepared, settings)


def files_found(folder):
    stored = find(folder)
    return [*stored.prepared.shards, *(stored.file_of(epoch, 0) for epoch in range(3))]


def files_committed(folder):
    return [f for stage in ("ids", "records") for f in Manifest.load(Store(folder), stage).files()]


def test_an_indexed_folder_opens_with_no_manifest_parsed_and_no_listing(folder, monkeypatch):
    expected = files_committed(folder)
    monkeypatch.delattr(Manifest, "load")
    monkeypatch.delattr(Store, "sizes")
    assert files_found(folder) == expected


@pytest.mark.parametrize("harm", [flip_a_byte, lambda path: path.unlink()], ids=["damaged", "gone"])
@pytest.mark.parametrize("name", [*index.index_names("ids"), *index.index_names("records")])
def test_the_manifest_stands_in_for_its_index(folder, name, harm):
    harm(folder / name)
    assert files_found(folder) == files_committed(folder)


def test_an_index_of_an_earlier_manifest_is_passed_over(folder, tmp_path):
    before = PreparedCorpus(Store(folder)).fingerprint
    corpus = write_sentences(tmp_path / "other.txt", planted_sentences(seed=1))
    call("prepare", corpus, "-o", folder, "--pretokenized")  # too small to be indexed
    prepared = PreparedCorpus(Store(folder))
    assert (folder / index.index_names("ids")[0]).exists()
    assert prepared.fingerprint != before
    assert list(prepared.shards) == Manifest.load(Store(folder), "ids").files()
    assert find(folder) is None


def test_records_are_found_only_if_all_are_there_for_these_settings(folder):
    assert find(folder, epochs=2)
    assert not find(folder, epochs=4)
    assert not find(folder, seed=2)
    stored, last = find(folder), max(folder.glob("records/*"))
    last.write_bytes(last.read_bytes()[:-1])
    assert not find(folder)
    assert stored.open(1, 0) and not stored.open(2, 0)
    discard(Store(folder))
    assert not find(folder, epochs=1) and not list(folder.glob("manifests/records*.*"))


def overwrite_in_a_worker(sent):
    ctypes.c_int64.from_address(sent.table["size"].chunk(0).buffers()[1].address).value = 7


def require_overwritten(sent):
    assert sent.file(0, "a") == StoredFile("a", 7, "00000000000000ff")


@pytest.mark.slow
def test_spawned_workers_read_one_copy_of_an_index():
    """What one writes there, as no real worker does, the next one sees."""
    sent = index.Index({}, pa.table({"size": [1], "checksum": [255]}))
    for work in (overwrite_in_a_worker, require_overwritten):
        worker = multiprocessing.get_context("spawn").Process(target=work, args=(sent,))
        worker.start()
        worker.join(120)
        assert worker.exitcode == 0
