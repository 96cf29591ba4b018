"""Neighbour precision: the share of a word's ten nearest that a thesaurus relates to it."""

from collections import defaultdict

import numpy as np

from w2v_core.vectors.scoring.files import read_groups
from w2v_core.vectors.scoring.lexicon import Lexicon
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.search import NO_ROW, top_k

NEIGHBOURS = 10
QUERIES = 2000  # of each kind
FREQUENT_FROM, RARE_FROM = 100, 35_000  # ranks; in a small vocabulary, its hundredth and its half


def score_synonyms(lexicon: Lexicon, url: str) -> Score:
    """The score is that of the frequent words. Any key may be a neighbour, listed or not."""
    groups, groups_of = read_groups(url), defaultdict[int, set[int]](set)
    words = [word for group in groups for word in group]
    rows = lexicon.rows(words)
    for number, members in enumerate(np.split(rows, np.cumsum(list(map(len, groups))))):
        if len(known := set(members.tolist()) - {NO_ROW}) > 1:
            for row in known:
                groups_of[row].add(number)

    def precision(queries: np.ndarray) -> Score:
        vectors = lexicon.vectors
        found, _ = top_k(vectors[queries], vectors, NEIGHBOURS, excluded=queries[:, None])
        pairs = [
            (q, row) for q, rows in zip(queries, found, strict=True) for row in rows if row >= 0
        ]
        hits = sum(not groups_of[query].isdisjoint(groups_of[row]) for query, row in pairs)
        return score(f"P@{NEIGHBOURS}", share(hits, len(pairs)), len(queries), len(queries))

    listed, size = np.array(sorted(groups_of), np.intp), len(lexicon.vectors)
    is_rare = listed >= min(RARE_FROM, size // 2)
    frequent = listed[~is_rare & (listed >= min(FREQUENT_FROM, size // 100))]
    sections = {
        "frequent": precision(frequent[:QUERIES]),
        "rare": precision(listed[is_rare][:QUERIES]),
    }
    value = sections["frequent"]["score"]
    return score(f"P@{NEIGHBOURS}", value, len(listed), len(set(words)), sections=sections)
