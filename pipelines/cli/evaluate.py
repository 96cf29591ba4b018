"""Score vectors on analogies, word pairs, text classification or next-item prediction."""

import argparse
from collections.abc import Iterator
from functools import partial
from typing import Any

from w2v_core.errors import UserError
from w2v_core.evaluate.benchmarks import KINDS, Benchmark, evaluate
from w2v_core.system.terminal import printable, printable_json
from w2v_core.vectors.keyed_vectors import RESTRICT_VOCAB, KeyedVectors
from w2v_core.vectors.scoring.score import Score

DETAILS = {
    "pearson": "Pearson",
    "popularity": "popularity baseline",
    "token_coverage": "token coverage",
}


def add_benchmark_flags(parser: argparse.ArgumentParser) -> None:
    """Adds a flag for each kind of benchmark. Together they fill the list `args.benchmarks`."""
    group = parser.add_argument_group("benchmarks", "Each flag may be given several times.")
    for kind, description in KINDS.items():
        group.add_argument(
            f"--{kind}", dest="benchmarks", action="append", default=[],
            type=partial(Benchmark, kind), metavar="FILE", help=description,
        )  # fmt: skip


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="run folder, model folder or vector file")
    add_benchmark_flags(parser)
    parser.add_argument(
        "--restrict-vocab", type=int, metavar="N",
        help=f"use the first N keys for analogies and pairs (default {RESTRICT_VOCAB})",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def main(args: argparse.Namespace) -> None:
    kinds = {benchmark.kind for benchmark in args.benchmarks}
    if not kinds:
        raise UserError(f"There is nothing to score. Give a file with --{', --'.join(KINDS)}.")
    if args.restrict_vocab is not None and not kinds & {"analogy", "pairs"}:
        raise UserError("--restrict-vocab applies only to --analogy and --pairs. Leave it out.")
    limit = RESTRICT_VOCAB if args.restrict_vocab is None else args.restrict_vocab
    scores = evaluate(KeyedVectors.load(args.model), args.benchmarks, limit)
    print(printable_json(scores, indent=1) if args.json else format_scores(scores))


def format_scores(scores: dict[str, Any]) -> str:
    """What `evaluate` returned, as aligned lines."""
    lines = list(_lines(scores["benchmarks"]))
    width = max((len(name) for name, _ in lines), default=0)
    return "\n".join(f"{name:{width}}  {text}" for name, text in lines)


def _lines(scores: dict[str, Score], indent: str = "") -> Iterator[tuple[str, str]]:
    for name, score in scores.items():
        parts = [
            f"{score['metric']} {_figure(score['score'])}",
            f"coverage {score['coverage']:.1%} ({score['covered']} of {score['total']})",
            *(f"{label} {_figure(score[key])}" for key, label in DETAILS.items() if key in score),
        ]
        yield indent + printable(name), "  ".join(parts)
        yield from _lines(score.get("sections", {}), "  ")


def _figure(value: float | None) -> str:
    return "   n/a" if value is None else f"{value:.4f}"
