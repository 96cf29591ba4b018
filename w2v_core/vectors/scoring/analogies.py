"""Word analogies by 3CosAdd: is d the nearest word to b - a + c, leaving those three aside?"""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from w2v_core.system.threads import run_in_threads
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.scoring.files import Question, read_analogies
from w2v_core.vectors.scoring.lexicon import Lexicon
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.search import NO_ROW

QUESTION_BLOCK = 2048
COSINES_HELD = 2**20
SUMS_IN_CACHE = 2**17
ROUNDING = 1e-4  # far more than two float32 routes to one score differ by


class Section(NamedTuple):
    name: str
    questions: list[Question]
    covered: np.ndarray  # a flag for each question
    correct: np.ndarray


def score_analogies(lexicon: Lexicon, url: str) -> Score:
    sections = list(_answered(lexicon, url))
    names = dict.fromkeys(section.name for section in sections)
    by_name = {name: _accuracy([s for s in sections if s.name == name]) for name in names}
    return _accuracy(sections) | {"sections": by_name}


def gensim_result(
    lexicon: Lexicon, url: str, unknown_is_wrong: bool
) -> tuple[float, list[dict[str, Any]]]:
    sections: list[dict[str, Any]] = []
    for name, questions, covered, correct in _answered(lexicon, url):
        marks = {"correct": correct, "incorrect": ~correct & (covered | unknown_is_wrong)}
        lists = {
            mark: [tuple(map(lexicon.fold, q)) for q in compress(questions, flags.tolist())]
            for mark, flags in marks.items()
        }
        sections.append({"section": name, **lists})
    right, wrong = ([q for s in sections for q in s[mark]] for mark in ("correct", "incorrect"))
    sections.append({"section": "Total accuracy", "correct": right, "incorrect": wrong})
    return share(len(right), len(right) + len(wrong)) or 0.0, sections


def _accuracy(sections: list[Section]) -> Score:
    correct = sum(int(section.correct.sum()) for section in sections)
    covered = sum(int(section.covered.sum()) for section in sections)
    total = sum(len(section.questions) for section in sections)
    return score("accuracy", share(correct, covered), covered, total, correct=correct)


def _answered(lexicon: Lexicon, url: str) -> Iterator[Section]:
    sections = read_analogies(url)
    words = chain.from_iterable(question for _, questions in sections for question in questions)
    rows = lexicon.rows(words).reshape(-1, 4)
    covered = (rows != NO_ROW).all(axis=1)
    correct = np.zeros(len(rows), bool)
    asked = np.flatnonzero(covered)

    def answer(first: int) -> None:
        block = asked[first : first + QUESTION_BLOCK]
        correct[block] = _are_solved(lexicon, rows[block])

    run_in_threads(answer, range(0, len(asked), QUESTION_BLOCK))
    start = 0
    for name, questions in sections:
        span = slice(start, start := start + len(questions))
        yield Section(name, questions, covered[span], correct[span])


def _are_solved(lexicon: Lexicon, questions: np.ndarray) -> np.ndarray:
    """For each (a, b, c, d), whether d has the highest cos(b) - cos(a) + cos(c).

    Questions share their words (Google's 19,544 have 905), so each word's cosines are taken once
    and then added. A question is dropped as soon as some candidate has beaten its d.
    """
    size = len(lexicon.vectors)
    terms, triples = np.unique(questions[:, :3] + np.array([size, 0, 0]), return_inverse=True)
    is_subtracted, words = np.divmod(terms, size)
    signed = unit(lexicon.vectors[words])
    signed[is_subtracted == 1] *= -1
    expected = questions[:, 3]
    to_beat = np.einsum("qti,qi->q", signed[triples], unit(lexicon.vectors[expected])) + ROUNDING
    to_beat[np.bincount(lexicon.canonical)[expected] > 1] = np.inf  # `Paris` may win for `paris`

    answers, best = np.full(len(questions), NO_ROW), np.full(len(questions), -np.inf)
    tile = max(1, COSINES_HELD // len(terms))
    for start in range(0, size, tile):
        candidates = lexicon.canonical[start : start + tile]
        cosines = signed @ unit(lexicon.vectors[start : start + tile]).T
        own = np.flatnonzero(np.isin(candidates, words))  # the asked words, in any case
        cosines[:, own] = np.where(words[:, None] == candidates[own], -np.inf, cosines[:, own])
        undecided = np.flatnonzero(best <= to_beat)
        places, scores = _best_sums(cosines, triples[undecided])
        better = scores > best[undecided]
        answers[undecided[better]] = candidates[places[better]]
        best[undecided[better]] = scores[better]
    return np.asarray(answers == expected)


def _best_sums(cosines: np.ndarray, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each three rows of `cosines`, the column with the largest sum, and that sum."""
    places = np.empty(len(triples), np.intp)
    step = max(1, SUMS_IN_CACHE // cosines.shape[1])
    for start in range(0, len(triples), step):
        a, b, c = triples[start : start + step].T
        sums = cosines[a]
        sums += cosines[b]
        sums += cosines[c]
        places[start : start + step] = sums.argmax(axis=1)
    return places, cosines[triples, places[:, None]].sum(axis=1)
