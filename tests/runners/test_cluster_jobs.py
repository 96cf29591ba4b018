"""The jobs that a cluster is given, run here by Beam's in-memory runner."""

import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines.readers import list_files
from pipelines.readers.units import Part, Unit
from pipelines.runners.cluster import ClusterRunner, cancel_through_beam
from pipelines.stages import routing
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.prepare import prepare
from pipelines.stages.table import STAGES
from pipelines.workflows.steps import emit_records
from tests.helpers import call
from tests.runners.runner_helpers import contents
from tests.transforms.piping import dirty_lines
from w2v_core.config import Settings, as_flags
from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.store.run_folder import remember

TEXT = ["clean", "signatures", "dedup", "segment", "phrases", "count", "vocab", "ids"]


class Cluster(FnApiRunner):
    """Notes each job's steps and counters."""

    def __init__(self):
        super().__init__()
        self.steps, self.counters = [], {}

    def run_pipeline(self, pipeline, options):
        self.steps.append([step.full_label for step in pipeline._root_transform().parts[1:]])
        result = super().run_pipeline(pipeline, options)
        for counter in result.metrics().query()["counters"]:
            name = counter.key.metric.namespace, counter.key.metric.name
            self.counters[name] = self.counters.get(name, 0) + counter.committed
        return result

    def build(self, corpus, folder, emit=False, **chosen):
        """Each file is a work unit."""
        store, settings = Store(folder), Settings.of({"min_count": 1, "epochs": 1, **chosen})
        runner = ClusterRunner(self, PipelineOptions([]), store, cancel_through_beam)
        remember(store, settings)
        job = Job(store, settings, runner)
        prepare(job, [Unit((Part(file),)) for file in list_files([str(corpus)], store.url)])
        if emit:
            emit_records(job)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(dirty_lines(0)), encoding="utf-8")
    return tmp_path / "a.txt"


def test_text_to_records_is_two_jobs_with_the_local_runners_bytes(corpus, tmp_path):
    (cluster := Cluster()).build(corpus, tmp_path / "there", emit=True)
    call("prepare", corpus, "-o", tmp_path / "here", "--min-count", 1, "--epochs", 1)
    call("emit", tmp_path / "here")

    assert cluster.steps == [
        [
            "Clean",
            "Sign",
            "Deduplicate",
            "Segment",
            "FindPhrases",
            "CountWords",
            "BuildVocabulary",
            "Encode",
        ],
        ["EmitRecords"],
    ]
    stored = contents(tmp_path / "there", [*TEXT, "records"])
    assert stored == contents(tmp_path / "here", [*TEXT, "records"])
    for stage, (_, counters) in stored.items():
        assert {name: cluster.counters[STAGES[stage].title, name] for name in counters} == counters
    assert not list(tmp_path.glob("there/manifests/*/*"))


@pytest.mark.parametrize(
    ("chosen", "stages"),
    [
        ({"user_field": "a", "item_field": "b", "time_field": "t"}, ["sessions"]),
        ({"source_field": "a", "target_field": "b"}, ["graph", "walks"]),
    ],
)
def test_rows_take_one_job(tmp_path, chosen, stages):
    rows = "".join(f"u{n % 5},i{n * n % 7},{n}\n" for n in range(40))
    (corpus := tmp_path / "a.csv").write_text(f"a,b,t\n{rows}")
    (cluster := Cluster()).build(corpus, tmp_path / "there", **chosen)
    call("prepare", corpus, "-o", tmp_path / "here", "--min-count", 1, *as_flags(chosen).split())
    assert len(cluster.steps) == 1
    assert contents(tmp_path / "there", [*stages, "ids"]) == contents(
        tmp_path / "here", [*stages, "ids"]
    )


def test_a_failed_job_is_resumed_at_the_stage_that_failed(corpus, tmp_path):
    with pytest.raises(UserError, match="The vocabulary is too small"):
        Cluster().build(corpus, tmp_path / "run", min_count=10**6)
    assert Manifest.load(Store(tmp_path / "run"), "clean") is None  # workers commit nothing

    (cluster := Cluster()).build(corpus, tmp_path / "run")
    assert cluster.steps == [["BuildVocabulary", "Encode"]]
    cluster.build(corpus, tmp_path / "run")
    assert len(cluster.steps) == 1


def test_shuffles_go_by_bundle(tmp_path, monkeypatch):
    for number in range(24):
        (tmp_path / "in").mkdir(exist_ok=True)
        lines = (
            f"line {number + 24 * row}\nline {(number + row) % 24 + 24 * row}\n"
            for row in range(24)
        )
        (tmp_path / "in" / f"{number:02}.txt").write_text("".join(lines))
    (alone := Cluster()).build(
        tmp_path / "in", tmp_path / "alone", dedup="exact", drop_numbers=False
    )
    monkeypatch.setattr(routing, "FEWEST_BUNDLES", 3)
    (bundled := Cluster()).build(
        tmp_path / "in", tmp_path / "bundled", dedup="exact", drop_numbers=False
    )

    assert contents(tmp_path / "bundled", TEXT) == contents(tmp_path / "alone", TEXT)
    partitions, bundles = 6, 3
    sent = bundled.counters["Deduplicate", "messages shuffled"]
    assert (
        sent
        <= 2 * partitions * bundles + bundles**2
        < alone.counters["Deduplicate", "messages shuffled"] / 10
    )
