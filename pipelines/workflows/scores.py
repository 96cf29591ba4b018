"""Benchmark scores as text."""

from collections.abc import Iterator

from w2v_core.system.terminal import printable
from w2v_core.vectors.scoring.score import Score

DETAILS = {
    "pearson": "Pearson",
    "with_composed": "with unknown words composed",
    "popularity": "popularity baseline",
    "token_coverage": "token coverage",
}


def format_scores(scores: dict[str, Score]) -> str:
    """An aligned line for each benchmark, and for each of its sections."""
    lines = list(_lines(scores))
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
