"""The order of an epoch, against a plain list of its batches."""

import json
from itertools import chain

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_core.train.order import OPEN_SHARDS, EpochOrder, Schedule
from w2v_core.train.state import State

SIZES = st.lists(st.integers(0, 9), min_size=1, max_size=30)


def order_of(sizes):
    return EpochOrder(1, 0, np.array(sizes))


def batches(spans):
    return [(shard, batch) for shard, taken in spans for batch in taken]


def take(schedule, count=10**6, stride=1):
    return [batches(cursor.take(count, stride)) for cursor in schedule.cursors]


def everything(sizes):
    return [(shard, batch) for shard, size in enumerate(sizes) for batch in range(size)]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SIZES, st.integers(1, 9), st.integers(1, 4))
def test_ranks_get_every_batch_once_and_evenly(sizes, ranks, stride):
    taken = take(Schedule(order_of(sizes), ranks), stride=stride)
    assert sorted(chain(*taken)) == everything(sizes)
    assert len(taken) == ranks
    assert max(map(len, taken)) - min(map(len, taken)) <= 1


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SIZES, st.integers(1, 4), st.integers(1, 4), st.integers(0, 40))
def test_resuming_goes_on_in_the_same_order_or_with_other_ranks(sizes, ranks, others, done):
    order = order_of(sizes)
    schedule = Schedule(order, ranks)
    before = take(schedule, done)
    saved = json.loads(json.dumps(schedule.remaining()))
    assert take(Schedule(order, ranks, saved)) == take(schedule)
    assert sorted(chain(*before, *take(Schedule(order, others, saved)))) == everything(sizes)


def test_eight_shards_take_turns():
    (taken,) = take(Schedule(order_of([3] * 20), 1))
    shards = [shard for shard, _ in taken]
    assert len(set(shards[:OPEN_SHARDS])) == OPEN_SHARDS
    assert shards[: 3 * OPEN_SHARDS] == shards[:OPEN_SHARDS] * 3


def test_the_position_stays_small_however_many_shards_there_are():
    schedule = Schedule(order_of([30] * 250_000), 2)
    take(schedule, 100)
    assert list(map(len, schedule.remaining())) == [OPEN_SHARDS + 1] * 2


def test_a_checkpoint_that_lists_spans_of_shards_resumes():
    state = State.from_json(
        {"epoch": 0, "round": 2, "shares": [[[2, 1, 3], [0, 0, 1]], [[1, 3, 4]]]}
    )
    resumed = Schedule(order_of([2, 4, 3]), 2, state.remaining)
    assert take(resumed) == [[(2, 1), (0, 0), (2, 2)], [(1, 3)]]
