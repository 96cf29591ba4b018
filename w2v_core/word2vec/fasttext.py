"""gensim's `FastText`: `Word2Vec`, with the command line's subwords fitted after training."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.in_memory import ScannedText
from w2v_core.vectors.refine import merged, refine
from w2v_core.vectors.spelling import ALPHABETIC, LONGEST_WORD
from w2v_core.vectors.subwords import Subwords, assumed_counts
from w2v_core.word2vec.model import Path, Text, Word2Vec


class FastText(Word2Vec):
    """Word vectors that also know how words are spelt, so that any word has one.

    docs/gensim.md says how the method differs from fastText's.

    Args:
        sentences: Lists of tokens. They are read once, so a generator will do.
        corpus_file: A text file with a sentence a line and spaces between tokens, in place of
            `sentences`.
        sg: 1 for Skip-gram, 0 for CBOW.
        hs: 1 to use hierarchical softmax.
        vector_size: The number of dimensions.
        min_n: The fewest characters in an n-gram. Unless this or `max_n` is given, n-grams have 3
            to 6 letters, or 1 to 3 Chinese characters.
        max_n: The most characters in an n-gram; below `min_n` for no n-grams.
        bucket: The most n-grams to keep; 0 for none. Each has a row of its own.
        word_ngrams: Must be 1, as in gensim.
        **others: The other arguments of `Word2Vec`, except `vectors`.

    Attributes:
        wv: The trained `KeyedVectors`, which compose a vector for any word that they lack.
    """

    def __init__(
        self, sentences: Text | None = None, corpus_file: Path | None = None, sg: int = 0,
        hs: int = 0, vector_size: int = 100, *, min_n: int | None = None, max_n: int | None = None,
        bucket: int = 2_000_000, word_ngrams: int = 1, **others: Any,
    ) -> None:  # fmt: skip
        if word_ngrams != 1:
            raise UserError("word_ngrams must be 1. To join words, put `Phrases` before it.")
        if "vectors" in others:
            raise UserError("FastText has one kind of vector. Leave out vectors, or use Word2Vec.")
        if min(min_n or 0, max_n or 0, bucket) < 0:
            raise UserError("min_n, max_n and bucket must be at least 0.")
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket
        # `wv` cannot be turned back into the input table, so that is kept for further training.
        self.vectors_vocab = np.zeros((0, vector_size), np.float32)
        self.ngram_hashes, self.ngram_vectors = np.zeros(0, np.uint64), self.vectors_vocab
        super().__init__(
            sentences, corpus_file, vector_size, sg=sg, hs=hs, vectors="input", **others
        )

    def build_vocab_from_freq(
        self, word_freq: Mapping[Any, int], *, update: bool = False, **others: Any
    ) -> None:
        """As in `Word2Vec`. A new vocabulary also drops the n-grams.

        Args:
            word_freq: How often each word occurs.
            update: Add to the vocabulary.
            **others: The other arguments of `Word2Vec.build_vocab_from_freq`.
        """
        super().build_vocab_from_freq(word_freq, update=update, **others)
        if not update:
            self.vectors_vocab, self.ngram_hashes = self.vectors_vocab[:0], self.ngram_hashes[:0]
        self._attach_subwords()

    @classmethod
    def load(cls, path: Path) -> Self:
        """Opens a model that `save` wrote.

        Args:
            path: A path or any fsspec URL.
        """
        model = super().load(path)
        model._attach_subwords()
        return model

    @property
    def _lengths(self) -> Sequence[int] | None:
        if self.min_n is None and self.max_n is None:
            return None
        longest = max(ALPHABETIC[-1], self.min_n or 0) if self.max_n is None else self.max_n
        shortest = min(ALPHABETIC[0], longest) if self.min_n is None else self.min_n
        return list(range(max(shortest, 1), min(longest, LONGEST_WORD) + 1))

    @property
    def _has_ngrams(self) -> bool:
        return self.bucket > 0 and self._lengths != []

    def _attach_subwords(self) -> None:
        self.wv.composes = self._has_ngrams
        if len(self.ngram_hashes):
            self.wv.subwords = Subwords(self.ngram_hashes, self.ngram_vectors, self._lengths)

    def _inputs(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A word that has not been trained yet starts from its row of `wv`."""
        return np.vstack([self.vectors_vocab, self.wv.vectors[len(self.vectors_vocab) :]])[rows]

    def _train(
        self, text: ScannedText, settings: Settings, callbacks: Sequence[Any]
    ) -> tuple[int, int]:
        if (self.wv.vectors_lockf != 1).any():
            raise UserError("Subwords move every word, so none can be locked. Use Word2Vec.")
        return super()._train(text, settings, callbacks)

    def _set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.vectors_vocab = weights["inputs"].copy()
        self.syn1neg, self.syn1 = np.split(weights["outputs"].copy(), [len(self.syn1neg)])
        words, counts = list(map(str, self.wv.index_to_key)), assumed_counts(self._counts())
        vectors, subwords = merged(self.vectors_vocab, self.syn1neg), None
        if self._has_ngrams:
            subwords = Subwords.fit(words, vectors, counts, self.bucket, self._lengths)
        if subwords := refine(vectors, words, counts, subwords):
            self.ngram_hashes, self.ngram_vectors = subwords.hashes, subwords.vectors
        self.wv.vectors[:], self.wv.norms = vectors, None
        self._attach_subwords()
