"""Says why a word has no vector, and what to try."""

import difflib
from collections.abc import Callable
from dataclasses import replace

from w2v_core.config import flag
from w2v_core.text.rules import TextRules
from w2v_core.vectors.table import VectorTable
from w2v_core.vectors.tokens import tokenizer_for

REMOVING_RULES = (
    "strip_html", "strip_urls", "strip_emails", "strip_controls", "strip_mojibake",
    "drop_symbols", "drop_numbers",
)  # fmt: skip
SUGGEST_AMONG = 200_000  # most frequent keys; difflib takes a few microseconds for each
CountOf = Callable[[str], int | None]  # a token's count in the corpus, where that is at hand


def why_missing(table: VectorTable, word: str, count_of: CountOf = lambda _: None) -> str:
    spelling = table.normalized(word)
    keys = [str(key) for key in table.index_to_key[:SUGGEST_AMONG]]
    close = difflib.get_close_matches(spelling, keys, n=5, cutoff=0.5)
    suggestion = f" Close keys: {', '.join(close)}." if close else ""
    return f"{word!r} has no vector: {_cause(table, spelling, count_of(spelling))}{suggestion}"


def is_removed(table: VectorTable, word: str) -> bool:
    """Whether the text rules drop `word` on purpose."""
    return table.rules is not None and not _tokens(table.rules, word)


def _cause(table: VectorTable, word: str, count: int | None) -> str:
    if count:
        return (
            f"it is too rare, with a count of {count}. "
            "Lower --min-count, raise --max-vocab if it is set, or add text."
        )
    if table.rules and word:
        tokens = _tokens(table.rules, word)
        if not tokens:
            return _removal(table.rules, word)
        if tokens != [word]:
            verb = "splits it into" if len(tokens) > 1 else "reduces it to"
            return (
                f"the segmenter {verb} {' / '.join(tokens)}. "
                "Ask for that, or train with the word in a --user-dict."
            )
    if count == 0:
        return "it does not occur in the corpus. Check the spelling, or add text that has it."
    return "it was too rare or absent in the corpus. Check the spelling."


def _removal(rules: TextRules, word: str) -> str:
    """Finds the rule to blame by switching each off in turn."""
    settings = replace(rules.settings, segmenter="char")  # needs no dictionary, and drops the same
    if _tokens(TextRules(settings), word):
        return "it is removed as a stop word. Take it out of --stop-words."
    for name in REMOVING_RULES:
        if _tokens(TextRules(replace(settings, **{name: False})), word):  # type: ignore[arg-type]
            return f"it is removed by the rule {flag(name)}. Train with {flag(f'no_{name}')}."
    return "it is removed by the text rules. To keep any token, train with --pretokenized."


def _tokens(rules: TextRules, word: str) -> list[str]:
    return tokenizer_for(rules).tokens([word])[0]
