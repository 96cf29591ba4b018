"""One suite for every engine on every device."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.helpers import planted_sentences, topic_purity
from tests.train.engine_helpers import (
    TRITON_DEVICE,
    as_stored,
    dataset_of,
    needs_gpu,
    random_sentences,
    untrained_loss,
    zipf,
)
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.defaults import fit_defaults
from w2v_core.train.arrays import CPU, assign, beside, to_numpy
from w2v_core.train.engines import make_engine
from w2v_core.train.engines.autograd import Word2VecModule
from w2v_core.train.loop import Observer, train
from w2v_core.train.replicas.merging import Merger, Replicas
from w2v_core.train.tables import Tables, copied
from w2v_core.train.traffic import Traffic

DEVICES = [
    pytest.param(CPU, id="cpu"),
    pytest.param("cuda:0", id="cuda", marks=needs_gpu),
]
ENGINES = ["fused", "autograd"]
MODELS = ["skipgram", "cbow"]

# The CPU kernel is compiled for each of these, so the later tests keep to them.
USUAL = {"vector_size": 20, "negative": 5}
TREE = {"vector_size": 16, "hs": True}
STEPS = {
    "skipgram": {**USUAL},
    "skipgram, long contexts": {**USUAL, "window": 0},
    "skipgram, 15 negatives, frozen": {"vector_size": 33, "negative": 15, "frozen": True},
    "skipgram, hs": {**TREE, "window": 2, "fixed_window": True},
    "skipgram, hs and 1 negative": {"vector_size": 3, "hs": True, "negative": 1},
    "cbow": {**USUAL, "model": "cbow"},
    "cbow, long contexts": {**USUAL, "model": "cbow", "window": 0},
    "cbow, 1 negative, frozen": {
        "vector_size": 300,
        "negative": 1,
        "model": "cbow",
        "frozen": True,
    },
    "cbow, hs": {**TREE, "model": "cbow"},
    "cbow, hs and 15 negatives": {"vector_size": 100, "hs": True, "negative": 15, "model": "cbow"},
}


def triton_engine(tables, dataset, threads):
    """On the GPU, or else in Triton's interpreter."""
    pytest.importorskip("triton")
    from w2v_core.train.engines.gpu.engine import GpuEngine

    return GpuEngine(tables, dataset, threads)


def random_tables(dataset, device, frozen):
    """Scores of about ±1, so that no term of the gradient vanishes."""
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, device)
    generator = torch.Generator().manual_seed(0)
    for table in tables.weights().values():
        assign(table, torch.randn(table.shape, generator=generator).numpy() * tables.size**-0.25)
    none_half_or_all = beside(
        tables.inputs, np.arange(len(tables.inputs), dtype=np.float32) % 3 / 2
    )
    return replace(tables, trainable=none_half_or_all) if frozen else tables


def gradient_step(tables, dataset):
    """The loss of each prediction, and the direction of steepest descent for each table."""
    tables = tables.as_tensors()
    exact = replace(tables, inputs=tables.inputs.double(), outputs=tables.outputs.double())
    module = Word2VecModule(exact, dataset.settings, sparse=False)
    records = dataset.open(0, 0).records(range(1))
    losses = module(*(torch.tensor(column).long() for column in records))
    losses.sum().backward()
    return losses.detach(), (-module.inputs.weight.grad, -module.outputs.weight.grad)


