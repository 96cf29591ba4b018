import os
import shutil
import subprocess
import time

import numpy as np
import pytest

from tests.helpers import (
    W2V,
    call,
    flip_a_byte,
    planted_sentences,
    purity_of,
    stage_files,
    w2v,
    write_sentences,
)
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.releases import Pointer
from w2v_core.store.run_folder import last_run


def update(root, *flags, status=0):
    return w2v(
        "update", root / "in", "-o", root / "run", "--settle", 0, *flags, status=status
    ).stderr


def notes(root, number):
    return Store(root / "run").read_json(f"releases/{number:06}/release.json")


def current(root):
    return Pointer.load(Store(root / "run")).current


@pytest.fixture(scope="module")
def day_one(tmp_path_factory):
    root = tmp_path_factory.mktemp("day-one")
    twice_three = [["t0w0", "slow", f"t0w{i}"] for i in range(3)]
    write_sentences(root / "in/day1.txt", planted_sentences() + twice_three)
    update(root)
    return root


@pytest.fixture
def root(day_one, tmp_path):
    return shutil.copytree(day_one, tmp_path / "copy")


def add_day(root, day):
    repeats = planted_sentences()[:50]
    words = [["t0w1", "slow", f"t0w{i}"] for i in range(3)] + [["t1w1", f"new{day}"] * 5]
    return write_sentences(root / f"in/day{day}.txt", planted_sentences(300, day) + words + repeats)


def test_an_update_equals_a_full_run_and_keeps_the_space(root, tmp_path):
    assert "nothing is new" in update(root)
    before = KeyedVectors.load(root / "run")
    add_day(root, 2)
    assert "from scratch" not in update(root)  # a small new file leaves the old one's unit alone
    call("prepare", root / "in", "-o", tmp_path / "full")
    assert stage_files(root / "run", "vocab") == stage_files(tmp_path / "full", "vocab")
    after = KeyedVectors.load(root / "run")
    assert after.get_vecattr("slow", "count") == 6
    assert sorted(notes(root, 2)["new_words"]) == ["new2", "slow"]
    cosines = [before.get_vector(w, norm=True) @ after.get_vector(w, norm=True) for w in before]
    assert np.mean(cosines) == pytest.approx(1 - notes(root, 2)["drift"], abs=1e-4)
    assert np.mean(cosines) > 0.95

    assert call("rollback", root / "run") == "000001\n"
    assert np.array_equal(KeyedVectors.load(root / "run").vectors, before.vectors)
    assert "nothing is new" in update(root)  # or the next night would undo the rollback
    with pytest.raises(UserError, match="no earlier release"):
        call("rollback", root / "run")
    with pytest.raises(UserError, match="w2v update"):
        call("train", root / "run")


@pytest.mark.parametrize("harm", [flip_a_byte, os.remove])
def test_releases_outlive_harm_to_their_pointer(root, harm):
    before = KeyedVectors.load(root / "run")
    harm(root / "run/current.json")
    for command in (("update", "-o"), ("run", "-o"), ("export",)):
        with pytest.raises(UserError, match="w2v rollback DIR --to"):
            call(*command, root / "run")
    (root / "run/current.json").unlink(missing_ok=True)
    call("rollback", root / "run", "--to", "000001")
    assert np.array_equal(KeyedVectors.load(root / "run").vectors, before.vectors)


def test_the_gate_holds_a_release_until_told_otherwise(root):
    update(root, "--full", "--seed", 7, "--max-drift", 1e-9, status=4)
    assert current(root) == "000001"
    assert "train: up to date" in update(root, "--full", "--max-drift", 0.1)
    assert current(root) == "000002"  # another seed, so it passed only by being aligned


def test_the_gate_holds_a_release_whose_score_fell(root):
    pairs = [f"t0w0\tt{t}w{w}\t{int(t == 0)}" for t in (0, 1) for w in range(1, 12)]
    (root / "pairs.tsv").write_text("\n".join(pairs))
    untrained = ("--full", "--alpha", 1e-9, "--vectors", "input")
    flags = (*untrained, "--max-drift", 2, "--pairs", root / "pairs.tsv")
    assert "pairs:pairs fell" in update(root, *flags, status=4)
    assert last_run(Store(root / "run"))["benchmarks"] == [["pairs", str(root / "pairs.tsv")]]


@pytest.mark.slow
def test_a_benchmark_gates_until_it_is_reset(root):
    (root / "pairs.tsv").write_text("t0w0\tt0w1\t9\nt0w0\tt1w1\t1\nt2w0\tt2w1\t8\n")
    update(root, "--pairs", root / "pairs.tsv")
    assert "remembered: --pairs" in update(root, "--full")
    assert "pairs:pairs" in notes(root, int(current(root)))["previous_scores"]
    (root / "pairs.tsv").unlink()
    add_day(root, 2)
    assert "pairs.tsv does not exist" in update(root, status=2)
    assert "published" in update(root, "--reset", "pairs")
    assert "pairs" not in update(root).replace(str(root), "")


def counts(root):
    return {word: int(n) for word, n in map(str.split, lines_of(root, "vocab"))}


def lines_of(root, view):
    return call("inspect", root / "run", view).splitlines()


