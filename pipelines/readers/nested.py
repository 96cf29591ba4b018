"""Fields of nested records, named by dotted paths. Lists on the way are passed through."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pipelines.readers import limits

WHOLE = "(value)"  # the name of a record that is itself a string or a list

Path = tuple[str, ...]


class NestedSample:
    """Some values of every field that a few records have."""

    def __init__(self, records: Iterable[Any], label: str) -> None:
        self.label = label
        self.values: dict[str, list[Any]] = defaultdict(list)
        self.paths: dict[str, Path] = {}
        for record in records:
            for path, value in self._leaves(record, (), 0):
                name = ".".join(path) or WHOLE
                self.values[name].append(value)
                self.paths[name] = path

    def _leaves(self, value: Any, path: Path, depth: int) -> Iterator[tuple[Path, Any]]:
        if depth > limits.MAX_JSON_DEPTH:
            raise limits.too_deep(self.label, limits.MAX_JSON_DEPTH)
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from self._leaves(inner, (*path, key), depth + 1)
        elif not isinstance(value, list | tuple):
            yield path, value
        elif all(type(item) in (str, int, type(None)) for item in value):
            yield path, list(value)
        elif not isinstance(value[0], float):  # an embedding
            for inner in value:
                yield from self._leaves(inner, path, depth + 1)


def value_at(record: Any, path: Path, missing: Any = None) -> Any:
    """The value at a path: a list of values if the path leads through a list."""
    for depth, key in enumerate(path):
        if isinstance(record, list):
            return [value_at(item, path[depth:]) for item in record]
        if record is None:
            return None
        if not isinstance(record, dict) or key not in record:
            return missing
        record = record[key]
    return missing if isinstance(record, dict) else record