@pytest.mark.parametrize("case", STEPS)
@pytest.mark.parametrize(
    ("make", "engine", "device"),
    [
        pytest.param(make_engine, "fused", CPU, id="numba"),
        pytest.param(triton_engine, "fused", TRITON_DEVICE, id="triton"),
        pytest.param(make_engine, "autograd", CPU, id="autograd"),
        pytest.param(make_engine, "autograd", TRITON_DEVICE, id="autograd-cuda", marks=needs_gpu),
    ],
)
def test_a_step_follows_the_gradient(make, engine, device, case):
    """Kernels apply one update after another, so they agree to first order in alpha."""
    alpha, chosen = 2e-5, dict(STEPS[case])
    frozen = chosen.pop("frozen", False)
    if chosen.get("window") == 0:
        sentences = random_sentences(zipf(12), [18, 1])
    else:  # repeated ids, and a word with no context
        sentences = [[0, 1, 0, 0, 11], [2], [5, 8]]
    dataset = dataset_of(sentences, engine=engine, **chosen)
    # Each count twice the next makes a Huffman tree deeper than a tile.
    dataset.corpus = replace(dataset.corpus, counts=2 ** np.arange(12)[::-1])
    before, after = (random_tables(dataset, place, frozen) for place in (CPU, device))
    losses, directions = gradient_step(before, dataset)

    learner = make(after, dataset, 1)
    loss = learner.learn(learner.open(0, 0), range(1), alpha)

    assert loss.predictions == len(losses)
    assert float(loss.total) == pytest.approx(float(losses.sum()), rel=2e-3)
    pairs = ((before.inputs, after.inputs), (before.outputs, after.outputs))
    for (old, new), direction in zip(pairs, directions, strict=True):
        moved = torch.tensor(to_numpy(new) - old).double() / alpha
        torch.testing.assert_close(moved, direction, rtol=0.01, atol=0.015 * direction.abs().max())
        assert not moved[direction == 0].any()  # padding, frozen rows and rows of no record


@pytest.mark.parametrize("case", ["cbow", "skipgram, hs and 1 negative"])
@pytest.mark.parametrize(("threads", "deterministic"), [(2, False), (9, False), (3, True)])
def test_threads_move_every_row_as_far_as_one_would(case, threads, deterministic):
    """With small steps the order does not matter, for rows that threads own or that they share."""
    sentences = random_sentences(zipf(1500) ** 0.5, [8] * 4000)
    steady = {"alpha": 1e-5, "min_alpha": 1e-5, "epochs": 1, "deterministic": deterministic}
    dataset = dataset_of(sentences, shards=2, **STEPS[case], **steady)
    start, alone, together = (random_tables(dataset, CPU, frozen=False) for _ in range(3))

    train(alone, dataset, 1, Observer())
    train(together, dataset, threads, Observer())

    for name, before in start.blocks().items():
        expected, moved = (tables.blocks()[name] - before for tables in (alone, together))
        for rows in (slice(None, 100), slice(100, 600), slice(600, None)):
            assert np.linalg.norm((moved - expected)[rows]) <= 0.1 * np.linalg.norm(expected[rows])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("chosen", "records"),
    [
        pytest.param(USUAL, "live", id="fused"),
        pytest.param(USUAL, "stored", id="fused-stored"),
        pytest.param(TREE, "live", id="fused-hs"),
        pytest.param({**USUAL, "engine": "autograd"}, "live", id="sgd"),
        pytest.param({**USUAL, "engine": "autograd", "optimizer": "adam"}, "live", id="adam"),
    ],
)
def test_planted_topics_are_recovered(chosen, records, model, device):
    sentences = planted_sentences(1200)
    words = sorted({word for sentence in sentences for word in sentence})
    ids = [np.searchsorted(words, sentence) for sentence in sentences]
    dataset = dataset_of(ids, shards=3, model=model, epochs=2, **chosen)
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, device)

    state = train(tables, as_stored(dataset) if records == "stored" else dataset, 1, Observer())

    assert topic_purity(words, tables.to_numpy()["inputs"]) > 0.95
    first, last = state.mean_losses()
    assert last < first


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("weights", "chosen"),
    [
        pytest.param([1, 1, 1], USUAL, id="three words"),
        pytest.param([900] + [1] * 100, USUAL, id="dominant token"),
        pytest.param([900] + [1] * 100, TREE, id="dominant token, hs"),
    ],
)
def test_busy_rows_do_not_diverge(weights, chosen, model, engine, device):
    # A GPU needs enough records in a launch to start all the programs that it is allowed.
    count = 60 if engine == "autograd" else 20_000 if device != CPU else 2000
    sentences = random_sentences(weights, [10] * count)
    dataset = dataset_of(sentences, model=model, engine=engine, epochs=1, **chosen)
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, device)

    state = train(tables, dataset, 2 if engine == "fused" else 1, Observer())

    assert state.mean_losses()[-1] < untrained_loss(dataset, tables)
    assert max(abs(tables.inputs).max(), abs(tables.outputs).max()) < 10


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("window", [5, 0])
def test_items_that_repeat_in_runs_do_not_diverge(window, model, device):
    """Every item is rare, so the counts give no warning."""
    sessions = np.repeat(np.random.default_rng(0).integers(2000, size=(60, 4)), 50, axis=1)
    dataset = dataset_of(list(sessions), **USUAL, model=model, window=window, epochs=2)
    dataset.settings = fit_defaults(dataset.settings, dataset.corpus.counts)
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, device)

    state = train(tables, dataset, 1, Observer())

    assert state.mean_losses()[-1] < untrained_loss(dataset, tables)
    assert max(abs(tables.inputs).max(), abs(tables.outputs).max()) < 10


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("weights", [[1, 1], [450] + [1] * 50], ids=["two words", "dominant token"])
def test_many_replicas_of_few_words_do_not_diverge(weights, model):
    sentences = random_sentences(weights, [20] * 2000)
    dataset = dataset_of(sentences, **USUAL, model=model, deterministic=True)
    dataset.settings = fit_defaults(dataset.settings, dataset.corpus.counts)
    alone, merged = (
        train(Tables.initial(dataset.corpus.counts, dataset.settings, CPU), dataset, n, Observer())
        for n in (1, 16)
    )
    assert merged.mean_losses()[-1] < 1.05 * alone.mean_losses()[-1]


