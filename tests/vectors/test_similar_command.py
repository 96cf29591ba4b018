import numpy as np
import pytest

from pipelines.cli.main import parse
from tests.helpers import w2v, write_sentences
from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.rules import TextRules
from w2v_core.vectors.missing import why_missing

WORDS = {
    "中国": [1, 0, 0], "北京": [1, 0, 1], "日本": [0, 1, 0], "东京": [0, 1, 1],
    "c++": [-1, 0, 0], "new york": [-1, -0.5, 0], 42: [0, -1, 0],
}  # fmt: skip


@pytest.fixture
def vectors():
    rules = TextRules(Settings.of({}), stop_words=("的",))
    return KeyedVectors.from_arrays(WORDS, np.array([*WORDS.values()], np.float32), rules=rules)


@pytest.fixture
def ask(vectors, tmp_path, capsys):
    vectors.save(tmp_path / "m")

    def run(*arguments):
        args = parse(["similar", str(tmp_path / "m"), "--topn=1", *map(str, arguments)])
        args.main(args)
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize(
    "words", [["北京", "-", "中国", "+", "日本"], ["北京 - 中国 + 日本"], ["北京-中国＋日本"]]
)
def test_analogy(words, ask):
    assert ask(*words) == ["东京\t0.9586"]


def test_several_words_of_any_kind(ask):
    assert ask("C++", "new york", "42") == [
        "# C++", "new york\t0.8944", "# new york", "c++\t0.8944", "# 42", "new york\t0.4472",
    ]  # fmt: skip


def test_allow_and_deny_files(ask, tmp_path):
    (tmp_path / "list.txt").write_text("北京\n东京\n", "utf-8")
    assert ask("c++", "--allow", tmp_path / "list.txt") == ["东京\t0.0000"]
    assert ask("中国", "--deny", tmp_path / "list.txt") == ["日本\t0.0000"]


def test_table(ask, tmp_path):
    ask("--table", tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_text("utf-8").splitlines()[1] == "中国\t1\t北京\t0.707107"


def test_composed_answers_are_marked(ask):
    heading, answer = ask("东京都", "--compose")
    assert heading == "# 东京都 (composed from 东京 东 京)"
    assert answer.startswith("东京\t")


def test_known_words_are_answered_beside_an_unknown_one(ask, capsys):
    with pytest.raises(UserError, match=r"'南京' has no vector.*Close keys: .*北京"):
        ask("南京", "中国")
    assert capsys.readouterr().out == "# 中国\n北京\t0.7071\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either words"),
        (["中国", "--table=t.tsv"], "either words"),
        (["--compose", "--table=t.tsv"], "Leave --compose out"),
        (["中国", "+"], "ends with a sign"),
        (["中国", "--topn=0"], "at least 1"),
    ],
)
def test_mistakes(arguments, message, ask):
    with pytest.raises(UserError, match=message):
        ask(*arguments)


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("YAK", "too rare, with a count of 3"),
        ("北京天气", "splits it into 北京 / 天气"),
        ("2020", "--no-drop-numbers"),
        ("!", "--no-drop-symbols"),
        ("https://example.com", "--no-strip-urls"),
        ("的", "stop word"),
        ("zebra", "does not occur"),
    ],
)
def test_why_a_word_is_missing(word, reason, vectors):
    assert reason in why_missing(vectors, word, lambda token: 3 * (token == "yak"))


def test_a_run_folder_gives_the_count_of_a_rare_word(tmp_path):
    corpus = write_sentences(tmp_path / "in.txt", [["a", "b"]] * 9 + [["a", "yak"]] * 3)
    w2v("prepare", corpus, "-o", tmp_path / "run", "--pretokenized")
    KeyedVectors.from_arrays("ab", np.eye(2)).save(tmp_path / "run/model")
    assert "too rare, with a count of 3" in w2v("similar", tmp_path / "run", "yak", status=2).stderr
