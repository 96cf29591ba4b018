"""Trains a run folder: one rank's whole job, from the prepared corpus to the model folder."""

import logging
from functools import partial

import numpy as np

from w2v_core.config import FIELDS
from w2v_core.errors import DivergedError, UserError
from w2v_core.records.defaults import describe_fitted
from w2v_core.records.room import making_room
from w2v_core.records.stored import StoredRecords
from w2v_core.run.checkpoints import Checkpoints
from w2v_core.run.conclusion import log_divergence
from w2v_core.run.export import export
from w2v_core.run.plan import Plan
from w2v_core.run.supervisor import Supervisor, watched_words
from w2v_core.run.trained import Trained
from w2v_core.run.warm_start import carry_over, matching_rows, warm_start, with_absent_words
from w2v_core.store.files import Store
from w2v_core.train.devices import chosen_device
from w2v_core.train.epochs import EpochSource
from w2v_core.train.loop import train
from w2v_core.train.replicas.groups import process_group, process_rank
from w2v_core.train.state import State
from w2v_core.train.tables import Tables
from w2v_core.train.threads import thread_count
from w2v_core.vectors.keyed_vectors import KeyedVectors

log = logging.getLogger(__name__)


def train_folder(plan: Plan, output: Store, rendezvous: str = "env://") -> None:
    """Every rank calls this. Rank 0 commits the tables and the model to `output`."""
    settings, prepared = plan.settings, plan.prepared
    with_room = partial(making_room, prepared.store, settings)
    corpus, checkpoints = prepared.corpus(), Checkpoints(output, plan.key, with_room)
    with process_group(rendezvous), chosen_device(settings, len(corpus.counts)) as device:
        tables = _first_tables(plan, device)
        rank, ranks = process_rank()
        stored = StoredRecords.for_training(prepared, settings)
        coverage = plan.succession.coverage if plan.succession else None
        dataset = EpochSource(corpus, settings, stored, coverage)
        threads = thread_count(dataset)
        log.info("train: %s on %s, %d x %d threads", settings.model, device, ranks, threads)
        log.info("train: %s", describe_fitted(settings))
        supervisor = Supervisor(settings, checkpoints, dataset.total_tokens, _watchlist(plan))
        try:
            with supervisor.handling_signals():
                state = train(tables, dataset, threads, supervisor)
        except DivergedError as error:  # on every rank, since the first to exit ends the others
            log_divergence(plan, output, error)
            raise
    if rank == 0:
        trained = as_trained(plan, tables, state)
        with_room(partial(trained.commit, output))
        checkpoints.clear()
        with_room(partial(export, output, settings, trained))


def _first_tables(plan: Plan, device: str) -> Tables:
    vocabulary = plan.prepared.vocabulary
    tables = Tables.initial(vocabulary.counts, plan.settings, device)
    if plan.start:
        rows = matching_rows(plan.start, vocabulary.words, plan.prepared.rules)
        tables = warm_start(tables, plan.start, rows, plan.settings.freeze)
    if plan.succession and not plan.succession.from_scratch:
        carry_over(tables, plan.succession.previous, vocabulary.words)
    return tables


def as_trained(plan: Plan, tables: Tables, state: State) -> Trained:
    inputs, outputs = tables.to_numpy().values()
    settings = {name: getattr(plan.settings, name) for name in FIELDS}
    vocabulary, rules = plan.prepared.vocabulary, plan.prepared.rules
    trained = Trained(
        plan.key,
        vocabulary,
        inputs,
        outputs,
        rules,
        settings,
        state.to_json(),
        plan.prepared.sources,
    )
    if plan.succession:
        trained = plan.succession.aligned(trained, plan.settings)
    start = plan.succession.inherited_words() if plan.succession else plan.start
    return with_absent_words(trained, start) if start else trained


def _watchlist(plan: Plan) -> KeyedVectors | None:
    """The vocabulary, to look up --watch-words in."""
    if not plan.settings.watch_words:
        return None
    words = plan.prepared.vocabulary.words
    keys = KeyedVectors.from_arrays(words, np.zeros((len(words), 1)), rules=plan.prepared.rules)
    if unknown := [word for word in watched_words(plan.settings) if word not in keys]:
        raise UserError(
            f"--watch-words names {', '.join(unknown)}, which the vocabulary lacks. "
            "`w2v inspect DIR vocab` lists it."
        )
    return keys
