import gzip

import pytest

from tests.evaluate.commands import QUICK, command, logged, prepared
from tests.helpers import planted_sentences
from w2v_core.errors import UserError


def sentences_of(folder, capsys):
    capsys.readouterr()
    command("inspect", folder, "sentences")
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_a_trial_reads_only_the_start_of_the_input(tmp_path, capsys):
    sentences = [[*words, f"line{n}"] for n, words in enumerate(planted_sentences(60_000))]
    lines = [" ".join(words).upper() + "\n" for words in sentences]
    packed = gzip.compress("".join(lines[:50] + lines).encode(), compresslevel=1)
    (tmp_path / "corpus.txt.gz").write_bytes(packed[:-1000])  # reading to its end would fail
    command("run", tmp_path / "corpus.txt.gz", "-o", tmp_path / "run", "--trial", *QUICK)

    trial = tmp_path / "run" / "trial"
    assert sentences_of(trial, capsys) == sentences[:10_000]
    assert len(logged(trial)[0].losses) == 1
    command("similar", trial, "T3W1", "--topn", 1)
    assert capsys.readouterr().out.startswith("t3w")


def test_a_trial_leaves_the_real_model_and_settings_alone(tmp_path, capsys):
    def files():
        paths = (path for path in folder.rglob("*") if path.is_file() and "trial" not in path.parts)
        return {path: path.read_bytes() for path in paths}

    sentences = planted_sentences(10_500)
    folder = prepared(tmp_path, sentences)
    command("train", folder, *QUICK, "--epochs", 2)
    before = files()
    command("train", folder, "--trial", "--window", 20, "--alpha", 1e-4, "--workers", 1)
    assert files() == before
    assert sentences_of(folder / "trial", capsys) == sentences[:10_000]
    (entry,) = logged(folder / "trial")
    assert (entry.settings["epochs"], entry.settings["vector_size"]) == (1, 32)
    assert list(dict(entry.findings)) == ["short sentences"]  # a flat loss is no news in a trial


def test_a_trial_of_several_epochs_is_refused(planted):
    with pytest.raises(UserError, match="one epoch"):
        command("train", planted, "--trial", "--epochs", 3)


def test_a_trial_of_raw_edges_says_to_prepare_first(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\n1,2\n")
    fields = ("--source-field", "a", "--target-field", "b")
    with pytest.raises(UserError, match="w2v train DIR --trial"):
        command("run", tmp_path / "edges.csv", "-o", tmp_path / "run", "--trial", *fields)
