"""Split-half stability: how far two models, each trained on half of the corpus, agree."""

from collections.abc import Callable

import numpy as np

from w2v_core.errors import UserError
from w2v_core.records.corpus import Corpus
from w2v_core.text.shards import Sentences
from w2v_core.vectors.scoring.score import Score, score
from w2v_core.vectors.search import top_k

PROBES, NEIGHBOURS = 1000, 10
SEARCHED = 10_000  # most frequent words


def split_half_stability(corpus: Corpus, seed: int, train: Callable[[Corpus], np.ndarray]) -> Score:
    """The share of frequent words' nearest neighbours that both halves find."""
    halves = [half_of(corpus, side, seed) for side in (0, 1)]
    shared = np.flatnonzero(np.minimum(halves[0].counts, halves[1].counts))
    if len(shared) <= 2 * NEIGHBOURS:  # any two lists would overlap by half
        raise UserError(
            f"The corpus's halves have only {len(shared)} words in common, too few to compare "
            "neighbours. Add text, or leave out --stability."
        )
    searched = shared[:SEARCHED]
    probes = np.arange(min(PROBES, len(searched)))
    first, second = (
        top_k(vectors[probes], vectors, NEIGHBOURS, excluded=probes[:, None])[0]
        for vectors in (train(half)[searched] for half in halves)
    )
    overlap = (first[:, :, None] == second[:, None, :]).any(axis=2).mean()
    return score(f"overlap@{NEIGHBOURS}", overlap, len(shared), len(corpus.counts))


def half_of(corpus: Corpus, side: int, seed: int) -> Corpus:
    """Sides 0 and 1 divide the sentences of each shard at random, and keep the word ids."""

    def load_shard(index: int) -> Sentences:
        whole = corpus.load_shard(index)
        places = np.random.default_rng([seed, index]).permutation(len(whole))
        # Adding the index splits the corpus evenly even if each shard is one long sentence.
        is_chosen, lengths = (places + index) % 2 == side, np.diff(whole.offsets)
        return Sentences.of_lengths(whole.ids[np.repeat(is_chosen, lengths)], lengths[is_chosen])

    counts, tokens = np.zeros_like(corpus.counts), []
    for shard in map(load_shard, range(len(corpus.shard_tokens))):
        counts += np.bincount(shard.ids, minlength=len(counts))
        tokens.append(len(shard.ids))
    return Corpus(counts, tokens, load_shard)
