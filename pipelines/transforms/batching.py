"""Lets a transform show single elements to its users, while it works on batches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import apache_beam as beam
from apache_beam.utils.windowed_value import WindowedValue

from w2v_core.errors import UserError
from w2v_core.system.memory import collector_paused


class Batched(beam.DoFn):
    """Gathers the elements of a bundle and a window. Outputs keep their element's timestamp.

    Beam's own `process_batch` would make a batch for each timestamp, so of single elements in a
    stream, and the runner that plays a `TestStream` does not have it.
    """

    title: ClassVar[str]  # of the transform
    takes: ClassVar[Any]  # as `isinstance` takes types
    remedy: ClassVar[str]  # for an element of another type
    batch_length: ClassVar[int]  # characters or tokens

    def convert(self, batch: list[Any]) -> Iterable[tuple[int, Any]]:
        """The outputs, each with the index of the element that it comes from."""
        raise NotImplementedError

    @classmethod
    def refusal(cls, element: Any) -> UserError:
        return UserError(f"{cls.title} cannot take {element!r:.80}. {cls.remedy}")

    def start_bundle(self) -> None:
        self._held: dict[Any, list[WindowedValue]] = defaultdict(list)  # by their windows
        self._length = 0

    def process(self, element: Any, windowed: Any = beam.DoFn.WindowedValueParam) -> Any:
        if not isinstance(element, self.takes):  # Beam checks only the types that are declared
            raise self.refusal(element)
        for window in windowed.windows:
            self._held[window].append(windowed)
        self._length += len(element) + 1
        return self.finish_bundle() if self._length >= self.batch_length else None

    def finish_bundle(self) -> Iterator[WindowedValue]:
        held = self._held
        self.start_bundle()
        for window, rows in held.items():
            with collector_paused():  # a list for each sentence would set it off again and again
                outputs = [
                    WindowedValue(output, rows[index].timestamp, (window,), rows[index].pane_info)
                    for index, output in self.convert([row.value for row in rows])
                ]
            yield from outputs


class OfTexts(Batched):
    takes, batch_length = str, 2 << 20
    remedy = "Give it strings: map each record to its text first."


class OfSentences(Batched):
    takes, batch_length = (list, tuple), 1 << 20
    remedy = "Give it a list for each sentence, as `Segment` and `Encode` make them."
