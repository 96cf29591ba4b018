"""`RecordDataset`, as a user's own training loop meets it."""

import re
import sys
from collections import Counter
from copy import deepcopy
from itertools import chain, pairwise
from pathlib import Path

import fsspec
import numpy as np
import pytest
import torch.distributed as dist
from torch.utils.data import DataLoader

from tests.helpers import call, planted_sentences, purity_of, write_sentences
from tests.train.engine_helpers import dataset_of, random_sentences, zipf
from tests.train.running import torchrun
from w2v_core.errors import UserError
from w2v_core.records.corpus import Corpus, PreparedCorpus
from w2v_core.store.files import Store
from w2v_core.text.shards import Sentences
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.loop import Observer, train
from w2v_core.train.tables import Tables

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


def listed(batches):
    return [{name: column.tolist() for name, column in batch.items()} for batch in batches]


def records(batches):
    return Counter(
        (tuple(batch["context"][start:stop]), target, tuple(negatives))
        for batch in batches
        for (start, stop), target, negatives in zip(
            pairwise(batch["offsets"]), batch["targets"], batch["negatives"], strict=True
        )
    )


def loader(dataset, workers, **options):
    return DataLoader(dataset, batch_size=None, num_workers=workers, **options)


def uneven(sentences=(3, 260, 0, 40, 110, 1, 70, 55, 160, 20, 90, 130), **chosen):
    """A shard of so many sentences for each number. A batch is about 50 sentences."""
    rng = np.random.default_rng(0)
    shards = [
        Sentences.of_lengths(rng.integers(50, size=10 * n, dtype=np.int32), np.full(n, 10))
        for n in sentences
    ]
    counts = np.bincount(np.concatenate([shard.ids for shard in shards]), minlength=50)
    corpus = Corpus(counts, [len(shard.ids) for shard in shards], shards.__getitem__)
    return RecordDataset(corpus, dataset_of([[0, 1]], **chosen).settings)


@pytest.fixture
def join(monkeypatch):
    """Has torch say that this process is a rank of a group."""

    def join(rank, ranks):
        monkeypatch.setattr(dist, "is_initialized", lambda: True)
        monkeypatch.setattr(dist, "get_rank", lambda: rank)
        monkeypatch.setattr(dist, "get_world_size", lambda: ranks)

    return join


@pytest.mark.parametrize("engine", ["fused", "autograd"])
def test_it_yields_what_the_trainer_trains_on_in_its_order(engine, monkeypatch):
    dataset, seen = uneven(engine=engine, epochs=2, vector_size=20, negative=5), []
    expected = []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        expected += [batch["targets"].tolist() for batch in dataset]
    open_draw = RecordDataset.open

    def open_and_watch(self, epoch, shard):
        draw = open_draw(self, epoch, shard)
        make = draw.records
        draw.records = lambda batches: seen.append(make(batches).targets.tolist()) or make(batches)
        return draw

    monkeypatch.setattr(RecordDataset, "open", open_and_watch)
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, "cpu")
    train(tables, dataset, 1, Observer())
    assert seen == expected


