"""The shortcuts that work on whole arrays give what the rules would give without them."""

import random
import sys

import numpy as np
import pytest

from w2v_core.config import Settings
from w2v_core.text import chunks
from w2v_core.text.bulk_clean import BulkCleaner
from w2v_core.text.clean import Cleaner
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

DIRT = [
    *" \t\u3000\xa0\x85\u200b\ufeff\x00\x1b\ufffd\ue000\ud800😀\ufe0f\u0301\u0307",
    *"ΣσςİıÉéÃ©ǅﬁ½²…，！Ａａ１＜＞＆＠\u1100\u1161\u11a8ㄱㅏ가ｶﾞ⺠⼾’锟烫屯中国",
    "  ", "word", "Word", "\x1b[31m", "Ã©", "â€™", "锟斤拷", "烫烫烫", "&amp;", "&lt;b&gt;",
    "NBSP", "<i>", "</I>", "ｈｔｔｐ://a.cn", "WWW.a.org", "a@b.cn",
]  # fmt: skip
TEXT = [
    *"     ,,..:;()\"'-_!?%/+#。、“”《》—」丁䷀㐀〇𠀀γéの٣ab19",
    "the", "word", "because", "Longer", "mr", "prof", "u.s.", "1,000", "3.5", "covid-19", "h.264",
    "c++", "at&t", "中国", "北京", "买", "a股", "股", "1号店", "号", "江南style", "γ射线", "小米",
    "13", "年", "iphone", "new york", "云 计算",
]  # fmt: skip


def random_lines(parts, count, longest):
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=rng.randrange(longest))) for _ in range(count)]


def assert_cleaned_alike(paragraphs, **chosen):
    bulk, single = (kind(Settings.of(chosen)) for kind in (BulkCleaner, Cleaner))
    assert bulk.all(paragraphs).to_pylist() == list(map(single, paragraphs))
    assert (bulk.changed, bulk.removed) == (single.changed, single.removed)


@pytest.mark.parametrize(
    "off", ["", "fold_case", "fold_width", "strip_controls", "strip_mojibake", "strip_html"]
)
def test_paragraphs_are_cleaned_together_as_they_are_alone(off):
    parts = [part for part in DIRT if off != "strip_controls" or part != "\ud800"]
    assert_cleaned_alike(random_lines(parts, 4000, 6), **({off: False} if off else {}))


def test_a_newline_within_a_paragraph_shifts_no_other():
    assert_cleaned_alike(["one\ntwo", *random_lines(TEXT, 500, 12)])


def test_every_character_is_cleaned_together_as_it_is_alone():
    codes = [*range(0x4E10), *range(0x9FF0, 0x10100), sys.maxunicode]
    assert_cleaned_alike([f"A{c}{c} {c}\u1100{c}" for c in map(chr, codes) if c != "\n"])


@pytest.mark.parametrize(
    ("chosen", "terms"),
    [
        ({}, ()),
        ({"drop_symbols": False, "drop_numbers": False, "fold_case": False}, ()),
        ({"drop_symbols": False, "split_sentences": False}, ("new york", "云 计算", "a,b")),
    ],
)
def test_where_text_is_cut_into_chunks_changes_no_token(chosen, terms, monkeypatch):
    tokenizer = Tokenizer(TextRules(Settings.of(chosen), terms))
    lines = random_lines(TEXT, 8000, 12)
    monkeypatch.setattr(chunks, "_BLOCK", 61)
    chunked = tokenizer.cut(lines)

    monkeypatch.setattr(chunks, "_cuts_in_latin", lambda b: (b[:-1] == 10) | (b[1:] == 10))
    monkeypatch.setattr(chunks.Chunker, "_cuts_around_chinese", lambda *_: [])
    whole = tokenizer.cut(lines)

    assert chunked.to_lists() == whole.to_lists()
    assert np.array_equal(chunked.adjoins, whole.adjoins)
