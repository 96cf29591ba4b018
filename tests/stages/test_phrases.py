"""Terms are found, joined and kept, and the segmenter's accidents are undone."""

import random
import shutil

import pyarrow as pa
import pytest

from pipelines.readers import limits
from pipelines.stages.stored import phrases as stage
from tests.helpers import call, stage_files
from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.dictionary import parse_entries
from w2v_core.text.joining import Joiner
from w2v_core.text.phrasebook import Phrasebook, spelling
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import TokenShard
from w2v_core.text.tokenize import Tokenizer

TERMS = {
    "新冠肺炎", "脱贫攻坚", "一带一路", "健康码", "碳中和", "new york", "machine learning",
    "bank of england", "total fertility rate",
}  # fmt: skip
# Lists, function words and an accident are as regular as the terms, and are none.
DECOYS = ["上海、杭州", "paris, france", "such as", "由应"]
FILLERS = [*"由应", *(a + b + c for a in "bcdfghjk" for b in "aeiou" for c in "lmnprstv")]
QUICK = ("--records", "live", "--epochs", 1, "--vector-size", 10, "--dedup", "none")


def lines(terms, count, seed=0):
    draw = random.Random(seed)
    for _ in range(count):
        words = [*draw.choices(FILLERS, [30, 30] + [1] * (len(FILLERS) - 2), k=20)]
        words.insert(draw.randrange(20), draw.choice(terms))
        yield "".join(f"{word}, " if word in "由应" else f"{word} " for word in words) + "\n"


def rows(folder, view):
    return [line.split("\t") for line in call("inspect", folder, view).splitlines()]


def counts(folder, view="vocab"):
    return {key: int(count) for key, count, *_ in rows(folder, view)}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("phrases")
    (root / "in").mkdir()
    (root / "in/a.txt").write_text("".join(lines(sorted(TERMS) + DECOYS, 900)), "utf-8")
    call("prepare", root / "in", "-o", root / "run", *QUICK)
    call("train", root / "run")
    call("prepare", root / "in", "-o", root / "plain", "--no-phrases", *QUICK)
    return root


def test_terms_are_found_with_their_counts_and_nothing_else_is(root):
    text = (root / "in/a.txt").read_text("utf-8")
    assert counts(root / "run", "phrases") == {term: text.count(term) for term in TERMS}
    assert all(0 < float(score) <= 1 for *_, score in rows(root / "run", "phrases"))


def test_only_an_accident_loses_its_vector(root):
    plain, joined = counts(root / "plain"), counts(root / "run")
    assert plain.keys() - joined.keys() == {"由应"}
    assert rows(root / "run", "accidents") == [["由应", "由 应"]]
    assert joined["由"] == plain["由"] + plain["由应"]
    assert joined["york"] == plain["york"]
    trained = [target for _, target, _ in rows(root / "run", "records")]
    assert 0.6 < trained.count("york") / trained.count("new_york") < 1.6


def test_phrases_travel_with_the_model_and_are_found_as_typed(root, tmp_path):
    model = shutil.copytree(root / "run/model", tmp_path / "model")
    vectors = KeyedVectors.load(model)
    texts = ["New  York 防控新冠肺炎", "", "new, york. 由应", "machine\nlearning"]
    assert vectors.tokenize(texts) == [
        ["new york", "防控", "新冠肺炎"], [], ["new", "york", "由", "应"], ["machine", "learning"],
    ]  # fmt: skip
    assert call("similar", model, "New York") == call("similar", model, "new_york", "--no-compose")
    assert " new_york " in call("inspect", root / "run", "sentences")
    assert call("tokenize", model, root / "in") == call("inspect", root / "run", "sentences")


def test_a_phrase_is_exported_with_an_underscore_and_starts_a_new_model(root, tmp_path):
    call("export", root / "run", "--to", tmp_path / "v.bin")
    exported = KeyedVectors.load(tmp_path / "v.bin")["new_york"]
    assert (exported == KeyedVectors.load(root / "run")["new york"]).all()
    folder = shutil.copytree(root / "run", tmp_path / "run")
    call("train", folder, "--init-from", tmp_path / "v.bin", "--freeze")
    frozen = KeyedVectors.load(folder)
    assert (frozen["new york"] == exported).all() and "new_york" not in frozen.key_to_index
    assert frozen.subwords


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
def test_the_list_goes_back_as_a_user_dictionary(root, separator):
    listed = tuple(separator.join(row) for row in rows(root / "run", "phrases"))
    terms = sorted(TERMS)
    assert Tokenizer(TextRules(Settings(), listed)).tokens(terms) == [[term] for term in terms]


@pytest.mark.parametrize(
    "row",
    [
        '"new york","1534","0.9"',
        "new york;1.534;0,9",
        "new york\t1,534\t1",
        "new york,1534.0,9.0e-01,",
    ],
)
def test_the_list_may_have_been_through_a_spreadsheet(row):
    assert parse_entries([row], str) == {"new york": 1534}


