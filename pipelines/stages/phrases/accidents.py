"""Finds the words that the segmenter made up.

jieba guesses at words wherever its dictionary leaves a run of lone characters. That finds 新冠 and
most names, but also glues 由 to 应. An accident is a guess that is little more frequent than its
two halves would be side by side by chance.
"""

from collections.abc import Container, Mapping
from functools import cache

from pipelines.stages.phrases.grammar import Roles

# Times chance. Real words, names among them, are nearly all above 100, and most above 1,000.
LEAST_LIFT = 30
LEAST_LIFT_BESIDE_FUNCTION_WORD = 300


def find_accidents(
    counts: Mapping[str, int], roles: Roles, tokens: int, wanted: Container[str]
) -> dict[str, str]:
    """Each accident, with its words. `roles` go by the order of `counts`, and `wanted` stay."""
    words = list(counts)
    function_words = {words[row] for row in roles.is_function.nonzero()[0]}
    guesses = {words[row] for row in (roles.is_guess & ~roles.is_character).nonzero()[0]}

    def excess(word: str, first: str, second: str) -> float:
        """Below 1 for an accident."""
        lift = counts[word] * tokens / (counts[first] * counts[second])
        is_suspect = first in function_words or second in function_words
        return lift / (LEAST_LIFT_BESIDE_FUNCTION_WORD if is_suspect else LEAST_LIFT)

    @cache
    def words_of(word: str) -> str:
        if word not in guesses or word in wanted:
            return word
        halves = ((word[:cut], word[cut:]) for cut in range(1, len(word)))
        known = ((excess(word, a, b), a, b) for a, b in halves if a in counts and b in counts)
        least, first, second = min(known, default=(1.0, "", ""))
        return f"{words_of(first)} {words_of(second)}" if least < 1 else word

    return {word: words_of(word) for word in sorted(guesses) if words_of(word) != word}
