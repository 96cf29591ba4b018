import json
import random

import pytest

from pipelines.readers import Texts, limits
from tests.readers.reading import PROSE, TEXT, notes, paragraphs, pieces, save, units_of
from w2v_core.errors import UserError
from w2v_core.text.decoding import read_text

TRADITIONAL = "散文集記載了我日常生活中的所見所感，和我的心靈投射。"


@pytest.fixture
def small_units(monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 512)
    monkeypatch.setattr(limits, "UNIT_BYTES", 2048)
    monkeypatch.setattr(limits, "PIECE_CHARS", 1024)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
def test_encodings_and_line_endings(tmp_path, encoding, newline):
    content = TEXT.replace("\n", newline).encode(encoding) + bytes(4000)
    (piece, *_) = pieces(save(tmp_path / "新闻 1.TXT", content), Texts)
    assert (piece.source, piece.numbers[1]) == (f"{tmp_path}/新闻 1.TXT line", 2)
    assert paragraphs(tmp_path) == PROSE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TRADITIONAL, "big5"),
        ("好评", "gbk"),
        pytest.param(f"{PROSE[4] * 99} {PROSE[1]}", "gbk", id="mostly English"),
        ("I don’t know the café.", "cp1252"),
        ("a bell\x07 and an escape\x1b in scraped text", "utf-8"),
    ],
)
def test_short_files(tmp_path, text, encoding):
    assert paragraphs(save(tmp_path / "a.txt", text, encoding)) == [text]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。", "shift_jis"),
        ("吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。", "euc_jp"),
        ("대한민국의 주권은 국민에게 있고, 모든 권력은 국민으로부터 나온다.", "euc_kr"),
        ("Все счастливые семьи похожи друг на друга.", "cp1251"),
        ("Все счастливые семьи похожи друг на друга.", "cp866"),
        ("Věřím, že příští měsíc už přijedeš, protože tě děti chtějí vidět a čekají.", "cp1250"),
        ("Dışarıda yağmur yağdığı için çocuklar bütün gün içeride oynadı, çalışmadı.", "cp1254"),
    ],
)
def test_other_languages_are_not_taken_for_chinese_or_western(tmp_path, text, encoding):
    assert paragraphs(save(tmp_path / "a.txt", f"{text}\n" * 9, encoding)) == [text] * 9


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("吾輩は猫である。名前はまだ無い。", "shift_jis"),
        ("대한민국의 주권은 국민에게 있다.", "euc_kr"),
        ("Все счастливые семьи похожи друг на друга.", "cp1251"),
        ("Все счастливые семьи похожи друг на друга.", "koi8-r"),
        ("Die Schüler müssen früh aufstehen, können aber später zurückkehren.\n" * 30, "cp850"),
        ("It’s 20 °C – the café is naïve about it. " + PROSE[4] * 9, "cp1252"),
        ("Let x\xa0=\xa01 and y\xa0=\xa02.", "cp1252"),
        ("陶瓷酒瓶收藏，陶艺酒瓶", "gbk"),
    ],
    ids=lambda value: value[:9],
)
def test_a_sentence_is_enough_for_most_code_pages(tmp_path, text, encoding):
    assert paragraphs(save(tmp_path / "a.txt", text, encoding)) == text.splitlines()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Le système a été arrêté à côté.", "cp850"), ("Zażółć gęślą jaźń", "cp1250")],
)
def test_an_encoding_in_doubt_is_refused_with_both_readings(tmp_path, text, encoding):
    path = save(tmp_path / "a.txt", text, encoding)
    with pytest.raises(UserError, match=r"a\.txt is ambiguous: .* in \w+ or .* in .*--encoding"):
        paragraphs(path)
    assert paragraphs(path, encoding=encoding) == [text]
    with pytest.raises(UserError, match=r"^The encoding of .*a\.txt .* Save it as UTF-8\.$"):
        read_text(str(path))


def test_chinese_utf_16_without_a_mark_is_not_dropped_in_silence(tmp_path):
    path = save(tmp_path / "a.txt", PROSE[3] * 9, "utf-16-be")
    assert not paragraphs(path)
    assert "--encoding utf-16-le or utf-16-be" in notes(path)
    assert paragraphs(path, encoding="utf-16-be") == [PROSE[3] * 9]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_one_bad_byte_costs_one_character(tmp_path, encoding):
    path = save(tmp_path / "a.txt", TEXT.encode(encoding) + b"\xff\n" + TEXT.encode(encoding))
    assert paragraphs(path) == [*PROSE, "\ufffd", *PROSE]
    assert "1 character" in notes(path)


