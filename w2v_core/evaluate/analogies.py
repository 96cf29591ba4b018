"""Word analogies by 3CosAdd: is d the nearest word to b - a + c, leaving those three aside?"""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from w2v_core.evaluate.files import Question, read_analogies
from w2v_core.evaluate.lexicon import Lexicon
from w2v_core.evaluate.score import Score, score, share
from w2v_core.vectors.search import NO_ROW, top_k
from w2v_core.vectors.table import unit

GUESSES = 5  # enough to get past `King` and `KING` when `king` is in the question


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
    if covered.any():
        correct[covered] = _guess(lexicon, rows[covered, :3]) == rows[covered, 3]
    start = 0
    for name, questions in sections:
        span = slice(start, start := start + len(questions))
        yield Section(name, questions, covered[span], correct[span])


def _guess(lexicon: Lexicon, asked: np.ndarray) -> np.ndarray:
    a, b, c = (unit(lexicon.vectors[rows]) for rows in asked.T)
    count = GUESSES if lexicon.has_variants else 1
    found, _ = top_k(b - a + c, lexicon.vectors, count, excluded=asked)
    guesses = np.where(found == NO_ROW, NO_ROW, lexicon.canonical[found])
    is_new = (guesses[:, :, None] != asked[:, None, :]).all(axis=2)
    return guesses[np.arange(len(guesses)), is_new.argmax(axis=1)]
