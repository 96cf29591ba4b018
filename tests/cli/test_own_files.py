"""Exports never replace what a run reads or keeps, and a later run does not train on them."""

import gzip
import os
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import SetAside, limits, list_files, plan_units, read_unit
from tests.helpers import call, planted_sentences, w2v, write_sentences
from w2v_core import KeyedVectors, Word2Vec
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.vectors.formats import write_vectors

PROSE = "The quick brown fox jumps over the lazy dog.\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A trained run, among everything that it was given, and links to some of that."""
    root = tmp_path_factory.mktemp("project")
    write_sentences(root / "corpus/a.txt", planted_sentences(1000))
    write_sentences(root / "elsewhere/b.txt", planted_sentences(10, seed=1))
    (root / "corpus/linked").symlink_to(root / "elsewhere")
    texts = {
        "corpus/metadata.tsv": f"text\n{PROSE}", "corpus/x.vocab.json": '[{"text": "a b"}]',
        "extra.csv": f"text\n{PROSE}", "dict.txt": "机器学习\n", "stop.txt": "the\n",
        "config.toml": "epochs = 1\n", "pairs.tsv": "t0w1\tt0w2\t9\nt0w1\tt1w2\t1\nt2w1\tt2w2\t8\n",
    }  # fmt: skip
    for name, text in texts.items():
        (root / name).write_text(text, "utf-8")
    write_vectors(KeyedVectors.from_arrays(["t0w0"], np.ones((1, 8))), root / "start.npy")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        flags = "--user-dict dict.txt --stop-words stop.txt --records live --workers 1"
        call("prepare", "corpus", "e*.csv", "-o", "run", "--config", "config.toml", *flags.split())
        call("train", "run", "--init-from", "start.npy", "--pairs", "pairs.tsv")
    (root / "soft.txt").symlink_to("corpus/a.txt")
    (root / "door").symlink_to("run/model")
    os.link(root / "corpus/a.txt", root / "hard.txt")
    os.link(root / "run/model/vectors.npy", root / "hard.npy")
    shutil.copytree(root / "run/model", root / "shipped")
    call("export", root / "run", "--to", root / "v.parquet")
    return root


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"export run --to {target}"
            for target in (
                *("corpus/a.txt", "run/../corpus/./a.txt", "file://{root}/corpus/a.txt"),
                *("soft.txt", "hard.txt", "elsewhere/b.txt", "corpus/x.npy"),
                *("dict.txt", "stop.txt", "start.npy", "shipped/vectors.npy"),
                *("run/model/vectors.npy", "door/vectors.npy", "hard.npy", "run/vocab/new.parquet"),
            )
        ),
        *(
            f"report run --to {target}"
            for target in (
                *("config.toml", "start.vocab.json", "run/w2v.json", "run/current.json"),
                *("run/manifests/ids.json", "run/releases/000001/model/model.json"),
            )
        ),
        "report run --projector corpus",
        "report run --pairs v.parquet --to v.parquet",
        "similar run --table pairs.tsv",
        "similar run --table extra.csv",
        "similar door --table extra.csv",
        "similar v.parquet --table ./v.parquet",
        "similar v.parquet --allow extra.csv --table extra.csv",
    ],
)
def test_inputs_and_own_files_are_not_written_over(project, command, monkeypatch):
    monkeypatch.chdir(project)
    before = contents(project)
    with pytest.raises(UserError, match="must not be written over"):
        call(*command.format(root=project).split())
    assert contents(project) == before


def test_the_same_holds_on_s3(project, bucket, tmp_path):
    Store(bucket).fs.put(f"{project}/run/model/", f"{bucket}/run/model/", recursive=True)
    Store(bucket).write("in/a.csv", f"text\n{PROSE}".encode())
    Store(bucket).write_json("run/w2v.json", {"inputs": [f"{bucket}/in"], "settings": {}})
    for target in (f"{bucket}/in/a.csv", f"s3a{bucket[2:]}/run/vocab/0.parquet"):
        with pytest.raises(UserError, match="must not be written over"):
            call("similar", f"{bucket}/run", "--table", target)
    for _ in range(2):
        call("similar", f"{bucket}/run", "--table", f"{bucket}/in/table[1].csv")


def pieces(path, **settings):
    chosen = Settings.of(settings)
    units = plan_units(list_files([str(path)], "/nowhere"), chosen)
    return [piece for unit in units for piece in read_unit(unit, chosen)]


def is_ours(piece):
    return isinstance(piece, SetAside) and piece.reason == "w2v output"


