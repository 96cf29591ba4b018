import csv
import json
import os
import pty
import subprocess

import numpy as np
import pytest

from pipelines.cli.main import parse
from tests.helpers import W2V, call, w2v, write_sentences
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


FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "＝1+1", "＠a", " =1", "'=1", '"=1"']
AWKWARD = ["a\rb", "a\nb", 'a"b', "a,b", "a\tb", "a;=1", "it's", "'tis", "c++", "a-b", ""]


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.tsv", "\t")])
def test_a_table_has_no_formula_and_loses_no_key(name, delimiter, tmp_path):
    keys = [*FORMULAS, *AWKWARD, -5]
    KeyedVectors.from_arrays(keys, np.eye(len(keys)) + 1).save_neighbours(tmp_path / name, 99)
    with open(tmp_path / name, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter, strict=True))
    cells = {*(f"'{formula}" for formula in FORMULAS), *AWKWARD, "-5"}
    assert len(rows) == len(keys) * (len(keys) - 1)
    assert {row["key"] for row in rows} == {row["neighbour"] for row in rows} == cells
    assert b'\n"a;=1"' in (tmp_path / name).read_bytes()  # some locales split at semicolons


STEERING = {
    "\x1b]0;title\x07": r"\x1b]0;title\x07", "\x9b2J": r"\x9b2J", "a\tb\r\n": r"a\x09b\x0d\x0a",
    "\u202egnp.exe": r"\u202egnp.exe", "\u2066a\u2028": r"\u2066a\u2028", "\ud800": r"\ud800",
}  # fmt: skip
HARMLESS = ["C:\\x41", "👩\u200d💻", "שלום\u200f", "a\u3000b"]


@pytest.fixture
def hostile(tmp_path):
    keys = ["query", *STEERING, *HARMLESS]
    KeyedVectors.from_arrays(keys, np.eye(len(keys)) + 1).save(tmp_path / "hostile")
    return tmp_path / "hostile"


def test_printed_keys_steer_no_terminal_and_can_be_given_back(hostile, tmp_path):
    def answers(*arguments):
        return {line.split("\t")[0] for line in call("similar", hostile, *arguments).splitlines()}

    printed = answers("query")
    assert printed == {*STEERING.values(), *HARMLESS}
    (tmp_path / "allow.txt").write_text("\n".join(printed), "utf-8")
    assert answers("query", "--allow", tmp_path / "allow.txt") == printed
    assert all("query" in answers(key) for key in printed)


def test_a_terminal_gets_no_control_on_stdout_or_in_an_error(hostile):
    screen, terminal = pty.openpty()
    command = [W2V, "similar", hostile, "query", "]0;title", "gnp.exe"]
    subprocess.run(command, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert r"Close keys: \x1b]0;title\x07" in shown and r"שלום\u200f" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e\u2066\u200f")


def test_a_benchmarks_section_names_are_printed_safely(ours, tmp_path):
    ours.save(tmp_path / "m")
    name = "\x1b[2J\x9b\u202e章"
    (tmp_path / "a.txt").write_text(f": {name}\nw0 w1 w2 w3\n", "utf-8")
    command = ("eval", tmp_path / "m", "--analogy", tmp_path / "a.txt")
    assert r"\x1b[2J\x9b\u202e章" in call(*command)
    text = call(*command, "--json")
    assert text.replace("\n", "").isprintable()
    assert list(json.loads(text)["benchmarks"]["analogy:a"]["sections"]) == [name]


def test_composed_answers_are_marked(ask):
    heading, answer = ask("东京都", "--compose")
    assert heading == "# 东京都 (composed from 东京)"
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


@pytest.mark.parametrize(("encoding", "shown"), [("ascii", "北京"), ("latin-1", r"\u5317\u4eac")])
def test_a_locale_that_lacks_a_key_still_shows_it(tmp_path, encoding, shown):
    KeyedVectors.from_arrays(["a", "北京"], np.eye(2, dtype=np.float32)).save(tmp_path / "model")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    printed = w2v("similar", tmp_path / "model", "a", env=environment, encoding="utf-8").stdout
    assert printed.split("\t")[0] == shown
