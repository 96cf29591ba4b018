"""Which field of a table holds the text, judged from a sample of its values."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from w2v_core.config import Settings, flag
from w2v_core.errors import UserError

Sample = Mapping[str, list[Any]]  # some values of each field

TEXT_NAMES = {
    "text", "texts", "content", "contents", "body", "sentence", "sentences", "paragraph",
    "document", "article", "review", "reviews", "comment", "comments", "message", "tweet",
    "description", "abstract", "tokens", "文本", "正文", "内容", "內容", "评论", "評論",
    "评论内容", "评价", "评价内容", "句子",
}  # fmt: skip
NULLS = {"", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N"}  # as exports spell them
NO_TEXT = NULLS | {"NA", "None"}  # either could be an item's id, but neither is a document
HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
WORD = re.compile(r"(?<!\S)\W{0,2}[^\W\d_\u3040-\u30ff\u3400-\u9fff][^\s\d/@_]*(?!\S)")
RIVAL_SHARE = 0.2  # a field with this share of the best one's prose is plausible too
SENTENCE_WORDS = 4


def has_id_columns(settings: Settings) -> bool:
    """Whether the input is an event log or an edge list."""
    return bool(settings.item_field or settings.source_field)


def named_fields(settings: Settings) -> dict[str, str]:
    """The fields that the user named, each with the flag that named it."""
    names = ("user_field", "item_field", "time_field", "source_field", "target_field")
    named = {getattr(settings, name): flag(name) for name in names if getattr(settings, name)}
    return named | {name: "--text-field" for name in settings.text_field.split(",") if name}


def plain_name(name: str) -> str:
    """Spreadsheets and people vary the case and spacing of a header."""
    return re.sub(r"[\s_-]+", "_", name.strip("# \t").lower())


def find_field(name: str, given_by: str, fields: Collection[str], label: str) -> str:
    """Finds a field by its name, the end of its dotted path, or its position from 1."""
    if name in fields:
        return name
    wanted = "." + plain_name(re.sub(r"\[\*?\]", "", name).removeprefix("$."))
    for matches in (str.__eq__, str.endswith):
        found = [field for field in fields if matches("." + plain_name(field), wanted)]
        if len(found) == 1:
            return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(fields):
        return list(fields)[int(name) - 1]
    raise UserError(
        f"{label} has no column {name!r}. Give {given_by} one of these names, or a position "
        f"from 1: {', '.join(list(fields)[:50])}."
    )


def choose_text_field(sample: Sample, label: str, pretokenized: bool) -> tuple[str, list[str]]:
    """The one plausible text field, and the lesser fields that also hold sentences."""
    lengths = {name: _lengths(values, pretokenized) for name, values in sample.items()}
    # Words past the second count most, so that names and labels weigh little beside prose.
    weights = {name: sum(max(n - 2, n / 20) for n in ns) for name, ns in lengths.items()}
    least = RIVAL_SHARE * max(weights.values())
    plausible = [name for name, weight in weights.items() if weight and weight >= least]
    wordy = [name for name, ns in lengths.items() if ns and sum(ns) >= SENTENCE_WORDS * len(ns)]
    if not set(plausible).intersection(wordy):  # short values say little, so trust a name
        named = [n for n in sample if weights[n] and plain_name(n.split(".")[-1]) in TEXT_NAMES]
        plausible = named or plausible
    if len(plausible) == 1:
        return plausible[0], [name for name in wordy if name != plausible[0]]

    problem = f"text in several columns ({', '.join(plausible[:9])})" if plausible else "no text"
    examples = (f"\n  {name}: {_example(sample[name])}" for name in list(sample)[:50])
    raise UserError(
        f"{label} has {problem}. Choose with --text-field NAME, or NAME,NAME for more than one; "
        f"for an event log give --item-field. Its columns are:{''.join(examples)}"
    )


def count_words(text: str) -> float:
    """Roughly how many words of prose there are. Ids, numbers, dates and URLs have none."""
    return len(WORD.findall(text)) + len(HAN.findall(text)) / 1.5


def _lengths(values: list[Any], pretokenized: bool) -> list[float]:
    """The length in words of each distinct value: a label weighs once, however often it recurs."""
    lists = {tuple(value) for value in values if isinstance(value, list)}
    texts = {value for value in values if isinstance(value, str)} - NO_TEXT
    lengths: list[float] = [len(tokens) for tokens in lists]
    for text in texts:
        start = text[:200]  # enough to know the density of words
        words = max(count_words(start), len(start.split()) if pretokenized else 0)
        lengths.append(words * len(text) / len(start))
    return lengths


def _example(values: list[Any]) -> str:
    return repr(next((value for value in values if value), ""))[:60]
