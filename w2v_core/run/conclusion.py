"""How every training ends: with a diagnosis on stderr, and an entry in the experiment log."""

import logging
from collections.abc import Sequence

from w2v_core.config import FIELDS, Settings
from w2v_core.errors import DivergedError, UserError
from w2v_core.evaluate.benchmarks import Benchmark, evaluate
from w2v_core.run.diagnosis.evidence import Evidence
from w2v_core.run.diagnosis.finding import Finding, announce
from w2v_core.run.diagnosis.lost_text import diagnose_losses
from w2v_core.run.diagnosis.rules import diagnose, diagnose_stability
from w2v_core.run.experiments import STABILITY, Experiment, ExperimentLog
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store, fingerprint
from w2v_core.store.manifest import Manifest
from w2v_core.vectors.keyed_vectors import load_model
from w2v_core.vectors.model_folder import locate_model, read_matrix
from w2v_core.vectors.scoring.score import Score

log = logging.getLogger(__name__)


def conclude(
    corpus: Store, output: Store, benchmarks: Sequence[Benchmark] = (), *, trial: bool = False
) -> Experiment:
    """Diagnoses and logs the model in `output`, unless `corpus`'s log has it, and adds scores.

    Commands call it even if they had nothing to train: the command that did train may have been
    killed before it got here.
    """
    experiment, is_logged = examine(corpus, output, trial)
    if not is_logged:
        announce(experiment.findings)
        if not experiment.findings:
            log.info("diagnosis: nothing looks wrong%s", " with the input" if trial else "")
        ExperimentLog(corpus).save(experiment)  # first, since a benchmark file may be faulty
    if benchmarks:
        experiment.scores |= evaluate(load_model(locate_model(output)), benchmarks)["benchmarks"]
        ExperimentLog(corpus).save(experiment)
    return experiment


def examine(corpus: Store, output: Store, trial: bool = False) -> tuple[Experiment, bool]:
    """The experiment that made the model in `output`, and whether it came from the log."""
    manifest, saved = Manifest.load(output, "train"), read_matrix(locate_model(output))
    if manifest is None or saved is None:
        raise UserError(f"{output.url} has no trained model. Run `w2v run` or `w2v train` first.")
    model, vectors = saved
    # The time taken tells apart two trainings that gave the very same vectors.
    seconds = manifest.about["history"]["seconds"]
    id = fingerprint(model, seconds)
    if logged := ExperimentLog(corpus).find(id):
        return logged, True
    settings = Settings(**model["settings"])
    seen = Evidence.of(output, manifest, vectors, settings, _mean_length(corpus))
    findings = diagnose_losses(corpus) + diagnose(seen, trial)
    fresh = Experiment(
        id, _place(corpus, output), model["settings"], seen.words, seen.tokens,
        findings, seen.epoch_losses, seconds, neighbours=seen.neighbours,
    )  # fmt: skip
    return fresh, False


def add_stability(corpus: Store, experiment: Experiment, stability: Score) -> None:
    findings = diagnose_stability(stability["score"], experiment.settings["vector_size"])
    announce(findings)
    experiment.findings += findings
    experiment.scores[STABILITY] = stability
    ExperimentLog(corpus).save(experiment)


def log_divergence(plan: Plan, output: Store, error: DivergedError) -> None:
    """Every rank calls this. All use the plan's key as the id, so the log gets one entry."""
    corpus, counts = plan.prepared.store, plan.prepared.vocabulary.counts
    settings = {name: getattr(plan.settings, name) for name in FIELDS}
    size, findings = (len(counts), int(counts.sum())), [Finding("diverged", str(error))]
    ExperimentLog(corpus).save(
        Experiment(plan.key, _place(corpus, output), settings, *size, findings)
    )


def _mean_length(corpus: Store) -> float | None:
    ids = Manifest.load(corpus, "ids")
    return ids.counters["tokens kept"] / ids.counters["sentences kept"] if ids else None


def _place(corpus: Store, output: Store) -> str:
    return "." if output.url == corpus.url else output.url.removeprefix(f"{corpus.url}/")
