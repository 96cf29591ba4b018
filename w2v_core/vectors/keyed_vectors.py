"""`KeyedVectors`, with gensim 4's interface: the table and its queries, plus files and evaluation.

Methods import what they delegate to, so that loading vectors imports only NumPy and fsspec.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import DTypeLike

from w2v_core.errors import UserError
from w2v_core.store.files import Store
from w2v_core.system.urls import public
from w2v_core.vectors import formats, sentences, tokens
from w2v_core.vectors.compose import Composed, compose
from w2v_core.vectors.formats import word2vec
from w2v_core.vectors.formats.streams import Url, one_version
from w2v_core.vectors.model_folder import (
    check_free_for_model,
    locate_model,
    read_model,
    read_unlocked,
    save_model,
)
from w2v_core.vectors.neighbour_table import write_neighbour_table
from w2v_core.vectors.similarity import SimilarityTable
from w2v_core.vectors.table import Key

if TYPE_CHECKING:
    from w2v_core.vectors.embedding import WordEmbedding

RESTRICT_VOCAB = 300_000  # gensim's default for evaluation


class KeyedVectors(SimilarityTable):
    @staticmethod
    def load(fname: Url, mmap: str | None = None) -> "KeyedVectors":
        """Opens a run folder, a model folder or a vector file.

        A local model is always mapped, and changes never reach the file. "r" forbids them.
        """
        if mmap not in (None, "r", "c"):
            raise UserError(f"mmap={mmap!r} would write to checksummed files. Use 'r' or 'c'.")
        store = Store(fname)
        if store.fs.isdir(store.root):
            vectors = read_unlocked(store, lambda: load_model(locate_model(store)))
        else:
            vectors = KeyedVectors.from_contents(formats.read_vectors(fname))
            vectors.vector_file = public(str(fname))
        if mmap == "r":
            vectors.vectors.flags.writeable = False
        return vectors

    def save(self, fname: Url) -> None:
        """Writes a model folder named `fname`."""
        check_free_for_model(Store(fname))
        save_model(Store(fname), self, {})

    @staticmethod
    def load_word2vec_format(
        fname: Url,
        fvocab: Url | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> "KeyedVectors":
        """Reads word2vec, fastText `.vec` or GloVe files. A missing header is noticed unasked."""
        decoding: dict[str, Any] = {"encoding": encoding, "unicode_errors": unicode_errors}
        read = partial(word2vec.read, binary=binary, no_header=no_header, limit=limit, **decoding)
        keys, matrix, _ = formats.finite(one_version(fname, read), fname)
        counts = word2vec.read_counts(fvocab, keys, **decoding) if fvocab else None
        vectors = KeyedVectors.from_arrays(keys, matrix.astype(datatype, copy=False), counts)
        vectors.vector_file = public(str(fname))
        return vectors

    def save_word2vec_format(
        self,
        fname: Url,
        fvocab: Url | None = None,
        binary: bool = False,
        *,
        write_header: bool = True,
        prefix: str = "",
    ) -> None:
        """Writes the most frequent keys first."""
        if fvocab and self.counts is None:
            raise UserError("These vectors have no counts to write. Leave fvocab out.")
        rows = self.rows_by_count()
        keys = [f"{prefix}{self.index_to_key[row]}" for row in rows]
        word2vec.write(fname, keys, self.vectors[rows], binary=binary, header=write_header)
        if fvocab:
            word2vec.write_counts(fvocab, keys, self.expandos["count"][rows])

    def save_neighbours(
        self,
        fname: Url,
        topn: int = 10,
        *,
        allow: Iterable[Key] | None = None,
        deny: Iterable[Key] = (),
    ) -> None:
        """Writes `key, rank, neighbour, cosine` for every key, as .tsv, .csv or .parquet."""
        write_neighbour_table(self, fname, topn, self.candidates(allow, deny))

    @overload
    def tokenize(self, text: str) -> list[str]: ...  # type: ignore[overload-overlap]
    @overload
    def tokenize(self, text: Iterable[str]) -> list[list[str]]: ...
    def tokenize(self, text: str | Iterable[str]) -> list[str] | list[list[str]]:
        """Cuts raw text as the corpus was cut: the same cleaning, segmenter and word lists.

        Vectors without text rules split it at white space. If they come from a vector file,
        which cannot say how its corpus was cut, they also log a warning, once.

        Args:
            text: One text, or many. Many in one call are much faster than a call for each.

        Returns:
            The tokens of the text, or a list of them for each text. Words that have no vector
            are included; `token in wv` tells which have one.
        """
        if isinstance(text, str):
            return tokens.tokenize(self, [text])[0]
        return tokens.tokenize(self, text)

    def sentence_vectors(self, texts: Sequence[str], weighting: str = "mean") -> np.ndarray:
        """A row for each raw text. The weighting "frequency" makes common words count less."""
        if isinstance(texts, str):
            raise UserError("sentence_vectors takes a list of texts. For one, use sentence_vector.")
        return sentences.mean_vectors(self, sentences.tokens_to_average(self, texts), weighting)

    def sentence_vector(self, text: str, weighting: str = "mean") -> np.ndarray:
        return np.asarray(self.sentence_vectors([text], weighting)[0])

    def get_or_compose(self, key: Key) -> Composed:
        """The vector of `key`, or else one composed from its known pieces, and marked so."""
        composed = compose(self, key) if isinstance(key, str) and key not in self else None
        return composed or Composed(self.get_vector(key), ())

    def to_embedding(self, freeze: bool = True) -> "WordEmbedding":
        """A `torch.nn.Embedding` of these vectors, with rows for unknown words and padding."""
        from w2v_core.vectors.embedding import WordEmbedding

        return WordEmbedding(self, freeze)

    def evaluate_word_analogies(
        self,
        analogies: Url,
        restrict_vocab: int = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[float, list[dict[str, Any]]]:
        """The accuracy, and the correct and incorrect questions by section, the total last."""
        from w2v_core.vectors.scoring.analogies import gensim_result
        from w2v_core.vectors.scoring.lexicon import Lexicon

        lexicon = Lexicon(self, restrict_vocab, case_insensitive)
        return gensim_result(lexicon, str(analogies), dummy4unknown)

    def evaluate_word_pairs(
        self,
        pairs: Url,
        delimiter: str | None = None,
        encoding: str | None = None,
        restrict_vocab: int = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Pearson's and Spearman's (statistic, p-value), and the percentage of unknown pairs.

        The delimiter and the encoding are detected unless given.
        """
        from w2v_core.vectors.scoring.files import read_pairs
        from w2v_core.vectors.scoring.lexicon import Lexicon
        from w2v_core.vectors.scoring.pairs import gensim_result

        lexicon = Lexicon(self, restrict_vocab, case_insensitive)
        return gensim_result(lexicon, read_pairs(str(pairs), delimiter, encoding), dummy4unknown)


def load_model(store: Store) -> KeyedVectors:
    """Opens exactly this model folder, where `KeyedVectors.load` would look for one.

    Args:
        store: The folder that holds `model.json`.
    """
    return KeyedVectors.from_contents(*read_model(store))
