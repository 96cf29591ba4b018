"""Joins the phrases of one Python list at a time, at two dictionary look-ups for each token.

Turning lists into arrays and back, for the pipeline's `Joiner`, would take longer than this does.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations_with_replacement
from typing import Any

_NO_BRANCHES: dict[str, Any] = {}


class PhraseTrie:
    """A branch leads through connector words to a leaf: how many words to replace, and by what."""

    def __init__(
        self, values: Mapping[str, Any], connectors: Collection[str], delimiter: str
    ) -> None:
        """`values` has what to put in the place of each phrase."""
        self._roots: dict[str, Any] = {}
        for phrase, value in values.items():
            # Either end may be a phrase of an earlier model, so each way to read this one counts.
            pieces = phrase.split(delimiter) if delimiter else list(phrase)
            for start, stop in combinations_with_replacement(range(1, len(pieces)), 2):
                first, last = delimiter.join(pieces[:start]), delimiter.join(pieces[stop:])
                between = pieces[start:stop]
                if first in connectors or last in connectors:
                    continue
                if all(word in connectors for word in between):
                    branches = self._roots.setdefault(first, {})
                    for word in between:
                        branches = branches.setdefault(word, {})
                    branches[last] = (1 + len(between), value)

    def join(self, sentence: Iterable[str]) -> list[Any]:
        joined: list[Any] = []
        branches, branches_of = _NO_BRANCHES, self._roots.get
        for word in sentence:
            if word not in branches:
                joined.append(word)
                branches = branches_of(word, _NO_BRANCHES)
            elif isinstance(found := branches[word], dict):
                joined.append(word)
                branches = found
            else:
                joined[-found[0] :] = (found[1],)
                branches = _NO_BRANCHES
        return joined
