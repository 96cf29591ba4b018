"""The one normaliser for corpus, dictionary and queries."""

import re
import unicodedata
from collections.abc import Callable

import regex

from w2v_core.config import Settings
from w2v_core.text.alphabet import HAN

Rule = Callable[[str], str]

# NFKC would glue these to their neighbours: 10² to 102, 1½ to 11⁄2, ①2 to 12, Java™ to JavaTM.
_UNFOLDED = re.compile("([²³¹¼-¾\u2070-\u209f℃℉№℠™\u2150-\u215f\u2460-\u249b\u24ea\u3251-\u32bf]+)")
# Replacing these first leaves most Chinese already normal, which NFKC checks 20 times faster
# than it converts. The curly apostrophe is not NFKC's, but `don’t` should equal `don't`.
_COMMON_FORMS = tuple(zip("，：；！？（）\u3000’", ",:;!?() '", strict=True))
# Text from PDFs has radicals in place of the characters that look the same. NFKC leaves those from
# U+2E80 on, and these are their equivalents in Unicode's EquivalentUnifiedIdeograph.txt.
_IDEOGRAPHS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑𫜹忄心扌攵\u2e9a旡日月歺母民氵氺灬爫爫丬"
    "牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶"
    "辶邑钅長镸长门𨸏阝雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
# NFKC takes two more to forms that a PDF of today's Chinese does not mean.
_MEANT = dict(enumerate(_IDEOGRAPHS, 0x2E80)) | {0x2F3E: "户", 0x2FAD: "青"}
_RADICAL = re.compile("[\u2e80-\u2ef3\u2f3e\u2fad]")
# Sorting a run of marks takes NFKC quadratic time. Unicode's stream-safe format allows 30.
_EXCESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]++")
_LONG = 1000  # characters; in fewer, even quadratic time is short

_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_INVISIBLE_SPACES = "\u200b\u2063"  # Khmer and Thai end their words so
# Within Chinese, web pages put these wherever a line may break, also inside a word.
_BREAK_IN_CHINESE = re.compile(f"(?<={HAN})\u200b++(?={HAN})")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # from a terminal's log
_DOTTED_I = re.compile("i\u0307+")


def fold_width(text: str) -> str:
    if text.isascii():
        return text
    for form, plain in _COMMON_FORMS:
        text = text.replace(form, plain)
    text = _RADICAL.sub(lambda radical: _MEANT[ord(radical[0])], text)
    if unicodedata.is_normalized("NFKC", text):
        return text
    spans = _UNFOLDED.split(_EXCESS_MARKS.sub(r"\1", text) if len(text) > _LONG else text)
    spans[::2] = [unicodedata.normalize("NFKC", span) for span in spans[::2]]
    return "".join(spans)


def fold_case(text: str) -> str:
    """Python lower-cases the Turkish İ to an i with a second dot."""
    text = text.lower()
    return _DOTTED_I.sub("i", text) if "\u0307" in text else text


def strip_controls(text: str) -> str:
    """Removes what is invisible, or makes it a space where it stands between words."""
    if not text.isascii():
        text = _VARIATION_SELECTORS.sub("", text)
    if text.replace("\u3000", " ").isprintable():  # Chinese is indented with that space
        return text
    text = _COLOUR_CODE.sub("", text)
    for char in set(text):
        category = unicodedata.category(char)
        if char in _INVISIBLE_SPACES or (category == "Cc" and not char.isspace()):
            text = text.replace(char, "\u200b")
        elif category in ("Cf", "Cs"):
            text = text.replace(char, "")
    return _BREAK_IN_CHINESE.sub("", text).replace("\u200b", " ") if "\u200b" in text else text


class Normalizer:
    """Maps every spelling of a word to one."""

    def __init__(self, settings: Settings) -> None:
        rules = {"strip_controls": strip_controls, "fold_width": fold_width, "fold_case": fold_case}
        self.rules: list[Rule] = [rule for name, rule in rules.items() if getattr(settings, name)]
        if settings.opencc != "none":
            import opencc

            self.rules.append(opencc.OpenCC(f"{settings.opencc}.json").convert)

    def __call__(self, text: str) -> str:
        for rule in self.rules:
            text = rule(text)
        return " ".join(text.split())
