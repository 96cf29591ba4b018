"""New text is cut exactly as the corpus was, from Python and from the command line."""

import csv
import gzip
import io
import json
import random
import select
import shutil
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from pipelines.cli import tokenize as command
from pipelines.cli.main import parse
from pipelines.readers import limits
from tests.helpers import W2V, call
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.files import Store

FRAGMENTS = [
    "北京欢迎你", "的", "機器學習", "云计算平台", "小米13", "售价199元", "苹果iPhone 15", "A股",
    "The", "the quick Fox", "don’t", "Dr. Who", "covid-19", "1,000", "3.5", "ＮＢＡ", "cafÃ©",
    "。", "！", ". ", ", ", " ", " ", "\t", "\n", "\n", "\r\n", "\r", "\n\n", "\u200b",
    "one\ftwo", "three\u2028four", "five\x85six", "seven\x1ceight", "\x1b[0m",
    "<b>bold</b>", "&amp;", " http://example.com/a ", " me@example.com ",
    "\n<script>\nvar hidden = 1;\n</script>\n", "\n<!--\nunseen words\n-->\n",
    "seen<script>var gone = 1;\nrun();\n</script>",
    '<a\n href="page"\n class="link">shown</a>',
]  # fmt: skip
SETTINGS = {
    "default": "--dedup none",
    "lists": "--dedup none --user-dict terms.txt --stop-words stop.txt --opencc t2s",
    "keeping": "--dedup none --segmenter char --no-strip-html --no-fold-case --no-drop-symbols "
    "--no-strip-controls --no-drop-numbers --no-split-sentences",
    "pretokenized": "--pretokenized",
}


class Case(NamedTuple):
    model: str
    texts: list[str]
    sentences: str  # as `w2v inspect` prints them


def random_texts(seed):
    draw = random.Random(seed)
    return ["".join(draw.choices(FRAGMENTS, k=draw.randrange(12))) for _ in range(300)]


@pytest.fixture(scope="module", params=SETTINGS)
def case(request, tmp_path_factory):
    """A model folder that stands alone: its run, dictionary and stop words are gone."""
    root, texts = tmp_path_factory.mktemp("tokenize"), random_texts(request.param)
    (work := root / "work").mkdir()
    (work / "corpus.txt").write_bytes("\n".join(texts).encode())
    (work / "terms.txt").write_text("云计算平台 100000\nquick fox\n", "utf-8")
    (work / "stop.txt").write_text("的\nthe\n", "utf-8")
    flags = [work / f if f.endswith(".txt") else f for f in SETTINGS[request.param].split()]
    call("prepare", work / "corpus.txt", "-o", work / "run", "--workers", 1, *flags)
    corpus = PreparedCorpus(Store(work / "run"))
    words = corpus.vocabulary.words
    vectors = KeyedVectors.from_arrays(words, np.ones((len(words), 2)), rules=corpus.rules)
    vectors.save(root / "model")
    sentences = call("inspect", work / "run", "sentences")
    shutil.rmtree(work)
    assert sentences.count("\n") > 200
    return Case(str(root / "model"), texts, sentences)


@pytest.fixture
def stdin(monkeypatch):
    return lambda data: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_python_gives_the_tokens_of_the_corpus(case):
    vectors = KeyedVectors.load(case.model)
    each = vectors.tokenize(case.texts)
    whole = vectors.tokenize("\n".join(case.texts))
    expected = case.sentences.replace("\\x1b", "\x1b").replace("\n", " ").strip(" ")
    assert " ".join(token.replace(" ", "_") for token in whole) == expected
    assert [token for tokens in each for token in tokens] == whole
    assert [vectors.tokenize(text) for text in case.texts[:20]] == each[:20]