@pytest.mark.parametrize("ranks", [2, 7, 40])
def test_ranks_get_as_many_batches_and_each_record_once(join, ranks):
    dataset = uneven(negative=3)  # made before the group, which must not matter
    alone, passes = listed(dataset), []
    for rank in range(ranks):
        join(rank, ranks)
        passes.append(listed(dataset))
        assert len(passes[-1]) == len(dataset) == -(-len(alone) // ranks)
    assert records(chain(*passes)) == records(alone)


def test_an_empty_batch_has_the_shapes_and_types_of_any_other(join):
    dataset = uneven([10], negative=3)
    (full,) = dataset
    join(0, 2)
    (empty,) = dataset
    shapes = {name: tuple(column.shape) for name, column in empty.items()}
    assert shapes == {"context": (0,), "offsets": (1,), "targets": (0,), "negatives": (0, 3)}
    assert [column.dtype for column in empty.values()] == [column.dtype for column in full.values()]


@pytest.mark.parametrize("workers", [2, 3])
def test_loader_workers_change_nothing(join, workers):
    dataset = uneven()
    join(1, 4)
    assert listed(loader(dataset, workers)) == listed(dataset)


def test_a_pass_opens_each_shard_once():
    dataset, opened = dataset_of(random_sentences(zipf(50), [20] * 2000), shards=30), []
    open_draw = dataset.open
    dataset.open = lambda epoch, shard: opened.append(shard) or open_draw(epoch, shard)
    assert len(list(dataset)) > 30
    assert sorted(opened) == list(range(30))


def test_persistent_workers_follow_set_epoch(planted_folder):
    original = RecordDataset.from_folder(planted_folder)
    dataset = deepcopy(original)
    batches, passes = loader(dataset, 2, persistent_workers=True), []
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert original.epoch == 0
        passes.append(listed(batches))
        assert passes[-1] == listed(dataset)
    assert passes[0] != passes[1]


def test_stored_and_live_records_are_the_same_in_any_epoch(planted_folder):
    call("emit", planted_folder, "--epochs", 2)
    live = RecordDataset.from_folder(planted_folder, records="live")
    stored = RecordDataset.from_folder(planted_folder, records="stored")
    assert stored.stored and not live.stored
    for epoch in (1, 2):  # the second was never emitted
        live.set_epoch(epoch)
        stored.set_epoch(epoch)
        assert listed(stored) == listed(live)


def test_mistakes_are_refused(planted_folder):
    with pytest.raises(UserError, match="prepared with"):
        RecordDataset.from_folder(planted_folder, min_count=1)
    with pytest.raises(UserError, match="no epoch -1"):
        RecordDataset.from_folder(planted_folder).set_epoch(-1)


@pytest.mark.slow
def test_spawned_workers_know_their_rank_and_epoch(planted_folder, join):
    call("emit", planted_folder, "--epochs", 2)
    dataset = RecordDataset.from_folder(planted_folder, records="stored")
    join(1, 2)
    batches = loader(dataset, 2, persistent_workers=True, multiprocessing_context="spawn")
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert listed(batches) == listed(dataset)


@pytest.mark.slow
def test_forked_workers_read_from_an_object_store(planted_folder, bucket):
    call("emit", planted_folder, "--epochs", 1)
    fsspec.filesystem("s3").put(f"{planted_folder}/", bucket, recursive=True)
    for kind in ("live", "stored"):
        dataset = RecordDataset.from_folder(bucket, records=kind)
        assert listed(loader(dataset, 2, timeout=60)) == listed(dataset)


@pytest.mark.slow
def test_the_example_trains_on_two_ranks_with_uneven_shards(tmp_path):
    # A shard is about 4 MB of input, so long words that are too rare to keep set their sizes.
    for name, count in enumerate((2500, 40, 770)):
        rare = [[f"{name}-{i:01000}"] for i in range(4200)]
        write_sentences(tmp_path / f"in/{name}.txt", planted_sentences(count, name) + rare)
    folder, vectors = tmp_path / "run", tmp_path / "vectors.txt"
    call("prepare", tmp_path / "in", "-o", folder, "--pretokenized", "--epochs", 3, "--sample", 0)
    dataset = RecordDataset.from_folder(folder)
    tokens = PreparedCorpus(Store(folder)).corpus().shard_tokens
    assert len(set(dataset.batch_counts)) > 2 and len(dataset) % 2  # one rank gets an empty batch

    example = Path(__file__).parents[2] / "examples/own_model.py"
    printed = torchrun(2, sys.executable, example, folder, vectors)

    assert re.findall(r"(\d+) records", printed) == [str(sum(tokens))] * 3
    assert purity_of(vectors) > 0.95
