import shutil
from types import SimpleNamespace

import gensim
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.helpers import call, flip_a_byte, planted_sentences, purity_of, w2v, write_sentences
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.lock import locked


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("run")
    sentences = [*planted_sentences(), ["t0w0"], ["t0w0", "t0w1"]]
    w2v("run", write_sentences(root / "corpus.txt", sentences), "-o", root / "run")
    return root / "run"


@pytest.fixture
def folder(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "run")


def test_raw_text_becomes_vectors_that_answer_normalised_queries(folder):
    assert purity_of(folder) > 0.95
    neighbours = w2v("similar", folder, "Ｔ３Ｗ０", "--topn", 3).stdout.splitlines()
    assert [line[:3] for line in neighbours] == ["t3w"] * 3
    assert "nonesuch" in w2v("similar", folder, "nonesuch", status=2).stderr


def test_records_are_plain_parquet_and_inspect_shows_their_words(folder):
    first = pq.read_table(folder / "records").slice(0, 1).to_pylist()[0]
    words = [line.split("\t")[0] for line in call("inspect", folder, "vocab").splitlines()]
    columns = (first["context"], [first["target"]], first["negatives"])
    shown = "\t".join(" ".join(words[i] for i in ids) for ids in columns)
    assert call("inspect", folder, "records", "--limit", 1) == shown + "\n"


def test_a_changed_setting_reruns_only_what_depends_on_it(folder):
    def fresh(*flags):
        lines = w2v("run", "-o", folder, *flags).stderr.splitlines()
        return {line.split()[0].strip(":") for line in lines if "up to date" not in line}

    assert fresh() == {"remembered"}
    assert fresh("--vectors", "concat") == {"remembered", "export", "diagnosis"}
    assert fresh("--model", "cbow") == {"remembered", "train", "export", "diagnosis"}
    assert KeyedVectors.load(folder).vector_size == 200  # remembered


def test_flags_override_the_config_file(folder, tmp_path):
    (tmp_path / "c.toml").write_text('vectors = "concat"\nunk = true\n', encoding="utf-8-sig")
    call("export", folder, "--config", tmp_path / "c.toml", "--vectors", "input")
    vectors = KeyedVectors.load(folder)
    assert (vectors.vector_size, vectors.index_to_key[-1]) == (100, "<UNK>")


def test_exported_tables_agree_and_gensim_reads_them(folder, tmp_path):
    def table(which, name):
        call("export", folder, "--vectors", which, "--to", tmp_path / name)
        return KeyedVectors.load(tmp_path / name).vectors

    inputs, outputs = table("input", "a.npy"), table("output", "b.parquet")
    assert np.array_equal(table("sum", "c.bin"), inputs + outputs)
    assert np.allclose(table("concat", "d.txt"), np.hstack([inputs, outputs]), atol=1e-6)
    load = gensim.models.KeyedVectors.load_word2vec_format
    assert np.array_equal(load(tmp_path / "c.bin", binary=True).vectors, inputs + outputs)
    assert load(tmp_path / "d.txt").vector_size == 200


def test_mistakes_end_with_status_2_and_a_remedy(tmp_path):
    (tmp_path / "empty.txt").write_text("\n123\n")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "thesis.txt").write_text("mine")
    out = tmp_path / "out"
    for args, message in [
        (("run", tmp_path / "nope", "-o", out), "does not exist"),
        (("run", tmp_path / "empty.txt", "-o", out, "--epochs", 0), "--epochs must be at least 1"),
        (("run", tmp_path / "empty.txt", "-o", out, "--epoch", 2), "--epoch"),
        (("run", tmp_path / "empty.txt", "-o", tmp_path / "mine"), "new or empty folder"),
        (("train", tmp_path / "mine"), "not a w2v folder"),
        (("run", tmp_path / "empty.txt", "-o", out), "corpus is empty"),
    ]:
        assert message in w2v(*args, status=2).stderr
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["thesis.txt"]


def test_too_little_disk_is_found_before_any_record_is_written(planted_folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    with pytest.raises(UserError, match="--records live"):
        call("emit", planted_folder)
    assert not (planted_folder / "records").exists()


def test_the_disk_check_counts_the_tables(planted_folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20_000_000))
    call("prepare", "-o", planted_folder, "--vector-size", 2**14)
    with pytest.raises(UserError, match="and training 38 MB more"):
        call("emit", planted_folder)


def test_records_that_fill_the_disk_are_removed_and_drawn_live(folder):
    last = max((folder / "records").iterdir())
    last.unlink()
    last.symlink_to("/dev/full")
    with pytest.raises(UserError, match=r"No space left.*--records live"):
        call("emit", folder)
    assert "same records live" in w2v("run", "-o", folder, "--alpha", 0.04).stderr
    assert not list((folder / "records").iterdir())
    assert purity_of(folder) > 0.95


@pytest.mark.parametrize(
    "command", ["run -o", "prepare -o", "update -o", "emit", "train", "export", "rollback"]
)
def test_a_second_command_is_kept_out(folder, command):
    with locked(Store(folder)), pytest.raises(UserError, match="Another w2v command"):
        call(*command.split(), folder)


def test_lost_settings_and_manifests_are_not_taken_for_empty_ones(folder):
    for lost, command, message in [
        ("w2v.json", ("train", folder), r"w2v\.json is missing"),
        ("w2v.json", ("inspect", folder, "records"), r"w2v\.json is missing"),
        ("manifests/dedup.json", ("inspect", folder, "dropped"), "has no dedup stage"),
        ("manifests/count.json", ("similar", folder, "nonesuch"), "too rare or absent"),
    ]:
        (folder / lost).unlink(missing_ok=True)
        with pytest.raises(UserError, match=message):
            call(*command)


def test_a_damaged_record_file_is_rebuilt(folder):
    victim = min((folder / "records").iterdir())
    whole = victim.read_bytes()
    flip_a_byte(victim)
    assert victim.name in w2v("run", "-o", folder, "--alpha", 0.04).stderr
    assert victim.read_bytes() == whole
    assert purity_of(folder) > 0.95


def test_training_does_without_deleted_records(folder):
    shutil.rmtree(folder / "records")
    call("train", folder, "--alpha", 0.04)
    assert purity_of(folder) > 0.95


def test_init_from_leaves_no_untrained_twin_of_a_word(folder, tmp_path):
    start = KeyedVectors.from_arrays(["T0W0", "Absent"], np.eye(2, 100, dtype=np.float32))
    start.save_word2vec_format(tmp_path / "start.vec")
    call("train", folder, "--init-from", tmp_path / "start.vec")
    grown = KeyedVectors.load(folder)
    assert [key for key in grown.index_to_key if not key.islower()] == ["Absent"]
    assert grown.most_similar("T0W0")[0][0].startswith("t0w")


def test_input_and_output_on_s3(bucket, tmp_path):
    corpus = write_sentences(tmp_path / "corpus.txt", planted_sentences())
    Store(f"{bucket}/in").write("corpus.txt", corpus.read_bytes())
    w2v("run", f"{bucket}/in", "-o", f"{bucket}/out")
    assert purity_of(f"{bucket}/out") > 0.95
    assert "train: up to date" in w2v("run", "-o", f"{bucket}/out").stderr
