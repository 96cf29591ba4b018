"""A stage's counters as Beam metrics."""

from collections.abc import Mapping

from apache_beam.metrics import Metrics


def count(title: str, counters: Mapping[str, int]) -> None:
    """`title`, that of the stage, is their namespace."""
    for name, amount in counters.items():
        if amount:
            Metrics.counter(title, name).inc(int(amount))
