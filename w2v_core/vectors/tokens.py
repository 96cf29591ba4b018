"""Cuts new text into tokens, as the corpus of a set of vectors was cut."""

import logging
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from w2v_core.errors import UserError
from w2v_core.text.rules import TextRules
from w2v_core.vectors.table import VectorTable

if TYPE_CHECKING:
    from w2v_core.text.tokenize import Tokenizer

logger = logging.getLogger(__name__)


@lru_cache(maxsize=4)
def tokenizer_for(rules: TextRules) -> "Tokenizer":
    """Cached, because making one loads the segmenter's dictionary."""
    from w2v_core.text.tokenize import Tokenizer  # Arrow is slow to import

    return Tokenizer(rules)


def tokenize(table: VectorTable, texts: Iterable[str]) -> list[list[str]]:
    """The tokens of each text: by the table's text rules, or split at white space without any."""
    texts = require_texts(texts)
    if not texts:
        return []
    if table.rules:
        return tokenizer_for(table.rules).tokens(texts)
    if table.vector_file:
        warn_of_missing_rules(table.vector_file)
    return [text.split() for text in texts]


def require_texts(texts: Iterable[str]) -> list[str]:
    """`texts` as a list, if all are strings. A column with gaps holds None or NaN."""
    if isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise UserError(f"Text must be a str or a list of them, not {type(texts).__name__}.")
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(
                f"The text at index {index} is of type {type(text).__name__}, not str. "
                "Convert it, or fill missing values with ''."
            )
    return texts


@cache  # once for each file
def warn_of_missing_rules(vector_file: str) -> None:
    logger.warning(
        "%s does not say how its corpus was cut, so text is only split at white space. If w2v "
        "trained these vectors, load the run folder or the model folder instead.",
        vector_file,
    )
