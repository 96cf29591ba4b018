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
from w2v_core.vectors.geometry import unit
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
    """A vector for each key, with gensim 4's methods to look them up, compare and save them.

    Attributes:
        vectors: The matrix, with a row for each key.
        index_to_key: The key of each row.
        key_to_index: The row of each key.
        vector_size: The number of dimensions.
    """

    @staticmethod
    def load(fname: Url, mmap: str | None = None) -> "KeyedVectors":
        """Opens a run folder, a model folder or a vector file.

        Args:
            fname: A path or any fsspec URL. A file's suffix names its format.
            mmap: "r" makes the vectors read-only. With "c" or None, changes stay in memory. A local
                model folder is memory-mapped in every case.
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
        """Writes a model folder, which keeps the attributes and the text rules.

        Args:
            fname: A path or URL that is free, or holds an earlier model.
        """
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
        """Reads a word2vec, fastText `.vec` or GloVe file.

        Args:
            fname: A path or URL. It may be compressed.
            fvocab: A file of `key count` lines, from which to take the counts.
            binary: Whether the file is in word2vec's binary format.
            encoding: The encoding of the keys.
            unicode_errors: What to do with a key that cannot be decoded, as in `bytes.decode`.
            limit: Read only this many of the first vectors.
            datatype: The type of the numbers in memory.
            no_header: Take the first line for a vector, even if it looks like a header. A missing
                header is detected without this.
        """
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
        """Writes a word2vec file, the most frequent keys first.

        Args:
            fname: A path or URL. A suffix such as `.gz` compresses it.
            fvocab: Where to write `key count` lines as well.
            binary: Write the binary format instead of text.
            write_header: Start with the number of keys and their size. GloVe's files do not.
            prefix: Text to put before every key.
        """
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
        """Writes `key, rank, neighbour, cosine` for every key.

        Args:
            fname: A path or URL that ends in .tsv, .csv or .parquet.
            topn: How many neighbours to write for each key.
            allow: Use only these keys as neighbours. By default, any.
            deny: Never use these keys as neighbours.
        """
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
        """The mean word vector of each text, as a matrix. It is zero where no word is known.

        Args:
            texts: Raw texts.
            weighting: "mean", or "frequency", under which common words count less.
        """
        if isinstance(texts, str):
            raise UserError("sentence_vectors takes a list of texts. For one, use sentence_vector.")
        return sentences.mean_vectors(self, sentences.tokens_to_average(self, texts), weighting)

    def sentence_vector(self, text: str, weighting: str = "mean") -> np.ndarray:
        """The mean word vector of one text. It is zero if no word is known.

        Args:
            text: Raw text.
            weighting: "mean", or "frequency", under which common words count less.
        """
        return np.asarray(self.sentence_vectors([text], weighting)[0])

    def get_or_compose(self, key: Key) -> Composed:
        """The vector of a key or, if it has none, one composed from its characters.

        Args:
            key: The key to look up.

        Raises:
            KeyError: If neither the key nor any piece of it is known.
        """
        is_unknown = isinstance(key, str) and not self.has_index_for(key)
        composed = compose(self, str(key)) if is_unknown else None
        return composed or Composed(super().get_vector(key), ())

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """The vector of a key, read-only. Those of `FastText` compose one for an unknown word.

        Args:
            key: The key to look up.
            norm: Scale the vector to length 1.
        """
        if not (self.composes and isinstance(key, str)) or self.has_index_for(key):
            return super().get_vector(key, norm)
        composed = compose(self, key)
        vector = composed.vector if composed else np.zeros(self.vector_size, self.vectors.dtype)
        return unit(vector) if norm else vector

    def get_sentence_vector(self, sentence: Sequence[Key]) -> np.ndarray:
        """The mean of some keys' unit vectors, under its name in gensim's FastText.

        Args:
            sentence: A list of tokens.
        """
        return self.get_mean_vector(sentence)

    def to_embedding(self, freeze: bool = True) -> "WordEmbedding":
        """A `torch.nn.Embedding` of these vectors, with rows for unknown words and padding.

        Args:
            freeze: Keep the weights out of training.
        """
        from w2v_core.vectors.embedding import WordEmbedding

        return WordEmbedding(self, freeze)

    def evaluate_word_analogies(
        self,
        analogies: Url,
        restrict_vocab: int = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[float, list[dict[str, Any]]]:
        """Scores the vectors on analogies, by 3CosAdd.

        Args:
            analogies: A file with four words a line, under `: section` headings.
            restrict_vocab: Use only this many of the first keys.
            case_insensitive: Match words in any case.
            dummy4unknown: Count a question with an unknown word as wrong, instead of skipping it.

        Returns:
            The accuracy, and the correct and incorrect questions of each section, the total last.
        """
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
        """Compares cosines with people's ratings of word pairs.

        Args:
            pairs: A file with two words and a rating a line.
            delimiter: What separates the fields; detected by default.
            encoding: The file's encoding; detected by default.
            restrict_vocab: Use only this many of the first keys.
            case_insensitive: Match words in any case.
            dummy4unknown: Give a pair with an unknown word the cosine 0, instead of skipping it.

        Returns:
            Pearson's and Spearman's (statistic, p-value), and the percentage of unknown pairs.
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
    return read_model(store, KeyedVectors)
