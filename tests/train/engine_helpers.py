"""Small corpora and engines, for the tests of the engines. Import it before Triton."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from w2v_core.config import Settings
from w2v_core.records.corpus import Corpus
from w2v_core.records.stored import StoredDraw, to_parquet
from w2v_core.text.shards import Sentences
from w2v_core.train.dataset import RecordDataset

HAS_GPU = torch.cuda.is_available()
TRITON_DEVICE = "cuda:0" if HAS_GPU else "cpu"
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
if not HAS_GPU:
    os.environ.setdefault("TRITON_INTERPRET", "1")


def dataset_of(sentences, shards=1, **chosen):
    """Live records of lists of ids. Nothing is subsampled unless `sample` is given."""
    parts = [
        Sentences.of_lengths(np.concatenate(part).astype(np.int32), list(map(len, part)))
        for part in (sentences[shard::shards] for shard in range(shards))
    ]
    counts = np.bincount(np.concatenate([part.ids for part in parts]))
    corpus = Corpus(counts, [len(part.ids) for part in parts], parts.__getitem__)
    return RecordDataset(corpus, Settings.of({"sample": 0, **chosen}))


def spans_of(dataset):
    """Each shard's batches, in the first epoch's order of the shards."""
    order = dataset.order(0)
    return list(order.spans(range(len(order))))


def as_stored(live):
    """The same records, read back from Parquet."""

    def open_draw(epoch, shard):
        draw = live.open(epoch, shard)
        data = to_parquet(draw.records(range(b, b + 1)) for b in range(draw.batch_count))
        return StoredDraw(data, "memory", len(live.corpus.counts), live.settings.negative)

    return RecordDataset(live.corpus, live.settings, SimpleNamespace(open=open_draw))


def random_sentences(weights, lengths, seed=0):
    """Sentences of independent ids, each as likely as its weight."""
    rng, weights = np.random.default_rng(seed), np.asarray(weights)
    ids = rng.choice(len(weights), sum(lengths), p=weights / weights.sum())
    return np.split(ids, np.cumsum(lengths)[:-1])


def zipf(words):
    return 1 / np.arange(1, words + 1)


def untrained_loss(dataset, tables):
    """log 2 for each output row of an average prediction."""
    settings, counts = dataset.settings, dataset.corpus.counts
    depth = np.average(np.diff(tables.paths.offsets), weights=counts) if settings.hs else 0
    return np.log(2) * (settings.negative + (settings.negative > 0) + depth)
