import subprocess
import sys

import numpy as np
import pytest

from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.store.files import Store
from w2v_core.text.rules import TextRules
from w2v_core.vectors.keyed_vectors import load_model
from w2v_core.vectors.model_folder import read_about, save_model


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_round_trip_through_a_run_folder(scheme, tmp_path):
    keys, counts = ["a b", "\t\n", "", "\ud800", 1, "1"], [2**40, 5, 4, 3, 2, 1]
    vectors = KeyedVectors.from_arrays(keys, np.eye(6, dtype=np.float32), counts)
    vectors.set_vecattr("a b", "tag", "noun")
    store = Store(f"{scheme}{tmp_path}") / "model"
    assert read_about(store) is None
    save_model(store, vectors, {"epochs": 5})

    found = KeyedVectors.load(f"{scheme}{tmp_path}")
    assert (found.index_to_key, found.counts.tolist()) == (keys, counts)
    assert found.get_vecattr("a b", "tag") == "noun"
    np.testing.assert_array_equal(found.vectors, vectors.vectors, strict=True)
    assert read_about(store) == {"epochs": 5}


def test_changes_in_memory_never_reach_the_folder(ours, tmp_path):
    ours.save(tmp_path)
    changed = KeyedVectors.load(tmp_path)
    changed["w0"] = np.zeros(12)
    np.testing.assert_array_equal(np.load(tmp_path / "vectors.npy", mmap_mode="r"), ours.vectors)
    changed.save(tmp_path)
    assert not KeyedVectors.load(tmp_path)["w0"].any()
    with pytest.raises(ValueError, match="read-only"):
        KeyedVectors.load(tmp_path, mmap="r")["w0"] = np.ones(12)


def test_queries_are_normalised_as_the_corpus_was(tmp_path):
    rules = TextRules(Settings.of({}), user_dict=("机器学习",))
    KeyedVectors.from_arrays(["nba", "Exact", "exact"], np.eye(3), rules=rules).save(tmp_path)
    found = KeyedVectors.load(tmp_path)
    assert found.rows(["ＮＢＡ", "Exact", "EXACT"]).tolist() == [0, 1, 2]
    assert "nba" not in dict(found.most_similar("NBA"))
    assert found.rules.user_dict == rules.user_dict
    assert "NBA" not in KeyedVectors.from_arrays(["nba"], np.eye(1))


@pytest.mark.parametrize("name", ["vectors.npy", "vocabulary.json"])
@pytest.mark.parametrize("harm", ["flip", "empty", "delete"])
def test_damage_is_named(name, harm, ours, tmp_path):
    ours.save(tmp_path)
    data = bytearray((tmp_path / name).read_bytes())
    data[-9] ^= 1
    (tmp_path / name).unlink()
    if harm != "delete":
        (tmp_path / name).write_bytes(data if harm == "flip" else b"")
    for read in (load_model, read_about):
        with pytest.raises(DamagedError, match=name):
            read(Store(tmp_path))


def test_a_save_clears_what_a_killed_one_left(ours, tmp_path):
    (tmp_path / "vectors.npy.0123abcd.partial").write_bytes(b"half")
    ours.save(tmp_path)
    assert not list(tmp_path.glob("*.partial"))


def test_other_peoples_files_are_not_overwritten(ours, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(UserError, match="not a model folder"):
            ours.save(path)
    with pytest.raises(UserError, match="no model in"):
        KeyedVectors.load(tmp_path)


def test_querying_imports_nothing_heavy(ours, tmp_path):
    ours.rules = TextRules(Settings.of({}))
    ours.save(tmp_path)
    script = (
        "import sys; from pipelines.cli import similar; from w2v_core import KeyedVectors;"
        "KeyedVectors.load(sys.argv[1]).most_similar('W1'); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert not {"torch", "apache_beam", "numba", "pyarrow", "scipy", "sklearn"} & set(modules)
