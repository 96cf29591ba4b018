import json
from contextlib import suppress

import numpy as np
import pytest

from tests.helpers import flip_a_byte
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.archive import read_archive, write_archive
from w2v_core.store.arrays import Npy
from w2v_core.store.files import Store, StoredFile, fingerprint
from w2v_core.store.manifest import Manifest, PartWriter, finished_parts


def test_changes_to_stored_files_are_noticed(tmp_path):
    store = Store(tmp_path)
    file = store.write("data", b"0123456789")
    store.write_json("doc.json", {"numbers": list(range(20))})
    flip_a_byte(tmp_path / "data")
    flip_a_byte(tmp_path / "doc.json")
    with pytest.raises(DamagedError, match="data is damaged"):
        store.read(file)
    with pytest.raises(DamagedError, match=r"doc\.json is damaged"):
        store.read_json("doc.json")


@pytest.mark.parametrize("name", ["../secret", "/etc/hostname", "a/../../secret", "..\\secret"])
def test_a_manifest_cannot_point_outside_its_folder(tmp_path, name):
    with pytest.raises(DamagedError, match="outside"):
        Store(tmp_path / "run").read(StoredFile(name, 1, "0"))


def test_an_archive_with_any_byte_changed_is_refused_or_reads_the_same(tmp_path):
    path, matrix = tmp_path / "model", np.eye(2, dtype=np.float32)
    write_archive(path, {"keys": ["a", "b"]}, {"vectors": matrix})
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for at, mask in enumerate(1 << rng.integers(8, size=len(whole))):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ mask]) + whole[at + 1 :])
        with suppress(UserError):
            header, arrays = read_archive(path)
            assert header["keys"] == ["a", "b"] and np.array_equal(arrays["vectors"], matrix)


def test_a_newer_format_is_refused(tmp_path):
    body = {"format": 99}
    (tmp_path / "doc.json").write_text(json.dumps(body | {"checksum": fingerprint(body)}))
    with pytest.raises(UserError, match="Upgrade"):
        Store(tmp_path).read_json("doc.json")


def test_only_finished_parts_count_and_a_commit_clears_only_our_leftovers(tmp_path):
    store, done, killed = Store(tmp_path), fingerprint(1), fingerprint(2)
    for key in (killed, done):
        writer = PartWriter(store, "stage", key)
        writer.write("bin", b"data")
    writer.finish()
    store.write("stage/notes.txt", b"the user's")
    parts = finished_parts(store, "stage", [done, killed])
    Manifest("stage", list(parts.values()), {}).commit(store)
    assert set(store.sizes("stage")) == {f"stage/{done}.bin", "stage/notes.txt"}
    assert list(finished_parts(store, "stage", [done, killed])) == [done]
    store.remove(f"stage/{done}.bin")
    assert finished_parts(store, "stage", [done]) == {}


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (3000, 100)])
def test_arrays_are_stored_as_numpy_saves_them(tmp_path, shape):
    array = np.asarray(np.random.default_rng(0).random(shape), np.float32)
    array = array[:, :70] if array.ndim == 2 else array  # as a table is, without its padding
    np.save(tmp_path / "expected.npy", array)
    file = Store(tmp_path).write("a.npy", Npy(array))
    assert Store(tmp_path).read(file) == (tmp_path / "expected.npy").read_bytes()
