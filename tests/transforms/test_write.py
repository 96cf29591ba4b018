"""A user's own pipeline ends in a folder that the commands take."""

import json

import apache_beam as beam
import pytest
from apache_beam.typehints import TypeCheckError

from pipelines.transforms import (
    BuildVocabulary,
    Clean,
    CountWords,
    EmitRecords,
    Encode,
    Segment,
    WriteRecords,
    records,
)
from tests.helpers import call, planted_sentences, purity_of, stage_files
from tests.transforms.example import check_example, run_example
from tests.transforms.piping import direct_pipeline, outputs
from w2v_core import KeyedVectors
from w2v_core.errors import UserError


def encoded(sentences):
    return sentences | Encode(sentences | CountWords() | BuildVocabulary(min_count=1))


def tokens(count=50):
    return direct_pipeline() | beam.Create(planted_sentences(count))


@pytest.mark.slow
def test_the_example_on_the_direct_runner(tmp_path):
    run_example(tmp_path, "--runner=FnApiRunner", "--direct_num_workers=2")
    check_example(tmp_path)


def test_stored_records_are_those_that_emit_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "SHARD_BYTES", 40_000)
    monkeypatch.setattr(records._IdPieces, "batch_length", 2000)
    drawn = encoded(tokens(3000)) | EmitRecords(window=3, epochs=4)
    written, counters = outputs(drawn | WriteRecords(tmp_path))
    assert written == [str(tmp_path)]
    assert len(stage_files(tmp_path, "ids")) == 3
    assert counters["EmitRecords", "tokens read"] == 4 * counters["Encode", "tokens kept"]

    stored = stage_files(tmp_path, "records")
    call("train", tmp_path, "--records", "stored")
    assert purity_of(tmp_path) > 0.95
    for file in (tmp_path / "records").iterdir():
        file.unlink()
    call("emit", tmp_path)
    assert stage_files(tmp_path, "records") == stored


def test_ids_alone_replace_an_earlier_corpus_and_bring_their_text_rules(tmp_path):
    outputs(encoded(tokens()) | EmitRecords() | WriteRecords(tmp_path))
    texts = direct_pipeline() | beam.Create(["Red Fox", "RED 北京"] * 3)
    outputs(encoded(texts | Clean() | Segment()) | WriteRecords(tmp_path))
    assert not stage_files(tmp_path, "records")
    assert call("inspect", tmp_path, "vocab") == "red\t6\nfox\t3\n北京\t3\n"
    assert (
        sorted(call("inspect", tmp_path, "sentences").splitlines())
        == ["red fox"] * 3 + ["red 北京"] * 3
    )
    call("train", tmp_path)
    assert "ＦＯＸ" in KeyedVectors.load(tmp_path)


def test_records_can_go_to_a_sink_of_the_users():
    shards, _ = outputs(encoded(tokens()) | EmitRecords(epochs=2, negative=3, sample=0))
    assert sorted((each.epoch, each.shard) for each in shards) == [(0, 0), (1, 0)]
    table = shards[0].to_arrow()
    assert len(table) == sum(map(len, planted_sentences(50)))
    assert {len(row) for row in table["negatives"]} == {3}


def test_other_peoples_folders_are_refused(tmp_path, planted_folder):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").touch()
    with pytest.raises(UserError, match=r"such as notes\.txt"):
        encoded(tokens()) | WriteRecords(tmp_path / "mine")
    with pytest.raises(UserError, match="a corpus that a w2v command made"):
        encoded(tokens()) | WriteRecords(planted_folder)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: encoded(tokens()) | beam.Map(lambda ids: [*ids, 999]), "outside its vocabulary"),
        (
            lambda: encoded(tokens()) | EmitRecords() | beam.Filter(lambda s: s.epoch),
            "4 of 5 shards",
        ),
        (lambda: encoded(tokens()) | beam.Filter(lambda _: False), "corpus is empty"),
        (lambda: direct_pipeline() | beam.Create([[1, 2]]), "with `Encode`"),
    ],
)
def test_what_cannot_be_trained_on_is_not_committed(tmp_path, build, message):
    with pytest.raises(Exception, match=message):
        outputs(build() | WriteRecords(tmp_path))
    assert not (tmp_path / "manifests" / "ids.json").exists()


def test_mistakes_are_named():
    with pytest.raises(UserError, match="Clean has no setting min_count"):
        Clean(min_count=1)
    with pytest.raises(UserError, match="Did you mean fold_case"):
        Clean(fold_cas=False)
    with pytest.raises(UserError, match=r"^min_count must be at least 0"):
        BuildVocabulary(min_count=-1)
    with pytest.raises(TypeCheckError):
        direct_pipeline() | beam.Create(["a b"]) | Clean() | CountWords()
    with pytest.raises(Exception, match="CountWords cannot take 'a b'"):
        outputs(
            direct_pipeline()
            | beam.Impulse()
            | beam.Map(lambda _: json.loads('"a b"'))
            | CountWords()
        )
    texts = direct_pipeline() | beam.Create(["a"])
    both = (texts | "A" >> Clean(), texts | "B" >> Clean(fold_case=False)) | beam.Flatten()
    with pytest.raises(UserError, match="Clean with different settings"):
        both | Segment()


def test_a_folders_vocabulary_comes_with_its_rules_and_is_not_trained_on(tmp_path):
    texts = direct_pipeline() | beam.Create(["Red Fox"])
    outputs(encoded(texts | Clean() | Segment()) | WriteRecords(folder := tmp_path / "first"))
    with pytest.raises(UserError, match="prepared with another fold_case"):
        (
            direct_pipeline()
            | beam.Create(["Red"])
            | Clean(fold_case=False)
            | Segment()
            | Encode(folder)
        )
    with pytest.raises(UserError, match="counts of this corpus"):
        tokens() | Encode(folder) | WriteRecords(tmp_path / "second")