def test_the_command_prints_the_sentences_of_the_corpus(case, stdin, tmp_path):
    text = "\n".join(case.texts)
    stdin(f"\ufeff{text}".encode())
    assert call("tokenize", case.model) == case.sentences
    stdin(text.encode("utf-16"))
    assert call("tokenize", case.model, "-", "--encoding", "utf-16") == case.sentences

    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert call("tokenize", case.model, tmp_path / "a.txt.gz") == case.sentences
    with open(tmp_path / "a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "body"), *enumerate(case.texts)])
    table = call("tokenize", case.model, tmp_path / "a.csv", "--text-field", "body")
    assert table == case.sentences


@pytest.mark.parametrize("case", ["lists"], indirect=True)
def test_the_models_own_rules_apply_and_unknown_words_stay(case):
    vectors = KeyedVectors.load(case.model)
    tokens = vectors.tokenize("The Quick Fox 的雲計算平台, <i>zebra</i>, 42")
    assert tokens == ["quick fox", "云计算平台", "zebra"]
    assert [token in vectors for token in tokens] == [True, True, False]
    assert vectors.tokenize("") == vectors.tokenize("。") == vectors.tokenize([]) == []
    assert vectors.tokenize(["a <script>x = 1;\nb", "c"]) == [["a"], ["c"]]


@pytest.mark.parametrize("case", ["default"], indirect=True)
def test_the_result_does_not_depend_on_how_stdin_arrives(case, stdin, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 101)
    stdin("\n".join(case.texts).encode())
    assert call("tokenize", case.model) == case.sentences


@pytest.mark.parametrize("case", ["default"], indirect=True)
def test_workers_keep_the_order(case, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "BATCH_CHARS", 100)
    for start in range(0, len(case.texts), 10):
        (tmp_path / f"{start:03}.txt").write_bytes("\n".join(case.texts[start:][:10]).encode())
    assert call("tokenize", case.model, tmp_path, "--workers", 2) == case.sentences


@pytest.mark.parametrize("case", ["default"], indirect=True)
def test_a_pipe_is_answered_line_by_line_without_heavy_imports(case, tmp_path):
    arguments = [sys.executable, "-X", "importtime", W2V, "tokenize", case.model]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(arguments, stderr=log, **pipes) as w2v,
    ):
        for line, answer in (("上海欢迎你\n", "上海 欢迎 你\n"), ("Good Day\n", "good day\n")):
            w2v.stdin.write(line.encode())
            assert select.select([w2v.stdout], [], [], 60)[0]
            assert w2v.stdout.readline().decode() == answer
    imported = {line.split("|")[-1].strip() for line in (tmp_path / "log").read_text().split("\n")}
    assert w2v.returncode == 0
    assert imported & {"pyarrow", "torch", "apache_beam", "numba"} == {"pyarrow"}


@pytest.mark.parametrize("case", ["default"], indirect=True)
def test_a_tables_tokens_stay_and_what_is_left_out_is_named(case, tmp_path, caplog):
    (tmp_path / "a.jsonl").write_text(json.dumps({"items": ["SKU-1", "42"]}) + "\n")
    (tmp_path / "b.bin").write_bytes(bytes(range(256)))
    assert call("tokenize", case.model, tmp_path) == "SKU-1 42\n"
    assert f"Left out (not text): {tmp_path / 'b.bin'}" in caplog.text


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        ("北京欢迎你，欢迎你".encode("gbk"), [], "standard input is not utf-8.*--encoding"),
        (b"a", ["--encoding", "klingon"], "is not known"),
        (b"a", ["--text-field", "body"], "name its file"),
    ],
)
def test_unreadable_stdin_is_refused(data, flags, message, stdin, ours, tmp_path):
    ours.save(tmp_path)
    stdin(data)
    args = parse(["tokenize", str(tmp_path), *flags])
    with pytest.raises(UserError, match=message):
        args.main(args)


@pytest.mark.parametrize("load", [KeyedVectors.load, KeyedVectors.load_word2vec_format])
def test_a_vector_file_splits_at_white_space_and_says_so_once(load, ours, tmp_path, caplog):
    assert ours.tokenize("W1,  w2\n") == ["W1,", "w2"]
    assert not caplog.records
    ours.save_word2vec_format(tmp_path / "a.txt")
    vectors = load(tmp_path / "a.txt")
    assert vectors.vectors_for_all(["w2"]).to_embedding().ids("W1, w2").tolist() == [[1, 0]]
    assert "a.txt does not say how its corpus was cut" in caplog.text
    assert vectors.tokenize("W1, w2") == ["W1,", "w2"]
    assert len(caplog.records) == 1


def test_python_and_arrow_agree_on_white_space(ours):
    """A pretokenized corpus is split by Arrow."""
    text = "x".join(chr(code) for code in range(0x3100))
    assert ours.tokenize(f"x{text}") == pc.utf8_split_whitespace(pa.scalar(f"x{text}")).as_py()


@pytest.mark.parametrize("text", [None, b"w1", ["w1", float("nan")], [["w1"]]])
def test_what_is_not_text_is_refused(text, ours):
    for method in (ours.tokenize, ours.sentence_vectors):
        with pytest.raises(UserError, match="str"):
            method(text)
