from importlib.metadata import distribution

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_core.config import Settings
from w2v_core.text.dictionary import parse_entries
from w2v_core.text.normalize import Normalizer
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

SEGMENTERS = ["rjieba", "jieba", "char"]


def tokenizer(user_dict=(), stop_words=(), **chosen):
    return Tokenizer(TextRules(Settings.of(chosen), tuple(user_dict), tuple(stop_words)))


def spelt(text, **options):
    return " | ".join(" ".join(words) for words in tokenizer(**options).sentences(text))


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("我爱<b>北京</b>天安门。你好！", "我 爱 北京 天安门 | 你好"),
        ("5G isn’t a Café, it's 42 %", "5g isn't a café it's"),
        ("one<br/>two &amp;nbsp;three&nbsp&nbspfour &lt;p&gt;five", "one two three four five"),
        ("<script>var a = 1</script>text<!-- hidden -->", "text"),
        ("if a<b and c>d then", "if a b and c d then"),
        ("见http://a.cn/b?c=1，再见 www.b.org mail x.y@z.com now", "见 再见 mail now"),
        ("see https://a.org/b. Next", "see | next"),
        ("zero\u200bwidth\x00 soft\u00adhyphen\ttab", "zero width softhyphen tab"),
        ("北\u200b京\u200b欢迎 a\x01b ខ្ញុំ\u200bទៅ", "北京 欢迎 a b ខ្ញុំ ទៅ"),
        ("中国人⺠在⻓江边⻅⾯，坐⻋去⻄安吃⻥。", "中国 人民 在 长江 边 见面 坐车去 西安 吃 鱼"),
        ("\x1b[1;32mgreen\x1b[0m text", "green text"),
        ("⽤⼾和⾭年", "用户 和 青年"),
        ("Use a <script> tag, and </script> ends it", "use a tag and ends it"),
        ("text <script>var cut = {off", "text"),
        ("İzmir ve I\u0307ZMİR ve izmir", "izmir ve izmir ve izmir"),
        ("मैं जाता हूँ। वह आता है॥ ठीक", "मैं जाता हूँ | वह आता है | ठीक"),
        ("هل أنت؟ نعم۔ ሰላም። Բարեւ։ ok", "هل أنت | نعم | ሰላም | բարեւ | ok"),
        (f"a<SCRIPT src='x'>{'var b;' * 20_000}</script >c<style>d</style>", "a c"),
        ("the <script> tag and <!-- stay", "the tag and | stay"),
        ("COVID-19 and the F-16, well-known in 1990-91", "covid-19 and the f-16 well known in"),
        ("H.264 on DDR3,1333 for 1,000km", "h.264 on ddr3 for 1,000km"),
        ("c++11, C# or AT&T; abc++ at&ts", "c++ c# or at&t | abc at ts"),
        ("cafÃ© donâ€™t 锟斤拷 \ufffd ok", "café don't ok"),
        ("ＡＢＣ　ｄｅｆ", "abc def"),
        ("Mr. J. Smith of the U.S. paid 3.50. Why? So", "mr j smith of the u.s. paid | why | so"),
        ("iPhone手机5G网络", "iphone 手机 5g 网络"),
        ("Привет नमस्ते cafe\u0301", "привет नमस्ते café"),
        ("!!! 123 ---", ""),
    ],
    ids=lambda text: text[:30],
)
def test_default_rules(raw, expected):
    assert spelt(raw) == expected


@pytest.mark.parametrize(
    ("rule", "raw", "on", "off"),
    [
        ("strip_html", "<div>x</div>", "x", "div x div"),
        ("strip_urls", "x http://y", "x", "x http y"),
        ("strip_emails", "x a@b.cc", "x", "x a b cc"),
        ("strip_controls", "a\u00adb", "ab", "a b"),
        ("strip_mojibake", "cafÃ©", "café", "cafã"),
        ("fold_width", "ａb", "ab", "ａb"),
        ("fold_case", "Ab", "ab", "Ab"),
        ("split_sentences", "one! two", "one | two", "one two"),
        ("drop_symbols", "a + b", "a b", "a + b"),
        ("drop_numbers", "a 3.14 b", "a b", "a 3.14 b"),
    ],
)
def test_each_rule_can_be_switched_off(rule, raw, on, off):
    assert (spelt(raw), spelt(raw, **{rule: False})) == (on, off)


@pytest.mark.parametrize(
    ("raw", "normal"),
    [
        ("２０１２年", "2012年"),
        ("10²", "10²"),
        ("1½", "1½"),
        ("①2", "①2"),
        ("H₂O", "h₂o"),
        ("⼀", "一"),
    ],
)
def test_folding_never_makes_another_number(raw, normal):
    assert Normalizer(Settings())(raw) == normal


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text())
def test_normalising_twice_changes_nothing(text):
    normalize = Normalizer(Settings())
    assert normalize(normalize(text)) == normalize(text)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("中国人民ab'.,!。1 \n+"))
def test_with_nothing_dropped_every_character_is_in_a_token(text):
    sentences = KEEPS_ALL.sentences(text)
    assert "".join(map("".join, sentences)) == "".join(text.split())
    assert all(sentences)


KEEPS_ALL = tokenizer(drop_symbols=False, drop_numbers=False)


