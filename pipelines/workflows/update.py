"""One update: take in what has changed, train from the last release, gate, and publish."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from pipelines.readers import plan_units
from pipelines.stages.stored.held import last_units
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.arrivals import regrouped
from pipelines.workflows.request import Request
from w2v_core.errors import HELD_BACK, ExitedError, UserError
from w2v_core.evaluate.benchmarks import Benchmark, named
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.conclusion import conclude
from w2v_core.run.export import export
from w2v_core.run.gate import review
from w2v_core.run.launch import Trainers, carry_out
from w2v_core.run.plan import Plan
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store, fingerprint
from w2v_core.store.manifest import Manifest
from w2v_core.store.releases import NOTES, Pointer, begin_releases, publish, release
from w2v_core.store.run_folder import settings_for
from w2v_core.vectors.keyed_vectors import load_model
from w2v_core.vectors.model_folder import MANIFEST, MATRIX, VOCABULARY

log = logging.getLogger(__name__)


def update(request: Request, benchmarks: Sequence[Benchmark], full: bool) -> None:
    """The caller holds the folder's lock."""
    store, settings = request.store, request.settings
    with Trainers(settings.nproc) as trainers:
        begin_releases(store)
        _adopt_run(store, settings.keep)
        _retire_run(store)
        with request.job(benchmarks=benchmarks) as job:
            prepare(job, regrouped(plan_units(request.files, settings), last_units(store)))
        pointer, plan = Pointer.load(store), Plan.of(PreparedCorpus(store), settings)
        key = _release_key(plan)
        if key == pointer.last_key and not full:
            log.info("update: nothing is new; release %s stays current", pointer.current)
            return
        previous = release(store, pointer.current) if pointer.current else None
        candidate = release(store, pointer.next_name)
        plan = plan.succeeding(previous, full) if previous else plan
        if plan.succession and plan.succession.from_scratch and not full:
            log.info("update: training from scratch, since the model or all of the text is new")
        carry_out(plan, candidate, trainers.train)

    experiment = conclude(store, candidate, benchmarks)
    scores = {name: experiment.score(name) for name in named(benchmarks)}
    old = load_model(previous / "model") if previous else None
    notes = review(load_model(candidate / "model"), scores, old, benchmarks, settings)
    candidate.write_json(NOTES, {"previous": pointer.current, **notes}, durable=True)
    if notes["objections"]:
        log.error(
            "w2v: Release %s is held back, and %s stays current: %s. Look at %s. To publish it "
            "anyway, raise that limit and run the update again.",
            *(pointer.next_name, pointer.current, "; ".join(notes["objections"])),
            f"{candidate.url}/{NOTES}",
        )
        raise ExitedError(HELD_BACK)
    publish(store, key, settings.keep)
    Manifest("records", [], {}).commit(store)  # what `w2v run` stored is of an older corpus
    changes = (len(notes.get(name, ())) for name in ("new_words", "lost_words"))
    log.info(
        "update: published release %s, with %d new and %d lost words, and a drift of %.3f",
        *(pointer.next_name, *changes, notes.get("drift", 0)),
    )


def _release_key(plan: Plan) -> str:
    return fingerprint(plan.key, plan.settings.of_stages("export"))


def _adopt_run(store: Store, keep: int) -> None:
    """Makes what `w2v run` trained the first release, so that its vector space is the one kept."""
    pointer = Pointer.load(store)
    if pointer.current or not Manifest.load(store, "train"):
        return
    first = release(store, pointer.next_name)
    trained, settings = Trained.load(store), settings_for(store, {})
    trained.commit(first)
    export(first, settings, trained)
    first.write_json(NOTES, {"previous": None, "words": len(trained.vocabulary)}, durable=True)
    key = ""
    with suppress(UserError):  # the folder may have been prepared anew since it was trained
        plan = Plan.of(PreparedCorpus(store), settings)
        key = _release_key(plan) if plan.key == trained.key else ""
    publish(store, key, keep)


def _retire_run(store: Store) -> None:
    """Whoever still read DIR/model would go on getting the first release, and never know."""
    if Pointer.load(store).current and Manifest.load(store, "train"):
        store.remove(*(f"model/{name}" for name in (MANIFEST, MATRIX, VOCABULARY)))
        Manifest("train", [], {}).commit(store)
        store.remove("manifests/train.json")
