"""Trains the two throwaway models that split-half stability compares."""

import numpy as np

from w2v_core.evaluate.score import Score
from w2v_core.evaluate.stability import split_half_stability
from w2v_core.plan import Plan
from w2v_core.records.corpus import Corpus
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines import choose_device
from w2v_core.train.loop import Observer, train
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count
from w2v_core.trained import word_vectors


def measure_stability(plan: Plan) -> Score:
    settings = plan.settings

    def vectors_of(half: Corpus) -> np.ndarray:
        tables = Tables.initial(half.counts, settings, choose_device(settings))
        dataset = RecordDataset(half, settings)
        train(tables, dataset, thread_count(dataset), Observer())
        inputs, outputs = (table.numpy(force=True) for table in tables.weights().values())
        return word_vectors(inputs, outputs, settings.vectors, settings.model)

    return split_half_stability(plan.prepared.corpus(), settings.seed, vectors_of)
