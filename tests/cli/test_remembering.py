"""What a folder remembers, and for which inputs."""

import json
import logging
import random

import pytest

from pipelines.readers import list_files
from pipelines.readers.misfits import misfits
from tests.helpers import call, w2v
from tests.readers.reading import save
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.run_folder import last_run

OLD = ["北京", "中国", "经济", "发展", "上海", "学生"]
NEW = ["我们", "老师", "今天", "喜欢", "已经", "朋友"]


def text(words, between="", end="。"):
    draw = random.Random(0)
    return "".join(between.join(draw.choices(words, k=8)) + end + "\n" for _ in range(40))


def prepare(root, *args):
    call("prepare", *args, "-o", root / "run", "--workers", 1)
    return {line.split("\t")[0] for line in call("inspect", root / "run", "vocab").splitlines()}


def records(**fields):
    return "".join(json.dumps(fields, ensure_ascii=False) + "\n" for _ in range(3))


@pytest.mark.parametrize(
    ("given", "name", "content", "wrong"),
    [
        ({"encoding": "gb18030"}, "a.txt", text(NEW).encode(), ["encoding"]),
        ({"encoding": "gb18030"}, "a.txt", "我们去学校".encode(), ["encoding"]),
        ({"encoding": "gb18030"}, "a.txt", text(NEW).encode("utf-16"), ["encoding"]),
        ({"encoding": "gbk"}, "a.txt", "我們在學校學習歷史。\n".encode("big5") * 20, ["encoding"]),
        ({"encoding": "utf-8"}, "a.txt", text(NEW).encode("gbk"), ["encoding"]),
        ({"encoding": "utf-16-le"}, "a.txt", b"plain words\n" * 9, ["encoding"]),
        ({"encoding": "latin-1"}, "a.txt", "déjà vu à Noël".encode(), ["encoding"]),
        ({"encoding": "gbk"}, "a.txt", text(NEW).encode("gbk"), []),
        ({"encoding": "gb18030"}, "a.txt", b"plain words", []),
        ({"encoding": "utf-16-le"}, "a.txt", text(NEW).encode("utf-16-le"), []),
        ({"encoding": "cp1250"}, "a.txt", "Příliš žluťoučký kůň\n".encode("cp1250") * 40, []),
        ({"pretokenized": True}, "a.txt", text(NEW), ["pretokenized"]),
        ({"pretokenized": True}, "a.txt", text(NEW, end=""), ["pretokenized"]),
        ({"pretokenized": True}, "a.jsonl", records(text=text(NEW)), ["pretokenized"]),
        ({"pretokenized": True}, "a.txt", text(NEW, " ", " 。"), []),
        ({"pretokenized": True}, "a.txt", "中华人民共和国宪法 中华人民共和国刑法\n", []),
        ({"pretokenized": True}, "a.txt", "Sku-1 Sku-2\nSku-3\n", []),
        (
            {"pretokenized": True},
            "a.txt",
            "名师详解 考研英语复习的常见误区\n吃饭了吗\n",
            ["pretokenized"],
        ),
        ({"encoding": "gbk"}, "a.txt", "plain words\n" * 30_000 + text(NEW), ["encoding"]),
        ({"lists": "tokens"}, "a.jsonl", records(turns=["你吃饭了吗？", "还没有。"]), ["lists"]),
        ({"lists": "tokens"}, "a.jsonl", records(songs=["我的歌声里", "你好吗"]), []),
        ({"text_field": "title"}, "a.jsonl", records(body="some words"), ["text_field"]),
        ({"text_field": "title"}, "a.jsonl", records(title="one", body="some more words"), []),
    ],
    ids=lambda value: str(value) if isinstance(value, dict | list) else "",
)
def test_a_new_file_shows_which_settings_are_not_for_it(tmp_path, given, name, content, wrong):
    (file,) = list_files([str(save(tmp_path / name, content))], "/no/output")
    assert misfits(file, Settings.of(given)) == wrong


