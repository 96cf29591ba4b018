"""How much of each input file each rule removed, so that losing most of one is never silent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

READ = "read"  # the entry of a file's tally that all others are shares of
Tallies = Mapping[str, Mapping[str, int]]  # characters, by file and then by rule


class Loss(NamedTuple):
    rule: str
    file: str
    share: float
    size: int  # characters read


def worth_keeping(tallies: Tallies) -> Tallies:
    """Of one part's files in order: those with a loss, and those that other parts may share."""
    files = list(tallies)
    kept = {*files[:1], *files[-1:], *(loss.file for loss in heavy_losses([tallies]))}
    return {file: dict(+Counter(tallies[file])) for file in files if file in kept}


def heavy_losses(parts: Iterable[Tallies]) -> list[Loss]:
    """Each rule that removed more than half of a file."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for tallies in parts:
        for file, tally in tallies.items():
            totals[file].update(tally)
    return [
        Loss(rule, file, min(removed / tally[READ], 1), tally[READ])
        for file, tally in totals.items()
        for rule, removed in tally.items()
        if rule != READ and removed > tally[READ] / 2 > 0
    ]
