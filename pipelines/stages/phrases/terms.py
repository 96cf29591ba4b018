"""Picks the n-grams that are terms, by their counts, association, neighbours and grammar.

- **Association** is the normalised PMI across an n-gram's weakest joint, so `抗击 新冠 肺炎` gains
  nothing from the bond between its last two words.
- **Neighbours.** A fragment, such as `total fertility`, has nearly always the same word beside it.
  Only the other occurrences, the *free* ones, count as evidence.
- **The bar** for association falls as the evidence grows. It is lowest for a run of nouns.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.stages.phrases.accidents import find_accidents
from pipelines.stages.phrases.counting import LONGEST_TERM
from pipelines.stages.phrases.grammar import Roles, roles_of
from w2v_core.text.arrow_text import is_in, places_in
from w2v_core.text.dictionary import parse_entries, parse_stop_words
from w2v_core.text.ngrams import npmi
from w2v_core.text.normalize import Normalizer
from w2v_core.text.phrasebook import Phrasebook, spelling
from w2v_core.text.rules import TextRules

LEAST_FREE, LEAST_FREE_SHARE = 10, 0.1
BAR = 0.6  # at the fewest free occurrences
BAR_FALL = 0.14  # each time that they grow by a factor of e
LOWEST_BAR = 0.3
NOT_NOUNS = 0.25  # added to the bar
CLOSED_CLASS = 0.25  # added again in Chinese. jieba's tags are often wrong: 高速 is an adverb there
LONG_CHINESE = 0.2  # added for three words or more, which there are mostly pieces of sentences
INSEPARABLE = 0.8  # an association that makes a term of any words, as of 一带 and 一路
BOUND_SHARE = 0.9  # a character that follows a guessed word so often is that word's end
# In a larger corpus, counts are scaled down to this size. Or ever looser n-grams would pass.
REFERENCE_TOKENS = 15_000_000
LONGEST_CHINESE = 8  # characters


class _NGrams(NamedTuple):
    """N-grams and words in one table, in which each n-gram points to its parts. -1 is no row."""

    counts: np.ndarray
    lengths: np.ndarray
    firsts: np.ndarray  # the row of its first word
    lasts: np.ndarray
    without_first: np.ndarray
    without_last: np.ndarray


def compile_phrasebook(counts: pa.Table, tokens: int, rules: TextRules) -> Phrasebook:
    """`counts` are those of `recurring_ngrams`, summed over a corpus of so many `tokens`.

    What `rules.phrasebook` joins already stays in, and the user's dictionary has the last word.
    """
    normalize = Normalizer(rules.settings)
    listed = parse_entries(rules.user_dict, normalize)
    unwanted = {term for term, frequency in listed.items() if frequency == 0}
    unwanted |= parse_stop_words(rules.stop_words, normalize)
    earlier = rules.phrasebook.scored()

    counts = counts.append_column("spaces", pc.count_substring(counts["token"], " "))
    counts = counts.sort_by("spaces")  # words come first
    entries, ngrams = counts["token"].combine_chunks(), _linked(counts)
    words = entries[: np.count_nonzero(ngrams.lengths == 1)]
    roles = roles_of(words)
    word_counts = dict(zip(words.to_pylist(), ngrams.counts[: len(words)].tolist(), strict=True))
    wanted = {*listed, *(word for entry in earlier for word in [spelling(entry), *entry.split()])}
    accidents = find_accidents(word_counts, roles, tokens, wanted - unwanted)

    is_accident = is_in(words, pa.array(accidents, pa.string()))
    rows, scores = _terms(ngrams, roles, is_accident, tokens)
    found = earlier | dict(zip(entries.take(rows).to_pylist(), scores.tolist(), strict=True))
    kept = {e: found[e] for e in sorted(found) if _is_allowed(spelling(e), unwanted, accidents)}
    return Phrasebook.of(kept, list(accidents.values()))


def _is_allowed(key: str, *banned: Collection[str]) -> bool:
    is_a_clause = " " not in key and len(key) > LONGEST_CHINESE
    return not is_a_clause and not any(key in keys for keys in banned)


def _linked(counts: pa.Table) -> _NGrams:
    entries = counts["token"].combine_chunks()
    after_first = pc.split_pattern(entries, " ", max_splits=1)
    before_last = pc.split_pattern(entries, " ", max_splits=1, reverse=True)
    starts, ends = after_first.offsets.to_numpy()[:-1], after_first.offsets.to_numpy()[1:] - 1
    heads, tails = (places_in(each.flatten(), entries) for each in (after_first, before_last))
    lengths = counts["spaces"].to_numpy() + 1
    return _NGrams(
        counts["count"].to_numpy(), lengths, heads[starts], tails[ends], heads[ends], tails[starts]
    )


def _terms(
    ngrams: _NGrams, roles: Roles, is_accident: np.ndarray, tokens: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the terms, and their association."""
    free = ngrams.counts - _commonest_extension(ngrams, roles.is_function)
    is_free = free >= np.maximum(LEAST_FREE, LEAST_FREE_SHARE * ngrams.counts)
    chosen, scores = [np.zeros(0, np.intp)], [np.zeros(0)]
    for length in range(2, LONGEST_TERM + 1):
        rows = np.flatnonzero(is_free & (ngrams.lengths == length))
        starts = _chain(rows, ngrams.without_last, length)
        ends = _chain(rows, ngrams.without_first, length)
        is_whole = ((starts >= 0) & (ends >= 0)).all(axis=0)  # a full table may lack a part
        rows, starts, ends = rows[is_whole], starts[:, is_whole], ends[:, is_whole]
        words, counts = ngrams.firsts[ends], ngrams.counts[rows]
        joints = npmi(ngrams.counts[starts[:0:-1]], ngrams.counts[ends[1:]], counts, tokens)
        association = joints.min(axis=0).round(2)

        evidence = free[rows] * REFERENCE_TOKENS / max(tokens, REFERENCE_TOKENS) / LEAST_FREE
        is_one_word = roles.is_guess[words[0]] & roles.is_character[words[1]] & (length == 2)
        is_one_word &= counts >= BOUND_SHARE * ngrams.counts[words[0]]

        is_term = (association >= _bar(words, roles, evidence)) | is_one_word
        is_term &= ~is_accident[words].any(axis=0)
        chosen.append(rows[is_term])
        scores.append(association[is_term])
    return np.concatenate(chosen), np.concatenate(scores)


