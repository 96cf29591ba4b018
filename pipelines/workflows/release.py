"""Makes the next release: trains on from the current one, gates the result, and publishes it."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from pipelines.readers import plan_units
from pipelines.stages.stored.held import last_units
from pipelines.stages.stored.job import Job
from pipelines.stages.stored.prepare import prepare
from pipelines.workflows.arrivals import regrouped
from pipelines.workflows.prepare_and_train import ready_to_train
from pipelines.workflows.request import Request
from w2v_core.config import as_flags
from w2v_core.errors import HeldReleaseError, UserError
from w2v_core.evaluate.benchmarks import Benchmark, named
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.run.conclusion import conclude
from w2v_core.run.export import export
from w2v_core.run.gate import review
from w2v_core.run.launch import train_and_export
from w2v_core.run.plan import Plan
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store, fingerprint
from w2v_core.store.manifest import Manifest, discard_stage
from w2v_core.store.releases import NOTES, Pointer, begin_releases, publish, release
from w2v_core.store.run_folder import settings_for
from w2v_core.vectors.keyed_vectors import load_model
from w2v_core.vectors.model_folder import ALL_FILES, read_about

log = logging.getLogger(__name__)


def make_release(request: Request, benchmarks: Sequence[Benchmark], full: bool) -> None:
    """The caller holds the folder's lock."""
    store, settings = request.store, request.settings
    begin_releases(store)
    _adopt_run(store, settings.keep)
    _retire_run(store)

    def prepare_changes(job: Job) -> None:
        last = last_units(store)
        prepare(job, regrouped(plan_units(request.files, settings, last), last))

    with ready_to_train(request, prepare_changes, benchmarks=benchmarks) as (plan, train):
        pointer, key = Pointer.load(store), _release_key(plan)
        if key == pointer.last_key and not full:
            log.info("update: nothing is new; release %s stays current", pointer.current)
            return
        previous = release(store, pointer.current) if pointer.current else None
        candidate = release(store, pointer.next_name)
        plan = plan.succeeding(previous, full) if previous else plan
        if plan.succession and plan.succession.from_scratch and not full:
            log.info("update: training from scratch, since the model or all of the text is new")
        train_and_export(plan, candidate, train)

    experiment = conclude(store, candidate, benchmarks)
    scores = {name: experiment.score(name) for name in named(benchmarks)}
    old = load_model(previous / "model") if previous else None
    notes = review(load_model(candidate / "model"), scores, old, benchmarks, settings)
    candidate.write_json(NOTES, {"previous": pointer.current, **notes}, durable=True)
    if notes["objections"]:
        raise HeldReleaseError(
            f"Release {pointer.next_name} is held back, and {pointer.current} stays current: "
            f"{'; '.join(notes['objections'])}. {_new_kind(previous, candidate)}"
            f"Look at {candidate.url}/{NOTES}. To publish it "
            "anyway, raise that limit and run the update again.",
            candidate.url,
        )
    publish(store, key, settings.keep)
    Manifest("records", [], {}).commit(store)  # what `w2v run` stored is of an older corpus
    changes = (len(notes.get(name, ())) for name in ("new_words", "lost_words"))
    log.info(
        "update: published release %s, with %d new and %d lost words, and a drift of %.3f",
        *(pointer.next_name, *changes, notes.get("drift", 0)),
    )


def _new_kind(previous: Store | None, candidate: Store) -> str:
    """Another table or other keys would explain a drift, and may come from a new default."""
    was, now = ((store and read_about(store / "model")) or {} for store in (previous, candidate))
    names = ("vectors", "subwords", "phrases")
    old, new = ({n: about.get("settings", {}).get(n, False) for n in names} for about in (was, now))
    changed = {name: old[name] for name in names if old[name] != new[name]}
    return f"The current release was made with {as_flags(changed)}. " if changed else ""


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
    """Removes the model that `w2v run` left in DIR/model, once it has become a release.

    No update renews it, so a program that went on reading it would get old vectors and not know.
    """
    if Pointer.load(store).current and Manifest.load(store, "train"):
        store.remove(*(f"model/{name}" for name in ALL_FILES))
        discard_stage(store, "train")
