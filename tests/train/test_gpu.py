"""What is particular to the GPU engine. Without a GPU, this runs in Triton's interpreter."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.train.engine_helpers import (
    TRITON_DEVICE,
    as_stored,
    dataset_of,
    needs_gpu,
    random_sentences,
    zipf,
)
from w2v_core.train.gpu_check import Problem, disagreement
from w2v_core.train.tables import Tables

gpu = pytest.importorskip("w2v_core.train.engines.gpu.engine", reason="needs Triton")


def engine_for(dataset):
    tables = Tables.initial(dataset.corpus.counts, dataset.settings, TRITON_DEVICE)
    return gpu.GpuEngine(tables, dataset, 2)


def gpu_batches(uploads):
    """Each batch as a list of (context, target, negatives)."""
    for upload in uploads.values():
        records, bounds = upload.result()
        words, firsts, lefts, lengths, targets, negatives = (c.tolist() for c in records)
        for start, stop in pairwise(bounds):
            yield [
                (
                    [words[firsts[r] + at + (at >= lefts[r])] for at in range(lengths[r])],
                    targets[r],
                    negatives[r],
                )
                for r in range(start, stop)
                if lengths[r]
            ]


def host_batches(draw):
    for batch in range(draw.batch_count):
        context, offsets, targets, negatives = draw.records(range(batch, batch + 1))
        contexts = [part.tolist() for part in np.split(context, offsets[1:-1])]
        yield list(zip(contexts, targets.tolist(), negatives.tolist(), strict=False))


@pytest.mark.parametrize(
    ("weights", "chosen"),
    [
        pytest.param(zipf(300), {"sample": 2e-3, "negative": 2}, id="subsampled"),
        pytest.param(zipf(300), {"window": 3, "fixed_window": True, "hs": True}, id="fixed window"),
        pytest.param(zipf(300), {"window": 0, "negative": 1, "ns_exponent": -1}, id="sessions"),
        pytest.param([200, 1, 1], {"negative": 1, "ns_exponent": 1}, id="redraws run out"),
        pytest.param([1, 1], {"sample": 1e-15}, id="nothing kept"),
    ],
)
@pytest.mark.parametrize("records", ["live", "stored"])
def test_the_gpu_gets_the_records_of_the_cpu_sampler(weights, chosen, records):
    live = dataset_of(random_sentences(weights, [1, 2, 7, 300, 1, 40, 3] * 14), shards=2, **chosen)
    engine = engine_for(as_stored(live) if records == "stored" else live)
    assert list(gpu_batches(engine.open(3, 1))) == list(host_batches(live.open(3, 1)))


@pytest.mark.parametrize("records", ["live", "stored"])
def test_programs_divide_the_batches_asked_for(records, monkeypatch):
    monkeypatch.setattr(gpu, "SHORTEST_RUN", 1)
    monkeypatch.setattr(gpu, "BATCHES_PER_UPLOAD", 2)
    # Lone words make no record, so there are several batches and little to interpret.
    sentences = random_sentences(zipf(50), ([1] * 250 + [3]) * 10)
    live = dataset_of(sentences, negative=1, vector_size=4, model="cbow")
    engine = engine_for(as_stored(live) if records == "stored" else live)
    engine.programs = 7
    expected = live.open(0, 0).records(range(1, 4))

    loss = engine.learn(engine.open(0, 0), range(1, 4), 1e-3)

    assert loss.predictions == len(expected.targets) > 7
    moved = engine.tables.outputs.any(dim=1).nonzero().flatten().tolist()
    assert set(moved) == {*expected.targets, *expected.negatives.ravel()}


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_a_row_learns_no_faster_than_its_budget_allows(model, monkeypatch):
    monkeypatch.setattr(gpu, "SHORTEST_RUN", 1)
    dataset = dataset_of([[0, 1], [2, 3]], hs=True, vector_size=4, model=model)
    budgets = np.array([1, 2, 4, 64], np.float32) * 1e-4, np.array([1, 64, 2], np.float32) * 1e-4
    alpha, programs, steps = 1e-3, 2, []
    for scale in (1, 1e6):
        limits = gpu.StalenessLimits(*(budget * scale for budget in budgets), programs)
        monkeypatch.setattr(gpu.StalenessLimits, "of", lambda *_, limits=limits: limits)
        engine = engine_for(dataset)
        tables = engine.tables.weights().values()
        for table in tables:
            table.copy_(torch.linspace(0.1, 0.9, len(table))[:, None] ** 2)
        before = torch.cat(list(tables))
        engine.learn(engine.open(0, 0), range(1), alpha)
        steps.append((torch.cat(list(tables)) - before)[:, 0].cpu())
    scales = np.minimum(np.concatenate(budgets) / programs / alpha, 1)
    np.testing.assert_allclose(steps[0] / steps[1], scales, rtol=0.05)


@needs_gpu
def test_rows_beyond_two_billion_floats_are_reached():
    words = 2**17 + 2
    if torch.cuda.mem_get_info()[0] < 20 * 2**30:
        pytest.skip("needs 20 GiB on the GPU")
    engine = engine_for(dataset_of([[words - 2, words - 1]], vector_size=2**14))
    engine.learn(engine.open(0, 0), range(1), 0.05)
    assert engine.tables.outputs[-2:].any(dim=1).all()


@pytest.mark.parametrize(
    ("registers", "warps", "each"), [(64, 1, 16), (128, 1, 16), (165, 1, 12), (160, 8, 1)]
)
def test_no_more_programs_start_than_the_registers_hold(registers, warps, each):
    h100 = SimpleNamespace(multi_processor_count=132, regs_per_multiprocessor=2**16, warp_size=32)
    assert gpu.resident_programs(h100, registers, warps) == 132 * each


@pytest.mark.slow
@pytest.mark.parametrize(
    "chosen", [("skipgram", 20, 5, False), ("cbow", 20, 5, False), ("cbow", 16, 0, True)]
)
def test_the_trial_run_passes_a_sound_kernel(chosen):
    assert disagreement(Problem(str(TRITON_DEVICE), "fused", *chosen), gpu.GpuEngine) == ""