@pytest.mark.parametrize("segmenter", SEGMENTERS)
def test_user_terms_match_whole_and_never_cut_a_word(segmenter):
    terms = [
        "iPhone 15",
        "C++",
        "*ST舜船 3 nz",
        "迈克尔·乔丹 nr",
        "AI",
        "魑魅计算",
        "new york",
        "A股 5",
    ]
    text = "买iPhone 15学C++，*ST舜船和迈克尔·乔丹说魑魅计算，said iPhone 150 abc++ New York 炒Ａ股"
    (tokens,) = tokenizer(terms, segmenter=segmenter).sentences(text)
    assert tokens == [
        *["买", "iphone 15", "学", "c++", "*st舜船", "和", "迈克尔·乔丹", "说", "魑魅计算"],
        *["said", "iphone", "abc", "new york", "炒", "a股"],
    ]


@pytest.mark.parametrize(
    ("entry", "term"),
    [
        *((term, term) for term in ("vitamin c", "iphone 15 pro", "mac os", "new york")),
        *((f"{term} {rest}", term) for term in ("c++", "new york") for rest in ("3", "nz", "3 n")),
        ("galaxy note 10 1", "galaxy note 10"),
    ],
)
def test_an_entry_is_cut_where_its_author_meant(entry, term):
    assert tokenizer([entry]).sentences(f"buy {term} now") == [["buy", term, "now"]]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("云计算,5,n", ("云计算", 5)),
        ("云计算;;nz;", ("云计算", None)),
        ("云计算 5\tn", ("云计算", 5)),
        ("iPhone\t15", ("iphone", 15)),
        ('"Galaxy Note 10",3', ("galaxy note 10", 3)),
        ("Warhammer 40,000", ("warhammer 40,000", None)),
        ("tl;dr", ("tl;dr", None)),
    ],
)
def test_a_dictionary_may_come_from_a_spreadsheet(line, entry):
    assert parse_entries([line], Normalizer(Settings.of({}))) == dict([entry])


@pytest.mark.parametrize(
    "lines", [["的,the"], ["的 The"], ["的、the"], ["的,", "the\t9", "of course"]]
)
def test_stop_words_may_share_a_line(lines):
    assert spelt("我的书 the course", stop_words=lines) == "我 书 course"


def test_segmenters_stop_words_and_conversion():
    assert spelt("我爱北京", segmenter="char") == "我 爱 北 京"
    assert spelt("我爱北京 The end", stop_words=["我", "THE"]) == "爱 北京 end"
    assert spelt("漢語軟體", opencc="t2s") == "汉语 软体"
    assert spelt("漢語軟體", opencc="tw2sp") == "汉语 软件"


@pytest.mark.parametrize("segmenter", SEGMENTERS)
@pytest.mark.parametrize("fold_case", [True, False])
def test_every_mixed_word_of_jiebas_dictionary_stays_whole(segmenter, fold_case):
    lines = distribution("jieba").locate_file("jieba/dict.txt").read_text("utf-8").splitlines()
    words = [word for line in lines if min(word := line.split()[0]) < "\u3400"]
    assert len(words) > 70
    cut = tokenizer(segmenter=segmenter, fold_case=fold_case).sentences
    spellings = [word.lower() if fold_case else word for word in words]
    assert cut("\n".join(words)) == [[word] for word in spellings]
    sentences = cut("\n".join(f"他说{word}很好" for word in words))
    assert [w for w, tokens in zip(spellings, sentences, strict=True) if w not in tokens] == []


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("今天A股大涨，他穿着T恤去做B超", "今天 a股 大涨 他 穿着 t恤 去 做 b超"),
        ("我学过C++、C#和C语言", "我学过 c++ c# 和 c语言"),
        ("USB超级快，扩大SUV产能，扩大S码", "usb 超级 快 扩大 suv 产能 扩大 s 码"),
        ("小米13和小米 14手机，双11大促", "小米13 和 小米14 手机 双11 大促"),
        ("歼-20战机和波音737，荣耀90发布", "歼-20 战机 和 波音737 荣耀90 发布"),
        ("苹果iPhone 15 Pro和Mate 60手机", "苹果 iphone15 pro 和 mate60 手机"),
        ("小米13/小米14比小米12：双11到了", "小米13 小米14 比 小米12 双11 到 了"),
        ("神舟12号，领克03，生化危机4", "神舟12 号 领克03 生化危机4"),
        ("球队3比2，球队3:2，儿童3-5岁", "球队 比 球队 儿童 岁"),
        ("小米13元，学生300人，利润13%", "小米 元 学生 人 利润"),
        ("售价199，增长了13，北京2008奥运会", "售价 增长 了 北京 奥运会"),
        ("about 15 or 20 people\n中文", "about or people | 中文"),
    ],
)
def test_names_keep_their_letters_and_numbers_and_quantities_go(raw, expected):
    assert spelt(raw) == expected


def test_a_dictionary_can_take_out_a_mixed_word():
    assert spelt("A股和C++", user_dict=["A股 0", "C++ 0"]) == "a 股 和 c"


@pytest.mark.parametrize(
    "unit",
    ["<!--", "<script>", "<style ", "&lt;script ", "\u0301\u0316", "\u0f73", "\uff9e\u0316", "<a "],
)
def test_no_run_of_markup_or_marks_hangs(unit):
    """In quadratic time, each of these would take many minutes."""
    sentences = tokenizer(segmenter="char").sentences(f"start {unit * 300_000} end")
    assert (sentences[0][0], sentences[-1][-1]) == ("start", "end")