def test_the_dictionary_has_the_last_word_and_a_rare_phrase_stays_apart(root, tmp_path):
    (tmp_path / "terms.txt").write_text("new york 0\n健康码 0\n由应\n", "utf-8")
    folder = shutil.copytree(root / "run", tmp_path / "run")
    call("prepare", "-o", folder, "--user-dict", tmp_path / "terms.txt")
    found = counts(folder, "phrases")
    assert found.keys() == TERMS - {"new york", "健康码"} and "由应" in counts(folder)
    call("prepare", "-o", folder, "--min-count", max(found.values()) + 1)
    assert rows(folder, "phrases") == []
    assert "脱贫 攻坚" in call("inspect", folder, "sentences")


def test_many_batches_find_the_same_terms_whoever_counts_them(root, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNIT_BYTES", 16_000)
    monkeypatch.setattr(stage, "BATCH_TOKENS", 3000)
    text = (root / "in/a.txt").read_text("utf-8").splitlines(keepends=True)
    (tmp_path / "in").mkdir()
    for part in range(6):
        (tmp_path / f"in/{part}.txt").write_text("".join(text[part::6]), "utf-8")
    for workers in (1, 2):
        call(
            "prepare", tmp_path / "in", "-o", tmp_path / str(workers), "--workers", workers, *QUICK
        )
    assert len(stage_files(tmp_path / "1", "segment")) > 4
    assert counts(tmp_path / "1", "phrases") == counts(root / "run", "phrases")
    assert stage_files(tmp_path / "1", "ids") == stage_files(tmp_path / "2", "ids")


@pytest.mark.slow
def test_an_update_keeps_a_phrase_for_as_long_as_it_is_in_use(root, tmp_path, caplog):
    def update(text):
        (tmp_path / "a.txt").write_text("".join(text), "utf-8")
        flags = ("--settle", 0, "--max-drift", 2, *QUICK)
        call("update", tmp_path / "a.txt", "-o", tmp_path / "run", *flags)
        return KeyedVectors.load(tmp_path / "run")

    assert "new york" in update(lines(["new york"], 60))
    seldom = [*lines(["new york"], 6), *lines(["new", "york"], 300)]
    assert update(seldom).tokenize("new york") == ["new york"]
    with caplog.at_level("INFO"):
        update(seldom)
    assert "nothing is new" in caplog.text
    assert update(lines(["new", "york"], 300)).tokenize("new york") == ["new", "york"]


def test_what_the_rules_removed_is_explained_and_not_composed(root):
    with pytest.raises(UserError, match="--drop-numbers"):
        call("similar", root / "run", "1234")


def test_a_file_and_the_model_have_the_same_vectors_whatever_was_exported_before(root, tmp_path):
    folder = shutil.copytree(root / "run", tmp_path / "run")
    call("export", folder, "--vectors", "input")
    call("export", folder, "--vectors", "refined", "--to", tmp_path / "v.npy")
    expected = KeyedVectors.load(root / "run").vectors
    assert KeyedVectors.load(tmp_path / "v.npy").vectors == pytest.approx(expected, abs=1e-3)


def test_held_out_words_are_scored_on_vectors_without_their_spelling(root, tmp_path):
    call("export", root / "run", "--no-subwords", "--to", tmp_path / "v.npy")
    ours, plain = (call("eval", m, "--unseen") for m in (root / "run", tmp_path / "v.npy"))
    assert ours.startswith("unseen") and ours.splitlines()[0] == plain.splitlines()[0]


def test_a_column_of_ids_gets_no_subwords_unless_asked(tmp_path):
    ids = [[100_000 + (n * k) % 30 for k in range(1, 9)] for n in range(200)]
    (tmp_path / "a.jsonl").write_text("".join(f'{{"items": {row}}}\n' for row in ids))
    call("prepare", tmp_path / "a.jsonl", "-o", tmp_path / "run", *QUICK)
    for command in ("train", "export"):
        call(command, tmp_path / "run")
        assert KeyedVectors.load(tmp_path / "run").subwords is None
    call("export", tmp_path / "run", "--subwords")
    assert KeyedVectors.load(tmp_path / "run").subwords


def test_a_folder_without_phrases_says_so(root):
    with pytest.raises(UserError, match="without phrases"):
        call("inspect", root / "plain", "phrases")


@pytest.mark.parametrize("seed", range(20))
def test_joining_agrees_with_a_reader_who_takes_the_longest_phrase_first(seed):
    draw = random.Random(seed)
    phrases = sorted({" ".join(draw.choices("abc", k=draw.randint(2, 4))) for _ in range(6)})
    sentences = [draw.choices("abcd,甲", k=draw.randint(1, 12)) for _ in range(30)]
    sentences = [["甲乙丙" if word == "甲" else word for word in words] for words in sentences]

    def read(words):
        words = [part for word in words for part in (word if word == "甲乙丙" else [word])]
        while words:
            length = max((n for n in (2, 3, 4) if " ".join(words[:n]) in phrases), default=1)
            yield spelling(" ".join(words[:length]))
            words = words[length:]

    shard = TokenShard.from_lists(pa.array([[*words, ","] for words in sentences]))
    shard = TokenShard(shard.words, shard.sentences, shard.sentences.ids >= 0)
    shard = shard.keep(shard.words.to_numpy(zero_copy_only=False) != ",")
    joined = Joiner(Phrasebook.of(dict.fromkeys(phrases, 1.0), ["甲 乙 丙"])).apply(shard)
    expected = ([word for word in read(words) if word != ","] for words in sentences)
    assert joined.to_lists() == list(filter(None, expected))
