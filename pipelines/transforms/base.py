"""What the transforms share: settings as keywords, and knowing which steps came before them.

Text has to be cut, and a model's queries normalised, in the way that it was cleaned. A transform
reads those settings off the pipeline's graph, so that nobody has to give them twice and alike.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import apache_beam as beam
from apache_beam.pipeline import AppliedPTransform

from w2v_core.config import FIELDS, Settings
from w2v_core.errors import UserError
from w2v_core.run.wording import errors_with_keywords


class Configured(beam.PTransform):
    accepts: ClassVar[Sequence[str]] = ()

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        for name in sorted(settings.keys() & FIELDS.keys() - set(self.accepts)):
            takes = ", ".join(self.accepts)
            raise UserError(f"{type(self).__name__} has no setting {name}. It takes {takes}.")
        with errors_with_keywords():
            self.settings = Settings.of(settings)
        self.chosen = {name: getattr(self.settings, name) for name in sorted(self.settings.given)}

    def display_data(self) -> dict[str, Any]:
        return self.settings.stored(self.accepts)


def upstream(collection: beam.PCollection[Any], kind: type) -> list[AppliedPTransform]:
    """Where transforms of `kind` were applied on the way to `collection`, side inputs aside."""
    return list(dict.fromkeys(a for a in _applied_before(collection) if type(a.transform) is kind))


def _applied_before(collection: beam.PCollection[Any]) -> Iterator[AppliedPTransform]:
    pending, seen = [collection.producer], set()
    while pending:
        if (applied := pending.pop()) and applied not in seen:
            seen.add(applied)
            pending += (getattr(each, "producer", None) for each in applied.inputs)
            while applied:  # a primitive step, and then the composite ones that it is part of
                yield applied
                applied = applied.parent


def chosen_upstream(
    collection: beam.PCollection[Any], kind: type[Configured]
) -> Mapping[str, Any] | None:
    """The keywords of the `kind` of transform that `collection` came through, if it did."""
    found = [applied.transform for applied in upstream(collection, kind)]
    if len({tuple(each.settings.stored(kind.accepts).items()) for each in found}) > 1:
        raise UserError(
            f"This collection comes through {kind.__name__} with different settings, and a model "
            f"has one set of them. Give every {kind.__name__} before it the same."
        )
    return found[0].chosen if found else None


def require_whole_corpus(transform: beam.PTransform, collection: beam.PCollection[Any]) -> None:
    if not (collection.is_bounded and collection.windowing.is_default()):
        raise UserError(
            f"{type(transform).__name__} needs the whole corpus at once: a bounded collection in "
            "the global window. Write the stream to files, and give those to a batch job."
        )