KINDS = {
    "text": ((), "", "{0} {1} {0}\n<b></b>\n"),
    "tokens": (("--pretokenized",), "", "{0} {1} {0}\n \n"),
    "events": (
        ("--user-field", "u", "--item-field", "i", "--time-field", "t"),
        "u,i,t\n",
        "{0},{0},2024-01-01\n{0},{1},2024-01-02\n{0},{0},2024-01-03\n",
    ),
}


@pytest.mark.parametrize(
    ("kind", "mode", "flags"),
    [
        ("text", "w", ()),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("text", "a", ("--full",)),
                ("text", "a", ("--no-strip-urls",)),  # what is stored is of no use then
                ("tokens", "w", ("--full",)),
                ("events", "w", ()),
            ]
        ),
    ],
)
def test_a_busy_file_keeps_its_old_text_and_holds_up_no_neighbour(tmp_path, kind, mode, flags):
    reading, header, rows = KINDS[kind]

    def write(name, word):
        (path := tmp_path / f"in/{name}.txt").write_text(header + rows.format(word, "all"))
        return path

    (tmp_path / "in").mkdir()
    gone, log, _, _ = map(write, "abcd", ("gone", "logged", "draft", "steady"))
    call("prepare", tmp_path / "in", "-o", tmp_path / "run", "--min-count", 1, *reading)
    gone.unlink()
    write("c", "final")
    with log.open(mode) as busy:
        print("half", end="", file=busy, flush=True)
        update(tmp_path, *flags)
        assert counts(tmp_path) == {"all": 3, "logged": 2, "final": 2, "steady": 2}
        assert len(lines_of(tmp_path, "dropped")) == (3 if kind == "text" else 0)
        if kind == "tokens":  # and again, from the part that it was carried into
            write("c", "again")
            update(tmp_path, "--max-drift", 2)
            assert counts(tmp_path) == {"all": 3, "logged": 2, "again": 2, "steady": 2}


@pytest.mark.slow
def test_a_rotated_log_counts_once(tmp_path):
    log = write_sentences(tmp_path / "in/app.log", [["one", "two"]] * 5)
    update(tmp_path, "--pretokenized")
    log.rename(log.with_suffix(".log.1"))
    with log.open("w"):
        update(tmp_path)
    assert counts(tmp_path) == {"one": 5, "two": 5}


@pytest.mark.slow
def test_files_that_were_only_touched_are_not_new(root):
    update(root)  # the copy has moved them
    add_day(root, 2)
    update(root)
    for path in (root / "in").iterdir():
        path.chmod(0o600)
    assert "nothing is new" in update(root)


@pytest.mark.slow
def test_updates_follow_a_run_from_other_vectors_and_close_the_gate_again(tmp_path):
    write_sentences(tmp_path / "in/day1.txt", planted_sentences())
    start = KeyedVectors.from_arrays(["t0w0", "absent"], np.eye(2, 8, dtype=np.float32))
    start.save_word2vec_format(tmp_path / "start.vec")
    w2v("run", tmp_path / "in", "-o", tmp_path / "run", "--init-from", tmp_path / "start.vec")
    add_day(tmp_path, 2)
    update(tmp_path, "--max-drift", 2)
    assert np.array_equal(KeyedVectors.load(tmp_path / "run")["absent"], start["absent"])
    assert not list((tmp_path / "run").glob("model/*"))
    update(tmp_path, "--vectors", "concat", status=4)
    call("export", tmp_path / "run", "--to", tmp_path / "current.vec")
    assert KeyedVectors.load(tmp_path / "current.vec").vector_size == 8


@pytest.mark.slow
def test_deleted_and_busy_files_and_retention(root):
    second = add_day(root, 2)
    update(root, "--keep", 2)
    with second.open("a") as grown, add_day(root, 3).open("a"):
        print("grown " * 9, file=grown, flush=True)
        log = update(root)
    assert log.count("still being written") == 2
    assert "nothing is new" in log  # day 2 stays as it was taken in
    update(root)
    assert sorted(notes(root, 3)["new_words"]) == ["grown", "new3"]
    second.unlink()
    update(root)
    assert sorted(notes(root, 4)["lost_words"]) == ["grown", "new2"]
    assert sorted(path.name for path in (root / "run/releases").iterdir()) == ["000003", "000004"]
    assert len(list((root / "run/segment").iterdir())) == len(stage_files(root / "run", "segment"))


@pytest.mark.slow
def test_watch_takes_files_as_they_arrive(root):
    watcher = subprocess.Popen([W2V, "update", root / "in", "-o", root / "run", "--watch", "0.2"])
    try:
        for day in (2, 3):
            add_day(root, day)
            deadline = time.monotonic() + 120
            while current(root) != f"{day:06}":
                assert watcher.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
    finally:
        watcher.kill()
    assert "new3" in KeyedVectors.load(root / "run")


@pytest.mark.slow
def test_overlapping_updates_on_s3_follow_a_run(bucket, tmp_path):
    write_sentences(tmp_path / "in/day1.txt", planted_sentences())
    w2v("run", tmp_path / "in", "-o", bucket, "--records", "live")
    write_sentences(tmp_path / "in/day2.txt", planted_sentences(300, 2))
    rivals = [subprocess.Popen([W2V, "update", "-o", bucket]) for _ in range(2)]
    assert sorted(rival.wait() for rival in rivals) == [0, 2]
    assert Pointer.load(Store(bucket)).history == ["000001", "000002"]
    assert purity_of(bucket) > 0.95