def test_one_bad_byte_does_not_make_english_a_code_page(tmp_path):
    english = f"{PROSE[0]} It’s the café. {PROSE[4] * 9}\n".encode() * 20
    assert "It’s the café" in paragraphs(save(tmp_path / "a.txt", english + b"\xff" + english))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_long_ascii_start_does_not_decide_the_encoding(tmp_path, encoding):
    path = save(tmp_path / "a.txt", "only ascii here\n" * 40_000 + TEXT, encoding)
    assert paragraphs(path)[-5:] == PROSE


def test_the_encoding_can_be_given_and_a_wrong_one_is_refused(tmp_path):
    assert paragraphs(save(tmp_path / "a.txt", "привет", "koi8-r"), encoding="koi8-r") == ["привет"]
    with pytest.raises(UserError, match=r"a\.txt is not utf-8.*--encoding"):
        paragraphs(save(tmp_path / "a.txt", TEXT, "gbk"), encoding="utf-8")
    with pytest.raises(UserError, match="klingon is not known"):
        paragraphs(tmp_path, encoding="klingon")


@pytest.mark.parametrize(
    "lines",
    [
        ["<p>A tag comes first</p>", "then <b>prose</b> and <script> as words"],
        ['{"a": "one record"}', "and then prose", "and more prose"],
        ['["Hello" is a song]', "{braces} too"],
        ["one, two, three", "four, five, six", "seven, eight, nine"],
        ["Well, text, he said, is all", "and nothing more", "text, and commas"],
        ["title\t3", "other title\t4"],
        ["<doc> is a tag that dumps use"],
        ["[1] A footnote", "# not a heading"],
    ],
)
def test_plain_text_that_resembles_another_format_loses_nothing(tmp_path, lines):
    assert paragraphs(save(tmp_path / "a.txt", "\n".join(lines))) == lines


def test_pretokenized_text_is_never_sniffed(tmp_path):
    lines = ['<doc id="1">', "a b", "</doc>"]
    assert paragraphs(save(tmp_path / "a", "\n".join(lines)), pretokenized=True) == lines


@pytest.mark.usefixtures("small_units")
@pytest.mark.parametrize("seed", range(40))
def test_ranges_give_each_word_whole_and_once(tmp_path, seed):
    rng = random.Random(seed)
    encoding = rng.choice(["utf-8", "utf-8-sig", "gb18030", "utf-16", "utf-16-be"])
    newline, line_words = rng.choice(["\n", "\r\n", "\r"]), rng.choice([3, 40, 10**9])
    # In UTF-16, the bytes of 上 and 一 hold those of a line feed.
    words = rng.choices(["word", "天气很好", "上一上", "café", "公园散步😀", "x" * 30], k=3000)
    text = "".join(word + (" " if rng.randrange(line_words) else newline) for word in words)
    path = save(tmp_path / "a.txt", text, encoding)
    assert len(units_of(path, encoding=encoding)) > 10
    found = paragraphs(path, encoding=encoding)
    assert " ".join(found).split() == words
    if line_words == 3:
        assert found == [line.strip() for line in text.splitlines()]


@pytest.mark.usefixtures("small_units")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_one_long_chinese_line_is_cut_after_sentences(tmp_path, encoding):
    found = paragraphs(save(tmp_path / "a.txt", PROSE[1] * 2000, encoding))
    assert "".join(found) == PROSE[1] * 2000
    assert all(part.endswith("。") and len(part) < 2000 for part in found)


@pytest.mark.usefixtures("small_units")
def test_json_lines_split_only_between_records(tmp_path):
    rng = random.Random(0)
    texts = [f"record {i} " + "of words " * rng.choice([2, 9, 700]) + "ends" for i in range(90)]
    lines = [json.dumps({"id": i, "text": text}) for i, text in enumerate(texts)]
    path = save(tmp_path / "a.jsonl", "\n".join(lines))
    assert len(units_of(path)) > 10
    assert " ".join(paragraphs(path)) == " ".join(texts)


@pytest.mark.parametrize("parts", [("utf-8", *["gbk"] * 9), (*["gbk"] * 9, "utf-8")])
def test_files_of_two_encodings_joined_end_to_end_are_refused(tmp_path, parts):
    save(tmp_path / "a.txt", b"".join((TEXT * 50).encode(encoding) for encoding in parts))
    with pytest.raises(UserError, match=r"a\.txt mixes UTF-8 with gb18030"):
        paragraphs(tmp_path)
    assert PROSE[1] in paragraphs(tmp_path, encoding="gbk")
