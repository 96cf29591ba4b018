"""Cuts clean text into sentences of tokens."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.config import Settings
from w2v_core.text.decoding import read_text
from w2v_core.text.rules import TextRules
from w2v_core.text.shards import TokenShard
from w2v_core.text.tokenize import Tokenizer

DROPPED_AS = {"stop_words": "stop word", "drop_symbols": "symbol", "drop_numbers": "number"}


class Segmented(NamedTuple):
    shard: TokenShard
    tokens: dict[str, np.ndarray]  # of each document, by the setting that dropped them or "kept"
    counters: dict[str, int]


def read_rules(settings: Settings) -> TextRules:
    def lines(url: str) -> tuple[str, ...]:
        stripped = (line.strip() for line in read_text(url).splitlines()) if url else ()
        return tuple(filter(None, stripped))

    return TextRules(settings, lines(settings.user_dict), lines(settings.stop_words))


def segment(tokenizer: Tokenizer, documents: pa.ListArray) -> Segmented:
    """A document is a list of paragraphs, of which the empty ones are passed over."""
    shard, tokens = tokenizer.tokenize(documents)
    counters = {
        "paragraphs read": int(np.count_nonzero(pc.binary_length(documents.values))),
        "sentences kept": len(shard.sentences),
        "tokens kept": len(shard.sentences.ids),
        **{f"dropped: {why}": int(tokens[rule].sum()) for rule, why in DROPPED_AS.items()},
    }
    return Segmented(shard, tokens, counters)
