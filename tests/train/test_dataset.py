from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils.data import DataLoader

from tests.helpers import call
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.spans import Span, deal, length, take_turns


def records(batches):
    return Counter(
        (tuple(context), target, tuple(negatives))
        for batch in batches
        for context, target, negatives in zip(
            np.split(batch["context"].numpy(), batch["offsets"][1:-1].tolist()),
            batch["targets"].tolist(),
            batch["negatives"].tolist(),
            strict=False,
        )
    )


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")
def test_stored_and_live_records_are_the_same_for_any_loader_workers(planted_folder):
    call("emit", planted_folder, "--epochs", 2)
    live = RecordDataset.from_folder(planted_folder, records="live")
    stored = RecordDataset.from_folder(planted_folder, records="stored")
    first_epoch = records(live)
    for dataset in (live, stored):
        dataset.set_epoch(1)
    assert stored.stored and not live.stored
    assert records(live) == records(DataLoader(stored, batch_size=None, num_workers=3))
    assert records(live) != first_epoch


@settings(derandomize=True)
@given(st.lists(st.integers(0, 9), max_size=6), st.integers(1, 9))
def test_every_batch_is_dealt_once_and_evenly(sizes, hands):
    shares = deal([Span(shard, 0, size) for shard, size in enumerate(sizes)], hands)
    dealt = [(span.shard, batch) for share in shares for span in share for batch in span.batches]
    assert dealt == [(shard, batch) for shard, size in enumerate(sizes) for batch in range(size)]
    assert len(shares) == hands
    assert max(map(length, shares)) - min(map(length, shares)) <= 1


@settings(derandomize=True)
@given(st.lists(st.integers(1, 9), max_size=12), st.integers(1, 20), st.integers(1, 4))
def test_taking_turns_yields_every_batch_once(sizes, batches, stride):
    rest, seen = [Span(shard, 0, size) for shard, size in enumerate(sizes)], []
    while rest:
        taken, rest = take_turns(rest, batches, stride)
        assert length(taken) == batches or not rest
        seen += [(span.shard, batch) for span in taken for batch in span.batches]
    assert sorted(seen) == [(shard, b) for shard, size in enumerate(sizes) for b in range(size)]
