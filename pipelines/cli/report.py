"""w2v report: one offline HTML page about a trained folder."""

import argparse
import logging
import os
import posixpath
import re
from functools import partial

from pipelines.cli.evaluate import add_benchmark_flags
from pipelines.stages.table import MANIFESTS
from pipelines.workflows.sweep import FOLDER as SWEEP
from pipelines.workflows.targets import require_free
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import evaluate
from w2v_core.evaluate.projector import FILES as PROJECTOR_FILES
from w2v_core.evaluate.projector import write_projector
from w2v_core.records.counts import corpus_count
from w2v_core.run.conclusion import examine
from w2v_core.run.experiments import Experiment
from w2v_core.run.trained import Trained
from w2v_core.store.drafts import descriptor_named
from w2v_core.store.files import Store
from w2v_core.store.releases import FOLDER as RELEASES
from w2v_core.store.releases import current_output
from w2v_core.store.run_folder import is_run_folder, require_run_folder
from w2v_core.system.terminal import print_row
from w2v_core.system.urls import public
from w2v_core.vectors.formats.streams import replacing
from w2v_core.vectors.keyed_vectors import KeyedVectors, load_model
from w2v_core.vectors.missing import why_missing
from w2v_core.vectors.model_folder import locate_model, read_unlocked

log = logging.getLogger(__name__)

MAP_SIZE, LARGEST_MAP = 500, 5000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="run folder, or one model's folder under DIR/sweep")
    add("--to", metavar="FILE", help="where to write the page (default: DIR/report.html)")
    add("--words", metavar="A,B", help="map these words and their neighbours")
    add("--map-size", type=int, metavar="N", help=f"frequent words to map (default: {MAP_SIZE})")
    add("--seed", type=int, default=1, metavar="N", help="seed of the map (default: 1)")
    add("--projector", metavar="FOLDER", help="also write files for TensorBoard's projector")
    add_benchmark_flags(parser)


def main(args: argparse.Namespace) -> None:
    if args.map_size is not None and args.words:
        raise UserError("--map-size and --words both say what to map. Keep one.")
    map_size = MAP_SIZE if args.map_size is None else args.map_size
    if not 2 <= map_size <= LARGEST_MAP:
        raise UserError(f"--map-size must be from 2 to {LARGEST_MAP}, not {map_size}.")
    store = Store(args.folder)
    corpus, url = _run_folder_of(store), args.to or f"{store.url}/report.html"
    targets = [url, *(f"{args.projector}/{name}" for name in PROJECTOR_FILES if args.projector)]
    require_free(targets, args.folder, [benchmark.url for benchmark in args.benchmarks])
    experiment, vectors, trained = read_unlocked(store, partial(_current, corpus, store))
    chosen = [word for listed in re.split("[,，]", args.words or "") if (word := listed.strip())]
    if unknown := [word for word in chosen if word not in vectors]:
        count_of = partial(corpus_count, corpus)
        raise UserError("\n".join(why_missing(vectors, word, count_of) for word in unknown))
    if args.benchmarks:
        experiment.scores |= evaluate(vectors, args.benchmarks)["benchmarks"]

    from w2v_core.run.report.page import render_report  # scikit-learn is slow to import

    page = render_report(
        corpus, MANIFESTS, trained, vectors, experiment, chosen, map_size, args.seed
    )
    with replacing(url) as file:
        file.write(page.encode())
    if not (os.path.exists(url) and descriptor_named(url) == 1):  # stdout holds the page itself
        print_row(public(url))
    if args.projector:
        written = f"{write_projector(vectors, Store(args.projector)):,}"
        log.info("projector: %s words. Run `tensorboard --logdir %s`.", written, args.projector)


def _current(corpus: Store, store: Store) -> tuple[Experiment, KeyedVectors, Trained]:
    output = current_output(store)
    return examine(corpus, output)[0], load_model(locate_model(output)), Trained.load(output)


def _run_folder_of(store: Store) -> Store:
    """A sweep's models and releases share the corpus and the log of the folder above."""
    above, shelf = posixpath.split(posixpath.dirname(store.url))
    folder = Store(above) if shelf in (SWEEP, RELEASES) and not is_run_folder(store) else store
    require_run_folder(folder)
    return folder
