"""Counts words and the runs of words that could be terms, in bounded memory."""

from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.stages.phrases.grammar import is_plain_word, stops_a_term
from pipelines.stages.routing import Routed, partition_of, route
from w2v_core.records.vocabulary import COUNTS
from w2v_core.text.ngrams import count_ngrams
from w2v_core.text.shards import TokenShard

LONGEST_TERM = 4  # words
BATCH_TOKENS = 2_000_000  # that are counted together
# Nine in ten n-grams of a batch occur once. Leaving those out costs a term that is frequent enough
# to be chosen few of its occurrences, since text that uses a term tends to repeat it.
LEAST_IN_BATCH = 2
LEAST_IN_CORPUS = 5
MOST_NGRAMS = 2_000_000  # that meet in one place, however large the corpus is


def recurring_ngrams(batch: TokenShard, partitions: int) -> Routed:
    """Words and n-grams, the latter with spaces between their words, and their counts.

    An n-gram goes to the partition of its first word, which saves hashing it.
    """
    assert batch.adjoins is not None
    ids, counts, is_plain = batch.sentences.ids, batch.counts(), is_plain_word(batch.words)
    is_open = (is_plain & ~stops_a_term(batch.words))[ids]
    adjoins = batch.adjoins & is_open & np.roll(is_open, 1)
    spelt, homes = batch.words, partition_of(pa.chunked_array([batch.words]), partitions)
    tables = [pa.table([spelt, counts], schema=COUNTS).filter(is_plain)]
    all_homes = [homes[is_plain]]
    # One word longer than any term, to see what stands beside the longest.
    for ngrams in islice(count_ngrams(ids, adjoins, LEAST_IN_BATCH), LONGEST_TERM):
        parts = spelt.take(ngrams.prefixes), batch.words.take(ngrams.lasts)
        spelt = pc.binary_join_element_wise(*parts, " ")
        tables.append(pa.table([spelt, ngrams.counts], schema=COUNTS))
        all_homes.append(homes := homes[ngrams.prefixes])
    return route(pa.concat_tables(tables).combine_chunks(), np.concatenate(all_homes))