@pytest.mark.parametrize("device", DEVICES)
def test_tables_that_do_not_fit_are_refused_with_their_size(device):
    counts = np.broadcast_to(1, 2**27)
    with pytest.raises(UserError, match=r"16,384\.0 GiB \(268,435,456 rows of 16,384 floats\)"):
        Tables.initial(counts, Settings.of({"vector_size": 2**14}), device)


def test_adam_is_refused_where_its_moments_do_not_fit(monkeypatch):
    dataset = dataset_of([[0, 1]], engine="autograd", optimizer="adam")
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, CPU)
    room_for_one_copy = SimpleNamespace(available=tables.inputs.nbytes + tables.outputs.nbytes)
    monkeypatch.setattr("psutil.virtual_memory", lambda: room_for_one_copy)
    with pytest.raises(UserError, match="8 rows of 112 floats"):
        make_engine(tables, dataset, 1)


def test_each_shard_is_opened_once_an_epoch():
    dataset = dataset_of(random_sentences(zipf(50), [20] * 4000), shards=30, epochs=1, **USUAL)
    opened, open_draw = [], dataset.open
    dataset.open = lambda epoch, shard: opened.append(shard) or open_draw(epoch, shard)
    train(Tables.initial(dataset.corpus.counts, dataset.settings, CPU), dataset, 8, Observer())
    assert sorted(opened) == list(range(30))


def test_replicas_merge_alike_as_arrays_and_as_tensors():
    """A GPU's tables are tensors, and the same lines merge them."""
    dataset, merged = dataset_of(random_sentences(zipf(300), [8] * 500), **USUAL), []
    for convert in (lambda tables: tables, Tables.as_tensors):
        tables = convert(random_tables(dataset, CPU, frozen=False))
        rows = [tables.blocks(), {name: copied(block) for name, block in tables.blocks().items()}]
        traffic = Traffic.of(dataset, tables.paths)
        merger = Merger(tables, Replicas(rows, 2, 2), dataset, traffic, 1000, map)
        for factor, replica in zip((1.1, 1.2), rows, strict=True):
            replica["inputs"] *= factor
        assert merger.merge(1, 25.0, 0.1, everything=True)
        merged.append(to_numpy(rows[1]["inputs"]))
    np.testing.assert_allclose(*merged, atol=1e-3)
    growth = np.linalg.norm(merged[0], axis=1) / np.linalg.norm(
        random_tables(dataset, CPU, frozen=False).inputs, axis=1
    )
    assert growth[0] == pytest.approx(1.15, abs=0.02)  # the busiest row's changes are averaged
    assert growth[-1] > 1.2  # and a rare row's are closer to their sum