def test_exports_into_the_corpus_can_be_repeated_and_are_set_aside(project):
    run, out = project / "run", project / "corpus/out"
    vocabulary = call("inspect", run, "vocab")
    for _ in range(2):
        for name in ("v.txt", "v.bin", "v.vec.gz", "v.txt.zip", "v.npy", "v.parquet.xz"):
            call("export", run, "--to", out / name)
        for name in ("n.csv", "n.tsv.bz2", "n.parquet"):
            call("similar", run, "--table", out / name)
        call("report", run, "--map-size", 2, "--to", out / "r.html", "--projector", out)
        call("export", run, "--to", run / "beside.bin")
    shutil.copytree(run / "model", out / "copy")
    shutil.copytree(run / "train", out / "tables")
    (out / "v.txt.gz.0123abcd.partial").write_bytes(gzip.compress(b"1 1\na 1")[:-9])
    call("prepare", "-o", run, "--workers", 1)
    assert call("inspect", run, "vocab") == vocabulary
    dropped = [line.split("\t") for line in call("inspect", run, "dropped").splitlines()]
    places = {place.partition("!")[0] for reason, place, *_ in dropped if reason == "w2v output"}
    assert places == {str(path) for path in contents(out)}


@pytest.mark.parametrize("settings", [{}, {"pretokenized": True}, {"encoding": "utf-16-le"}])
def test_large_exports_of_any_keys_are_set_aside_once(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 2**12)
    monkeypatch.setattr(limits, "UNIT_BYTES", 2**14)
    keys = [f"{start}{row}" for row in range(200) for start in ('词"', "=,", "[a]", "\\")]
    numbers = np.random.default_rng(0).standard_normal((len(keys), 10), np.float32)
    vectors = KeyedVectors.from_arrays(keys, numbers, [1] * len(keys))
    for name in ("v.txt", "v.txt.gz", "v.bin", "v.npy", "v.parquet"):
        write_vectors(vectors, tmp_path / name)
    vectors.save_word2vec_format(tmp_path / "glove", write_header=False)
    vectors.save_neighbours(tmp_path / "n.csv.gz")
    vectors.save_neighbours(tmp_path / "n.tsv")
    vectors.save(tmp_path / "model")
    found = pieces(tmp_path, **settings)
    assert all(map(is_ours, found)) and len(found) == len(contents(tmp_path))


def test_a_saved_trainable_model_is_set_aside(tmp_path):
    model = Word2Vec(min_count=1)
    model.build_vocab([PROSE.split()])
    model.save(tmp_path / "model")
    assert {is_ours(piece) for piece in pieces(tmp_path)} == {True}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("vectors.txt", PROSE),
        ("a.txt", f"2 2\n{PROSE}{PROSE}"),
        ("a.txt", f"2 2\na 0.5 -0.5\nb 0.1 0.2\n{PROSE}"),
        ("a.txt", f"2 2\na 0.5 -0.5\nb 0.1 0.2\n{PROSE.strip()}"),
        ("a.txt", "99999 2\n" + "".join(f"w{i} 0.5 -0.5\n" for i in range(30000)) + PROSE),
        ("a.txt", "3 2\n1 2 3\n4 5 6\n7 8 -9\n"),
        ("a.txt", "3 2\n1 2 0.5\n2 3 -0.5\n3 1 0.1\n"),
        ("a.txt", "2 1\napples 1.50\npears 2.25\n"),
        ("a.txt", "2 1\nsome text\nmore text\n"),
        ("a.txt", "1 2 3 4 5 6 7 8 9 10\n2 3 4 5 6 7 8 9 10 -1\n"),
        ("a.txt", f"key,rank,neighbour,cosine\n{PROSE}"),
        ("vocabulary.json", '{"keys": ["a"], "attributes": {"text": ["Some words to read."]}}'),
        ("model.json", '{\n "text": "Some words to read.",\n "format": 1\n}'),
        ("metadata.tsv", f"word\tcount\n{PROSE.strip()}\tmany\n"),
        ("report.html", f"<!doctype html>\n<title>w2v: a report</title><p>{PROSE}"),
    ],
    ids=lambda value: value[:20],
)
def test_text_that_looks_a_little_like_an_export_is_read(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    found = pieces(tmp_path)
    assert found and not any(map(is_ours, found))


def test_a_table_with_text_beside_its_vectors_is_read(tmp_path):
    vector = pa.array([[0.5]], pa.list_(pa.float32(), 1))
    pq.write_table(pa.table({"key": ["a"], "vector": vector, "text": [PROSE]}), tmp_path / "a.pq")
    (tmp_path / "b.gz").write_bytes(gzip.compress((tmp_path / "a.pq").read_bytes()))
    texts = [text for piece in pieces(tmp_path) for text in getattr(piece, "texts", ())]
    assert texts.count(PROSE.strip()) == 2


def test_a_table_of_neighbours_is_read_as_a_graph_when_its_columns_are_named(tmp_path):
    KeyedVectors.from_arrays("ab", np.eye(2)).save_neighbours(tmp_path / "n.csv")
    *_, edges = pieces(tmp_path, source_field="key", target_field="neighbour")
    assert edges.table["target"].to_pylist() == ["b", "a"]


@pytest.mark.slow
def test_a_report_on_stdout_is_the_page_alone(project):
    page = w2v("report", project / "run", "--map-size", 2, "--to", "/dev/fd/1").stdout
    assert page.strip().startswith("<!doctype html>") and page.strip().endswith("</html>")