def _bar(words: np.ndarray, roles: Roles, evidence: np.ndarray) -> np.ndarray:
    """The association that each n-gram needs. `words` has a column for each."""
    is_nouns = roles.leads_noun[words[:-1]].all(axis=0) & roles.ends_noun[words[-1]]
    is_excused = np.zeros(words.shape, bool)
    is_excused[1:-1] = roles.is_connector[words[1:-1]]
    is_excused[-1] = roles.is_suffix[words[-1]] & is_nouns
    has_function_word = (roles.is_function[words] & ~is_excused).any(axis=0)
    has_closed_word = (roles.is_closed[words] & ~is_excused).any(axis=0)

    is_long = roles.is_chinese[words[0]] & (len(words) > 2)
    bar = BAR - BAR_FALL * np.log(evidence)
    with_closed_word = np.where(roles.is_chinese[words[0]], bar + NOT_NOUNS + CLOSED_CLASS, np.inf)
    return (
        np.select(
            [has_function_word, has_closed_word, is_nouns],
            [np.inf, with_closed_word.clip(BAR, np.maximum(bar, INSEPARABLE)), bar],
            bar + NOT_NOUNS,
        ).clip(LOWEST_BAR)
        + LONG_CHINESE * is_long
    )


def _chain(rows: np.ndarray, shorter: np.ndarray, length: int) -> np.ndarray:
    """`rows`, then what is left of each as it loses one word after another."""
    chain = [rows]
    while len(chain) < length:
        chain.append(shorter[chain[-1]])
    return np.array(chain)


def _commonest_extension(ngrams: _NGrams, is_function: np.ndarray) -> np.ndarray:
    """How often each row has its commonest neighbour beside it. Function words are no sign of a
    fragment: `of` nearly always follows `prime minister`."""
    most = np.zeros_like(ngrams.counts)
    for added, rest in ((ngrams.firsts, ngrams.without_first), (ngrams.lasts, ngrams.without_last)):
        rows = np.flatnonzero((ngrams.lengths > 2) & (rest >= 0) & (added >= 0))
        rows = rows[~is_function[added[rows]]]
        np.maximum.at(most, rest[rows], ngrams.counts[rows])
    return most
