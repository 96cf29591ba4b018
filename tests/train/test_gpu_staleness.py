"""The limits on concurrent programs, against a simulation of their stale updates.

The interpreter runs programs one after another, so it cannot show this. Here each record's step
lands only when its program comes round again, after every other program has read the tables. That
is the worst case: the kernel lets go of each input row as soon as it has used it.
"""

from copy import deepcopy

import numpy as np
import pytest
from numba import njit

from tests.train.engine_helpers import dataset_of, random_sentences, spans_of, untrained_loss, zipf
from w2v_core.train.engines.gpu.staleness import StalenessLimits
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import Traffic

H100_PROGRAMS = 132 * 16
MOST_ROWS = 48  # of one record


@njit(fastmath={"reassoc", "contract"}, cache=True)
def stale_pass(table, rates, words, paths, records, programs, cbow):
    """`table` is the input rows, then the output rows. Gives the summed loss."""
    (context, offsets, targets, negatives), (path_offsets, nodes, branches) = records, paths
    size, run, loss = table.shape[1], -(-len(targets) // programs), 0.0
    rows, held = np.zeros((programs, MOST_ROWS), np.int64), np.zeros(programs, np.int64)
    steps = np.zeros((programs, MOST_ROWS, size), np.float32)
    signs, hidden = np.zeros(MOST_ROWS, np.float32), np.zeros(size, np.float32)
    for turn in range((run + 1) * programs):
        program = turn % programs
        mine, step, record = rows[program], steps[program], program * run + turn // programs
        for slot in range(held[program]):
            row, rate = mine[slot], rates[mine[slot]]
            for column in range(size):
                table[row, column] += rate * step[slot, column]
                step[slot, column] = 0
        held[program] = 0
        if record >= min((program + 1) * run, len(targets)):
            continue
        target, length = targets[record], offsets[record + 1] - offsets[record]
        count = length
        for at in range(length):
            mine[at] = context[offsets[record] + at]
        for k in range(negatives.shape[1] + (negatives.shape[1] > 0)):
            mine[count] = words + (negatives[record, k - 1] if k else target)
            signs[count] = -1 if k else 1
            count += 1
        if len(nodes):
            for node in range(path_offsets[target], path_offsets[target + 1]):
                mine[count], signs[count] = words + nodes[node], branches[node]
                count += 1
        held[program], group = count, length if cbow else 1
        for first in range(0, length, group):
            hidden[:] = 0
            for at in range(first, first + group):
                row, share = mine[at], np.float32(1 / group)
                for column in range(size):
                    hidden[column] += table[row, column] * share
            for slot in range(length, count):
                row, score = mine[slot], np.float32(0)
                for column in range(size):
                    score += table[row, column] * hidden[column]
                margin = signs[slot] * score
                decay = np.exp(-abs(margin))
                loss += max(-margin, 0) + np.log(np.float32(1) + decay)
                error = np.float32(signs[slot] * (decay if margin > 0 else 1) / (1 + decay))
                for column in range(size):
                    step[slot, column] += error * hidden[column]
                for column in range(size):
                    step[first, column] += error * table[row, column]
            for at in range(first + 1, first + group):
                for column in range(size):
                    step[at, column] = step[first, column]
    return loss


def simulate(dataset, tables, limits):
    """Trains `tables` with a launch for each shard, and gives the last epoch's mean loss."""
    settings, words = dataset.settings, len(tables.inputs)
    table = np.vstack([tables.inputs, tables.outputs])
    highest = np.concatenate([limits.input_budget, limits.output_budget]) / limits.programs
    cbow, plan = settings.model == "cbow", spans_of(dataset)
    for epoch in range(settings.epochs):
        total = predictions = 0
        for done, span in enumerate(plan, epoch * len(plan)):
            alpha = settings.alpha * (1 - (done + 0.5) / (settings.epochs * len(plan)))
            records = dataset.open(epoch, span.shard).records(span.batches)
            rates = np.minimum(alpha, highest).astype(np.float32)
            total += stale_pass(
                table, rates, words, tuple(tables.paths), tuple(records),
                limits.programs, cbow,
            )  # fmt: skip
            predictions += len(records.targets if cbow else records.context)
    tables.inputs[:], tables.outputs[:] = table[:words], table[words:]
    return total / predictions


def unlimited(limits, programs):
    return StalenessLimits(limits.input_budget * np.inf, limits.output_budget * np.inf, programs)


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("hs", [False, True], ids=["negatives", "hs"])
@pytest.mark.parametrize(
    "weights",
    [[1, 1, 1], [1] * 100, [900] + [1] * 100, [500] + [1] * 1000, zipf(1000)],
    ids=["three words", "a hundred words", "dominant token", "one token in three", "zipf"],
)
def test_the_limits_prevent_the_divergence_of_a_full_gpu(weights, hs, model):
    sentences = random_sentences(weights, [10] * 4000)
    dataset = dataset_of(sentences, shards=2, model=model, hs=hs, vector_size=16, epochs=2)
    counts, settings = dataset.corpus.counts, dataset.settings
    tables = Tables.initial(counts, settings, "cpu")
    limits = StalenessLimits.of(Traffic.of(dataset, tables.paths), settings.alpha)

    alone, limited, full = (
        simulate(dataset, deepcopy(tables), each)
        for each in (unlimited(limits, 1), limits, unlimited(limits, H100_PROGRAMS))
    )

    assert limited < 1.05 * alone
    assert not full < untrained_loss(dataset, tables)  # or is NaN
