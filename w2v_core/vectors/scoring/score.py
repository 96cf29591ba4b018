"""What every benchmark reports."""

from typing import Any

Score = dict[str, Any]


def score(metric: str, value: float | None, covered: int, total: int, **details: Any) -> Score:
    """`value` is measured on the `covered` cases, and is None if they are too few to tell."""
    coverage = {"coverage": covered / total if total else 0.0, "covered": covered, "total": total}
    return {"metric": metric, "score": None if value is None else float(value)} | coverage | details


def share(count: float, total: int) -> float | None:
    return count / total if total else None
