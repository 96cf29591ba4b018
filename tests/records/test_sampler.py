from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from w2v_core.config import Settings
from w2v_core.errors import DamagedError, UserError
from w2v_core.records.batch import concatenate
from w2v_core.records.sampler import Draw, Sampler
from w2v_core.records.stored import StoredDraw, to_parquet
from w2v_core.text.shards import Sentences


def draw(ids, lengths, epoch=0, counts=None, **chosen):
    ids = np.asarray(ids, np.int32)
    sampler = Sampler(np.bincount(ids) if counts is None else counts, Settings.of(chosen))
    return Draw(sampler, Sentences.of_lengths(ids, np.asarray(lengths)), epoch, 0)


def batches(drawn):
    return [drawn.records(range(b, b + 1)) for b in range(drawn.batch_count)]


def contexts(drawn):
    records = concatenate(batches(drawn))
    lists = np.split(records.context, records.offsets[1:-1])
    return [(int(t), c.tolist()) for t, c in zip(records.targets, lists, strict=True)]


@pytest.mark.parametrize("window", [0, 1, 5, 9, 40])
@pytest.mark.parametrize("seed", range(3))
def test_fixed_windows_equal_the_definition(window, seed):
    lengths = np.random.default_rng(seed).choice([1, 2, 3, 7, 30, 700], 40)
    expected = []
    for sentence in map(list, np.split(np.arange(lengths.sum()), lengths.cumsum()[:-1])):
        reach = window or len(sentence)
        for at, word in enumerate(sentence if len(sentence) > 1 else []):
            expected.append((word, sentence[max(at - reach, 0) : at] + sentence[at + 1 :][:reach]))
    drawn = draw(np.arange(lengths.sum()), lengths, sample=0, window=window, fixed_window=True)
    assert sorted(contexts(drawn)) == expected


def test_windows_are_drawn_uniformly_in_a_sentence_of_any_length():
    found = contexts(draw(np.arange(100_000), [100_000], sample=0))
    reaches = Counter(len(context) for _, context in found)
    assert len(found) == 100_000
    assert [reaches[2 * r] for r in range(1, 6)] == pytest.approx([20_000] * 5, rel=0.03)


def test_subsampling_follows_word2vec_and_comes_before_windowing():
    ids = np.random.default_rng(0).choice(3, 200_000, p=[0.9, 0.09, 0.01])
    records = concatenate(batches(draw(ids, [len(ids)], sample=0.01, window=1)))
    ratio = 0.01 / (np.bincount(ids) / len(ids))
    expected = np.minimum(np.sqrt(ratio) + ratio, 1) * np.bincount(ids)
    assert np.bincount(records.targets) == pytest.approx(expected, rel=0.03)
    assert np.bincount(records.context) == pytest.approx(2 * expected, rel=0.03)


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5])
def test_negatives_follow_the_noise_distribution_without_the_target(exponent):
    counts = np.array([9000, 4000, 2000, 900, 300, 300, 100, 50])
    drawn = draw([1] * 60_000, [60_000], counts=counts, sample=0, ns_exponent=exponent)
    weights = counts.astype(float) ** exponent * (np.arange(8) != 1)
    seen = np.bincount(concatenate(batches(drawn)).negatives.ravel())
    assert seen[1] == 0
    assert seen / seen.sum() == pytest.approx(weights / weights.sum(), abs=0.01)


def test_records_within_a_window_of_each_other_have_negatives_of_their_own():
    negatives = concatenate(batches(draw(np.arange(5000), [5000], sample=0))).negatives
    for distance in range(1, 21):
        assert (negatives[distance:] == negatives[:-distance]).mean() < 0.01


def test_a_dominant_word_is_never_its_own_negative():
    drawn = draw([0] * 5000, [5000], counts=np.array([10**12, 1]), sample=0)
    assert (concatenate(batches(drawn)).negatives == 1).all()


def test_each_epoch_and_seed_has_a_draw_of_its_own():
    ids = np.random.default_rng(0).integers(50, size=5000)
    first = contexts(draw(ids, [10] * 500, sample=0.01))
    assert first == contexts(draw(ids, [10] * 500, sample=0.01))
    assert sorted(first) != sorted(contexts(draw(ids, [10] * 500, epoch=1, sample=0.01)))
    assert sorted(first) != sorted(contexts(draw(ids, [10] * 500, seed=2, sample=0.01)))


def test_a_window_over_an_endless_session_is_refused():
    with pytest.raises(UserError, match="--session-gap"):
        draw(np.arange(10_000), [10_000], window=0)


@pytest.mark.parametrize("chosen", [{"sample": 1e-2}, {"sample": 1e-7}, {"hs": True}])
def test_records_survive_parquet_even_when_batches_are_empty(chosen):
    drawn = draw(np.random.default_rng(0).integers(50, size=5000), [10] * 500, **chosen)
    data = to_parquet(batches(drawn))
    stored = StoredDraw(data, "file", 50, Settings.of(chosen).negative)
    for live, read in zip(batches(drawn), batches(stored), strict=True):
        assert all(map(np.array_equal, live, read))
    assert pq.read_schema(pa.BufferReader(data)).names == ["context", "target", "negatives"]


@pytest.mark.parametrize("column", ["context", "targets", "negatives"])
@pytest.mark.parametrize("bad", [-1, 50])
def test_ids_out_of_range_never_reach_a_kernel(column, bad):
    records = batches(draw(np.arange(50), [50], sample=0))[0]
    getattr(records, column).flat[3] = bad
    with pytest.raises(DamagedError, match="outside its vocabulary"):
        StoredDraw(to_parquet([records]), "file", 50, 5).records(range(1))
