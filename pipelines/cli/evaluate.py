"""Score vectors on analogies, word pairs, synonyms, unseen words, classification or next items."""

import argparse
from functools import partial

from pipelines.workflows.scores import format_scores
from pipelines.workflows.unknown_words import score_unknown_words
from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import KINDS, Benchmark, evaluate
from w2v_core.system.terminal import printable_json
from w2v_core.vectors.keyed_vectors import RESTRICT_VOCAB, KeyedVectors


def add_benchmark_flags(parser: argparse.ArgumentParser) -> None:
    """Adds a flag for each kind of benchmark. Together they fill the list `args.benchmarks`."""
    group = parser.add_argument_group("benchmarks", "Each flag may be given several times.")
    for kind, description in KINDS.items():
        group.add_argument(
            f"--{kind}", dest="benchmarks", action="append", default=[],
            type=partial(Benchmark, kind), metavar="FILE", help=description,
        )  # fmt: skip


def add_evaluation_flags(parser: argparse.ArgumentParser, *, trial: bool = True) -> None:
    """For the commands that evaluate a model once they have trained it."""
    add_benchmark_flags(parser)
    parser.add_argument(
        "--stability", action="store_true",
        help="also train on each half of the corpus, and report how far neighbours overlap",
    )  # fmt: skip
    if trial:
        parser.add_argument(
            "--trial", action="store_true",
            help="one epoch on the first 10,000 sentences, into DIR/trial",
        )  # fmt: skip


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="run folder, model folder or vector file")
    add_benchmark_flags(parser)
    parser.add_argument(
        "--restrict-vocab", type=int, metavar="N",
        help=f"use the first N keys for analogies and pairs (default {RESTRICT_VOCAB})",
    )  # fmt: skip
    parser.add_argument(
        "--unseen", action="store_true", help="test composed vectors on held-out and misspelt words"
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def main(args: argparse.Namespace) -> None:
    kinds = {benchmark.kind for benchmark in args.benchmarks}
    if not (kinds or args.unseen):
        raise UserError(f"There is nothing to score. Give a file with --{', --'.join(KINDS)}.")
    if args.restrict_vocab is not None and not kinds & {"analogy", "pairs"}:
        raise UserError("--restrict-vocab applies only to --analogy and --pairs. Leave it out.")
    limit = RESTRICT_VOCAB if args.restrict_vocab is None else args.restrict_vocab
    vectors = KeyedVectors.load(args.model)
    scores = evaluate(vectors, args.benchmarks, limit)
    if args.unseen:
        for name, found in score_unknown_words(vectors, args.model).items():
            scores["benchmarks"][name] = {"kind": name, **found}
            scores["headline"][name] = found["score"]
    print(printable_json(scores, indent=1) if args.json else format_scores(scores["benchmarks"]))
