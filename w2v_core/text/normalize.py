"""The one normaliser for corpus, dictionary and queries."""

import re
import unicodedata
from collections.abc import Callable

from w2v_core.config import Settings

Rule = Callable[[str], str]

# NFKC would glue these to their neighbours: 10² to 102, 1½ to 11⁄2, ①2 to 12, Java™ to JavaTM.
_UNFOLDED = re.compile("([²³¹¼-¾\u2070-\u209f℃℉№℠™\u2150-\u215f\u2460-\u249b\u24ea\u3251-\u32bf]+)")
# Replacing these first leaves most Chinese already normal, which NFKC checks 20 times faster
# than it converts. The curly apostrophe is not NFKC's, but `don’t` should equal `don't`.
_COMMON_FORMS = tuple(zip("，：；！？（）\u3000’", ",:;!?() '", strict=True))
_VARIATION_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")


def fold_width(text: str) -> str:
    if text.isascii():
        return text
    for form, plain in _COMMON_FORMS:
        text = text.replace(form, plain)
    if unicodedata.is_normalized("NFKC", text):
        return text
    spans = _UNFOLDED.split(text)
    spans[::2] = [unicodedata.normalize("NFKC", span) for span in spans[::2]]
    return "".join(spans)


def strip_controls(text: str) -> str:
    """Removes what is invisible. Tabs and the like are white space, and stay."""
    if not text.isascii():
        text = _VARIATION_SELECTORS.sub("", text)
    if not text.isprintable():
        for char in set(text):
            if unicodedata.category(char) in ("Cc", "Cf", "Cs") and not char.isspace():
                text = text.replace(char, "")
    return text


class Normalizer:
    """Maps every spelling of a word to one."""

    def __init__(self, settings: Settings) -> None:
        rules = {"strip_controls": strip_controls, "fold_width": fold_width, "fold_case": str.lower}
        self.rules: list[Rule] = [rule for name, rule in rules.items() if getattr(settings, name)]
        if settings.opencc != "none":
            import opencc

            self.rules.append(opencc.OpenCC(f"{settings.opencc}.json").convert)

    def __call__(self, text: str) -> str:
        for rule in self.rules:
            text = rule(text)
        return " ".join(text.split())
