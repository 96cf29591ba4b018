"""Next-item prediction: is a sequence's last item among the neighbours of the one before it?"""

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.scoring.files import SEQUENCE_FORMAT, read_sequences
from w2v_core.vectors.scoring.lexicon import Lexicon
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.search import NO_ROW, top_k
from w2v_core.vectors.table import VectorTable

SHOWN = 10  # recommendations for each sequence


def score_next_item(table: VectorTable, url: str) -> Score:
    """The hit rate, beside that of always showing the most popular items."""
    sequences = read_sequences(url, table.key_to_index)
    lexicon = Lexicon(table, None, ignore_case=False)
    ends = lexicon.rows(item for items in sequences for item in items[-2:]).reshape(-1, 2)
    previous, last = ends[(ends != NO_ROW).all(axis=1)].T
    if not len(last) and "," in sequences[0][0]:  # the file is a CSV table, so no item matched
        raise UserError(
            f"{url} starts with {sequences[0][0]!r}, which is no item. {SEQUENCE_FORMAT}"
        )

    asked, query_of = np.unique(previous, return_inverse=True)
    shown, _ = top_k(table.vectors[asked], table.vectors, SHOWN, excluded=asked[:, None])
    hits = int((shown[query_of] == last[:, None]).sum())

    popularity = table.counts
    if popularity is None:  # count the file's items, without the last ones, which are the answers
        seen = lexicon.rows(item for items in sequences for item in items[:-1])
        popularity = np.bincount(seen[seen != NO_ROW], minlength=len(table))
    rank = np.argsort(np.argsort(-popularity, kind="stable"))
    # The baseline, too, does not spend a place on the item just seen.
    popular_hits = int((rank[last] - (rank[previous] < rank[last]) < SHOWN).sum())

    covered, baseline = len(last), share(popular_hits, len(last))
    return score(f"hit@{SHOWN}", share(hits, covered), covered, len(ends), popularity=baseline)
