"""Trains the two throwaway models that split-half stability compares."""

import numpy as np

from w2v_core.evaluate.stability import split_half_stability
from w2v_core.records.corpus import Corpus
from w2v_core.run.plan import Plan
from w2v_core.run.trained import word_vectors
from w2v_core.train.devices import chosen_device
from w2v_core.train.epochs import EpochSource
from w2v_core.train.loop import Observer, train
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count
from w2v_core.vectors.scoring.score import Score


def measure_stability(plan: Plan) -> Score:
    settings, corpus = plan.settings, plan.prepared.corpus()

    def vectors_of(half: Corpus) -> np.ndarray:
        tables = Tables.initial(half.counts, settings, device)
        dataset = EpochSource(half, settings)
        train(tables, dataset, thread_count(dataset), Observer())
        inputs, outputs = tables.to_numpy().values()
        return word_vectors(inputs, outputs, settings.vectors, settings.model)

    with chosen_device(settings, len(corpus.counts)) as device:
        return split_half_stability(corpus, settings.seed, vectors_of)
