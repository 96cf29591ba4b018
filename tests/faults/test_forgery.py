"""Files whose checksums are right and whose claims are false, met with little memory and time."""

import io
import resource
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from tests.faults.faulting import attempt
from tests.vectors.test_formats import npy_claiming
from w2v_core.records.stored import StoredDraw, to_parquet
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Manifest
from w2v_core.text.shards import Sentences

pytestmark = pytest.mark.faults
BILLIONS = 9_000_000_000
CAPS = {
    "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30)),
    "timeout": 90,
}


@pytest.fixture
def folder(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "run")


def forge(folder, stage, suffix, change):
    """Rewrites the first such file of a stage, and has the manifest vouch for it."""
    store = Store(folder)
    manifest = Manifest.load(store, stage)
    files = manifest.parts[0].files
    files[suffix] = store.write(files[suffix].name, change(store.read(files[suffix])))
    manifest.commit(store)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("v.txt", b"%d 2\na 1 2\n" % BILLIONS),
        ("v.bin", b"%d 2\na " % BILLIONS + bytes(8)),
        ("v.npy", npy_claiming((BILLIONS, 2))),
    ],
    ids=["txt", "bin", "npy"],
)
def test_a_vector_file_that_claims_billions_of_rows(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert str(BILLIONS) in attempt("similar", tmp_path / name, "a", **CAPS)


def test_a_trained_table_that_claims_billions_of_rows(folder):
    forge(folder, "train", "inputs.npy", lambda _: npy_claiming((BILLIONS, 2)))
    assert "inputs.npy should hold" in attempt("export", folder, "--vectors", "sum", **CAPS)


def test_a_saved_model_that_claims_billions_of_rows(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("vectors.npy", npy_claiming((BILLIONS, 2)))
    script = "import sys, w2v_core; w2v_core.Word2Vec.load(sys.argv[1])"
    command = [sys.executable, "-c", script, tmp_path / "model"]
    stderr = subprocess.run(command, capture_output=True, text=True, **CAPS).stderr
    assert "UserError" in stderr.splitlines()[-1]


@pytest.mark.parametrize(("stage", "bad"), [("ids", -1), ("records", 2**31 - 1)])
def test_ids_out_of_range_stop_training(folder, stage, bad):
    def in_a_shard(data):
        shard = Sentences.from_bytes(data)
        return replace(shard, ids=np.full_like(shard.ids, bad)).to_bytes()

    def in_records(data):
        settings = Manifest.load(Store(folder), "records").about["settings"]
        draw = StoredDraw(data, "", 96, settings["negative"])
        batches = (draw.records(range(b, b + 1)) for b in range(draw.batch_count))
        return to_parquet(b._replace(targets=np.full_like(b.targets, bad)) for b in batches)

    forge(folder, stage, *(("arrow", in_a_shard) if stage == "ids" else ("parquet", in_records)))
    assert "outside its vocabulary" in attempt("train", folder, "--alpha", 0.04, **CAPS)


def test_a_file_outside_the_folder_is_neither_used_nor_removed(corpus, folder, tmp_path):
    manifest = Manifest.load(Store(folder), "ids")
    files = manifest.parts[0].files
    outside = (folder / files["arrow"].name).rename(tmp_path / files["arrow"].name.split("/")[1])
    files["arrow"] = StoredFile.of(f"../{outside.name}", outside.read_bytes())
    manifest.commit(Store(folder))
    assert "outside itself" in attempt("train", folder, "--records", "live", "--seed", 2, **CAPS)
    assert attempt("prepare", corpus, "-o", folder, **CAPS) is None
    assert outside.exists() and list((folder / "ids").iterdir())


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("suffix", ["zip", "tar"])
def test_an_archive_member_outside_its_archive(tmp_path, suffix, absolute):
    path, text = tmp_path / f"in.{suffix}", b"some words\n"
    name = str(tmp_path / "escaped.txt") if absolute else "../escaped.txt"
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(name, text)
    else:
        with tarfile.open(path, "w") as archive:
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    assert "points outside" in attempt("prepare", path, "-o", tmp_path / "run", **CAPS)
    assert not list(tmp_path.rglob("escaped.txt"))