@pytest.mark.parametrize(
    ("flag", "content", "words"),
    [
        ("--encoding=gb18030", text(OLD).encode("gb18030"), OLD),
        pytest.param(
            "--pretokenized", text(["A-1", "北京中国"], " ", ""), ["A-1", "北京中国"],
            marks=pytest.mark.slow,
        ),
    ],
    ids=["encoding", "pretokenized"],
)  # fmt: skip
def test_how_to_read_stays_with_the_files_that_it_was_given_for(
    tmp_path, caplog, flag, content, words
):
    caplog.set_level(logging.INFO)
    save(tmp_path / "in/old.txt", content)
    assert prepare(tmp_path, tmp_path / "in", flag) == {*words}
    save(tmp_path / "in/new.txt", text(NEW))
    assert prepare(tmp_path) == {*words, *NEW}
    assert f"remembered: {flag.replace('=', ' ')}, for 1 of 2 files" in caplog.text
    caplog.clear()
    assert prepare(tmp_path) == {*words, *NEW}
    assert "clean: up to date" in caplog.text


@pytest.mark.slow
def test_a_new_input_starts_from_the_defaults_and_an_old_one_keeps_its_settings(tmp_path):
    tokens = save(tmp_path / "tokens.txt", text(["A-1", "B-2"], " ", ""))
    raw = save(tmp_path / "raw.txt", text(["Hello,", "World", "again"], " ", "."))
    assert prepare(tmp_path, tokens, "--pretokenized") == {"A-1", "B-2"}
    assert prepare(tmp_path, raw, "--no-drop-numbers") == {"hello", "world", "again"}
    assert prepare(tmp_path, tokens, raw) == {"A-1", "B-2", "hello", "world", "again"}
    call("train", tmp_path / "run", "--epochs", 1, "--records", "live")
    assert "A-1" not in prepare(tmp_path, "--reset", "pretokenized")


@pytest.mark.slow
def test_event_fields_go_with_their_log(tmp_path):
    rows = "who,what,when\n" + "".join(f"u,{{0}}{n % 2},{n + 10**9}\n" for n in range(20))
    first, second = (save(tmp_path / f"{name}.csv", rows.format(name)) for name in "AB")
    fields = ("--user-field", "who", "--item-field", "what", "--time-field", "when")
    assert prepare(tmp_path, first, *fields) == {"A0", "A1"}
    assert prepare(tmp_path, first, second) == {"A0", "A1", "B0", "B1"}
    assert prepare(tmp_path, save(tmp_path / "raw.txt", text(NEW))) == {*NEW}
    assert prepare(tmp_path, second) == {"B0", "B1"}


def test_settings_are_printed_and_return_to_their_defaults(planted_folder, caplog):
    def remembered(*flags):
        call("prepare", "-o", planted_folder, *flags)
        return last_run(Store(planted_folder))["settings"]

    caplog.set_level(logging.INFO)
    remembered("--window", 3, "--ns-exponent", 0.5, "--hs", "--negative", 2)
    assert remembered("--reset", "window,ns-exponent").keys() == {
        *("hs", "negative", "pretokenized", "records")
    }
    assert "remembered: --hs --negative 2 --records live" in caplog.text
    assert remembered("--reset", "all", "--pretokenized") == {"pretokenized": True}
    assert "Did you mean window" in w2v("train", "x", "--reset", "windw", status=2).stderr


@pytest.mark.parametrize("failure", [pytest.param(UserError, marks=pytest.mark.slow), OSError])
def test_nothing_of_a_failed_command_is_remembered(planted_folder, tmp_path, failure):
    def memory():
        store = Store(planted_folder)
        return last_run(store), store.read_json("manifests/reading.json")

    before, other = memory(), save(tmp_path / "other.txt", "a b\n")
    if failure is OSError:
        (planted_folder / ".shuffle").touch()  # where the runner wants a folder
    with pytest.raises(failure):
        call("prepare", other, "-o", planted_folder, "--encoding", "big5", "--window", 2)
    assert memory() == before
