"""Whether a field's lists hold texts, such as the turns of a dialogue, or tokens and ids."""

import re
from typing import Any

from pipelines.readers.fields import HAN, NO_TEXT, SENTENCE_WORDS, count_words
from w2v_core.config import Settings
from w2v_core.errors import UserError

PHRASE_WORDS = 2.5  # four Chinese characters; most words have one or two
# What speech has and names seldom do: an ending, a pronoun or a particle, or spaces in Chinese.
SPEECH = re.compile(
    r"[.!?。！？…~]$|[，,] ?\D|[你我您他她咱吗呢吧啊呀嘛哦啦么谢]|[了好]$|^好的|^不|再见"
    r"|[\u3400-\u9fff] [\u3400-\u9fff]"
    r"|\b(?:[Ii] [a-z]|(?:you|your|we|me|it|is|are|not|don't|what|how|please|thanks)\b)"
)
SPEECH_SHARE, CLAUSE_SHARE = 0.25, 0.5


def are_tokens(values: list[Any], field: str, settings: Settings) -> bool:
    """Judges from a sample. `field` names the field and its file, for a message."""
    lists = [value for value in values if isinstance(value, list)]
    strings = sum(isinstance(value, str) and value not in NO_TEXT for value in values)
    items = [str(item) for tokens in lists for item in tokens[:20] if item is not None]
    if len(lists) <= strings or not items or settings.lists == "text":
        return False
    if settings.lists == "tokens":
        return True

    distinct = list(dict.fromkeys(items))
    phrases = [item for item in distinct if _is_phrase(item)]
    if sum(map(len, phrases)) < sum(map(len, distinct)) / 2:
        return True
    is_spoken = sum(bool(SPEECH.search(item)) for item in phrases) >= SPEECH_SHARE * len(phrases)
    if (
        is_spoken
        or _are_clauses(phrases)
        or sum(count_words(item) >= SENTENCE_WORDS for item in items) >= len(items) / 2
    ):
        return False
    is_named = sum(item[0].isupper() for item in phrases) > len(phrases) / 2
    if is_named or len(distinct) <= len(items) / 2 or settings.pretokenized:  # ids recur
        return True
    raise UserError(
        f"The lists in {field} hold phrases such as {phrases[0][:40]!r}, which may be texts or the "
        "names of items. Give --lists text to cut them into words, or --lists tokens to keep each."
    )


def _are_clauses(phrases: list[str]) -> bool:
    """Names are nouns, where a Chinese request starts with a verb and a remark has an adverb."""
    chinese = [phrase for phrase in phrases[:200] if HAN.search(phrase)]
    if not chinese:
        return False
    import rjieba

    tags = ([tag for _, tag in rjieba.tag(phrase)] for phrase in chinese)
    clauses = sum(found[0] == "v" or not {"d", "zg"}.isdisjoint(found) for found in tags)
    return clauses >= CLAUSE_SHARE * len(phrases[:200])


def _is_phrase(item: str) -> bool:
    words = count_words(item)
    return (
        words >= PHRASE_WORDS
        or (words > 1 and " " in item.strip())
        or (bool(HAN.search(item)) and len(item) > 1 and bool(SPEECH.search(item)))
    )
