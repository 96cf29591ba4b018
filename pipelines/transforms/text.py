"""Clean and Segment. They keep no state, so they also work on a windowed stream."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.readers.lines import texts_of
from pipelines.readers.scripts import Scripts
from pipelines.runners.metrics import count
from pipelines.stages.clean import TEXT, ShardBuilder
from pipelines.stages.segment import read_rules, segment
from pipelines.stages.table import STAGES
from pipelines.transforms.base import Configured, chosen_upstream
from pipelines.transforms.batching import OfTexts
from w2v_core.config import FIELDS, Settings, names_of
from w2v_core.text.rules import TextRules
from w2v_core.vectors.tokens import tokenizer_for

NO_CLEANING = {name: False for name in names_of("clean") if FIELDS[name].default is True}


@beam.typehints.with_input_types(str)
@beam.typehints.with_output_types(str)
class Clean(Configured):
    """Raw texts to clean paragraphs. A text gives a paragraph for each line that has any left.

    Args:
        **settings: `strip_html`, `strip_urls`, `strip_emails`, `strip_controls`, `strip_mojibake`,
            `fold_width` and `fold_case`, all on by default, and `opencc`.
    """

    accepts = names_of("clean")

    def expand(self, texts: beam.PCollection[str]) -> beam.PCollection[str]:
        return texts | "Clean" >> beam.ParDo(_Clean(self.settings)).with_output_types(str)


class _Clean(OfTexts):
    title = STAGES["clean"].title

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def setup(self) -> None:
        self._builder = ShardBuilder(self._settings)  # which may load OpenCC's dictionaries

    def convert(self, batch: list[str]) -> Iterable[tuple[int, str]]:
        builder, scripts = self._builder, Scripts(self._settings)
        for piece in texts_of("", enumerate(map(scripts.out_of_record, batch))):
            builder.add(piece)
        for script in scripts.set_aside(""):
            builder.add(script)
        kept = builder.take().get(TEXT)
        count(self.title, builder.counters)
        builder.counters.clear()
        return (
            zip(kept["number"].to_pylist(), kept["text"].to_pylist(), strict=True) if kept else ()
        )


@beam.typehints.with_input_types(str)
@beam.typehints.with_output_types(list[str])
class Segment(Configured):
    """Clean paragraphs to sentences, each a list of tokens.

    The dictionary and the stop words are normalised as the `Clean` before it normalised the text.

    Args:
        **settings: `segmenter`, `split_sentences`, `drop_symbols`, `drop_numbers`, and the files
            `user_dict` and `stop_words`, which are read where the pipeline is built.
    """

    accepts = names_of("segment")

    def expand(self, paragraphs: beam.PCollection[str]) -> beam.PCollection[list[str]]:
        cutting = beam.ParDo(_Segment(_rules(paragraphs, self.chosen))).with_output_types(list[str])
        return paragraphs | "Segment" >> cutting


def _rules(collection: beam.PCollection[Any], cutting: Mapping[str, Any]) -> TextRules:
    cleaning = chosen_upstream(collection, Clean)
    return read_rules(Settings.of({**(NO_CLEANING if cleaning is None else cleaning), **cutting}))


def rules_upstream(collection: beam.PCollection[Any]) -> TextRules | None:
    """How the text behind `collection` was cleaned and cut, if `Segment` did the cutting."""
    cutting = chosen_upstream(collection, Segment)
    return None if cutting is None else _rules(collection, cutting)


class _Segment(OfTexts):
    title = STAGES["segment"].title

    def __init__(self, rules: TextRules) -> None:
        self._rules = rules

    def convert(self, batch: list[str]) -> Iterator[tuple[int, list[str]]]:
        # A form feed ends a document for the tokenizer, and only `Clean` is sure to leave none.
        texts = pc.replace_substring(pa.array(batch, pa.string()), "\f", " ")
        documents = pa.ListArray.from_arrays(np.arange(len(batch) + 1), texts)
        shard, tokens, counters = segment(tokenizer_for(self._rules), documents)
        count(self.title, counters)
        sources = np.searchsorted(tokens["kept"].cumsum(), shard.sentences.offsets[:-1], "right")
        return zip(sources.tolist(), shard.to_lists(), strict=True)
