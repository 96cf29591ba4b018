"""The experiment log, stability and sweeps."""

import json
import shutil

import fsspec
import numpy as np
import pytest

from tests.evaluate.commands import QUICK, command, logged, prepared
from tests.helpers import planted_sentences
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.evaluate.stability import half_of
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.store.files import Store


def test_each_training_is_logged_once(planted, topic_pairs, capsys):
    command("train", planted, *QUICK, "--window", 3)
    command("train", planted, *QUICK, "--window", 4)
    command("train", planted, "--pairs", topic_pairs)  # up to date, so it only adds the score
    assert "pairs:topics" in capsys.readouterr().out
    command("train", planted)
    first, second = logged(planted)
    assert (first.settings["window"], second.settings["window"]) == (3, 4)
    assert first.scores == {} and second.score("pairs:topics") > 0.8
    assert (second.words, second.tokens) == (96, sum(map(len, planted_sentences())))
    assert second.losses[0] > second.loss and second.seconds > 0
    assert len(second.neighbours) == 5
    assert all(near[0][:2] == word[:2] for word, near in second.neighbours.items())

    command("experiments", planted, "--rank-by", "pairs")
    heading, best, _ = capsys.readouterr().out.splitlines()
    assert "--window" in heading and "--negative" not in heading
    assert best[heading.index("--window")] == "4"


def test_an_entry_lost_to_a_kill_or_damage_is_written_by_the_next_command(planted):
    command("train", planted, *QUICK)
    (before,) = logged(planted)
    (entry,) = (planted / "experiments").iterdir()
    entry.write_text(entry.read_text()[:100])
    entry.with_suffix(".json.0123abcd.partial").write_text("{")
    assert logged(planted) == []
    command("train", planted)
    assert [one.losses for one in logged(planted)] == [before.losses]


def test_the_log_and_the_report_work_on_s3(planted, bucket):
    s3 = fsspec.filesystem("s3")
    s3.put(f"{planted}/", f"{bucket}/run", recursive=True)
    command("sweep", f"{bucket}/run", "--grid", "window=2,3", *QUICK[2:])
    assert [one.output for one in logged(f"{bucket}/run")] == ["sweep/window=2", "sweep/window=3"]
    command("report", f"{bucket}/run/sweep/window=3", "--map-size", 10)
    assert b"sweep/window=2" in s3.cat(f"{bucket}/run/sweep/window=3/report.html")


def test_a_missing_benchmark_is_found_before_training(planted):
    with pytest.raises(UserError, match="does not exist"):
        command("train", planted, "--pairs", planted / "absent.tsv")
    assert not (planted / "model").exists()


def test_halves_of_one_shard_divide_its_sentences(planted):
    def sentences(corpus):
        return sorted(corpus.load_shard(0).to_arrow().to_pylist())

    whole = PreparedCorpus(Store(planted)).corpus()
    first, second = (half_of(whole, side, seed=1) for side in (0, 1))
    assert len(sentences(first)) == len(sentences(second))
    assert sorted(sentences(first) + sentences(second)) == sentences(whole)
    assert np.array_equal(first.counts + second.counts, whole.counts)


def test_topics_are_stable_and_noise_is_not(planted, tmp_path, capsys):
    rng = np.random.default_rng(0)
    noise = prepared(
        tmp_path, [[f"w{w}" for w in row] for row in rng.integers(200, size=(3000, 9))]
    )
    for folder in (planted, noise):
        command("train", folder, *QUICK, "--stability")
    (stable,), (unstable,) = logged(planted), logged(noise)
    assert stable.score("stability") > 0.8 and stable.findings == []
    assert unstable.score("stability") < 0.2
    assert "--vector-size" in dict(unstable.findings)["unstable"]
    assert f"{stable.score('stability'):.4f}" in capsys.readouterr().out


def test_stability_is_refused_for_a_warm_start(planted):
    with pytest.raises(UserError, match="Leave out --stability"):
        command("train", planted, "--init-from", planted / "vectors.txt", "--stability")


def test_a_sweep_ranks_its_grid_and_resumes(planted, topic_pairs, capsys):
    def sweep():
        grid = ("--grid", "alpha=50,0.0001,0.05", "--grid", "fixed-window=true,false")
        command("sweep", planted, *grid, *QUICK[2:], "--pairs", topic_pairs, "--json")
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    remembered = (planted / "w2v.json").read_bytes()
    ranking = sweep()
    assert [one["settings"]["alpha"] for one in ranking] == [0.05, 0.05, 1e-4, 1e-4, 50, 50]
    assert {one["settings"]["fixed_window"] for one in ranking[:2]} == {True, False}
    assert "diverged" in ranking[-1]["findings"]
    assert KeyedVectors.load(planted / ranking[0]["output"]).vector_size == 32
    assert (planted / "w2v.json").read_bytes() == remembered and not (planted / "model").exists()

    shutil.rmtree(planted / ranking[2]["output"])
    times = {one["time"] for one in ranking}
    assert [one["output"] for one in sweep() if one["time"] not in times] == [ranking[2]["output"]]


def test_ranking_by_loss_warns_where_losses_do_not_compare(planted, capsys, caplog):
    command("sweep", planted, "--grid", "negative=5,1", *QUICK[2:])
    assert "negative=1" in capsys.readouterr().out.splitlines()[1]
    assert "lower loss need not mean better vectors" in caplog.text


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--grid min-count=1,5", "changes the prepared corpus"),
        ("--grid workers=1,2", "how to run"),
        ("--grid windw=1,2", "Did you mean window"),
        ("--grid window=2,wide", "must be a whole number"),
        ("--grid hs=true,maybe", "true or false"),
        ("--grid negative=5,0", "nothing to learn from"),
        ("--grid window", "lacks a value"),
        ("--grid window=2 --grid window=3", "twice"),
        ("--grid window=2,3 --window 4", "also in the grid"),
        ("--grid window=2,3 --rank-by analogy", "does not name one score"),
    ],
)
def test_a_faulty_sweep_is_refused_before_any_training(planted, flags, reason):
    with pytest.raises(UserError, match=reason):
        command("sweep", planted, *flags.split())
    assert not (planted / "sweep").exists()
