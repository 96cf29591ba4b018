"""The part of `KeyedVectors` that compares vectors, under gensim's names."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.search import NO_ROW, padded, top_k
from w2v_core.vectors.table import Key, VectorTable, listed, refuse_string

logger = logging.getLogger(__name__)

Term = Key | np.ndarray
Terms = Term | Iterable[Term | tuple[Term, float]] | None
Neighbours = list[tuple[Key, float]]

COSMUL_EPSILON = 1e-6  # keeps the quotient finite; gensim's value


class SimilarityTable(VectorTable):
    """A table that can be searched by cosine similarity."""

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Any:
        """The keys nearest to the sum of `positive` minus that of `negative`, other than those.

        Args:
            positive: A term or a list of terms. A term is a key, a vector or (either, weight).
            negative: Terms to subtract.
            topn: How many neighbours to return. None gives an array with every searched key's
                score.
            clip_start: The first row to search.
            clip_end: The row before which to stop.
            restrict_vocab: Search only this many of the first keys. It overrides the two above.

        Returns:
            (key, cosine) pairs, the nearest first.
        """
        signed = self._weighted(positive, 1.0) + self._weighted(negative, -1.0)
        terms, weights = [term for term, _ in signed], [weight for _, weight in signed]
        query = self.get_mean_vector(terms, weights, ignore_missing=False)
        span = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._ranked(self._cosines(query, span), span, topn, terms)

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """As `most_similar`, ranked by 3CosMul (Levy and Goldberg, 2014).

        Args:
            positive: Terms whose similarities multiply the score.
            negative: Terms whose similarities divide it.
            topn: How many neighbours to return. None gives an array with every searched key's
                score.
            restrict_vocab: Search only this many of the first keys.
        """
        span = slice(0, restrict_vocab or None)
        above, below = self._weighted(positive, 1.0), self._weighted(negative, 1.0)
        if not above:
            raise UserError("Cannot compute a similarity with no positive term.")

        def product(terms: list[tuple[Term, float]]) -> np.ndarray:
            shifted = [((1 + self._cosines(t, span)) / 2) ** weight for t, weight in terms]
            return np.prod(shifted, axis=0)

        scores = product(above) / (product(below) + COSMUL_EPSILON)
        return self._ranked(scores, span, topn, [term for term, _ in above + below])

    def most_similar_batch(
        self,
        queries: Sequence[Term] | np.ndarray,
        topn: int = 10,
        *,
        allow: Iterable[Key] | None = None,
        deny: Iterable[Key] = (),
    ) -> list[Neighbours]:
        """The exact neighbours of many queries, in bounded working memory.

        Args:
            queries: Keys or vectors. A key is not its own neighbour.
            topn: How many neighbours to return for each.
            allow: Return only these keys. By default, any.
            deny: Never return these keys.

        Returns:
            For each query, (key, cosine) pairs, the nearest first.
        """
        refuse_string(queries, "queries")
        targets = np.array([self._vector_of(query) for query in queries], np.float32)
        own_rows = padded([self._rows_named_in([query]) for query in queries])
        rows, cosines = top_k(targets, self.vectors, topn, self.candidates(allow, deny), own_rows)
        return [self._named(*found) for found in zip(rows, cosines, strict=True)]

    def candidates(self, allow: Iterable[Key] | None, deny: Iterable[Key]) -> np.ndarray:
        """The rows that a search may return, ascending. Unknown keys are skipped.

        Args:
            allow: The keys to search, or None for all.
            deny: Keys to leave out.
        """
        refuse_string(allow, "allow")
        refuse_string(deny, "deny")
        wanted = np.full(len(self), allow is None)
        wanted[self.known_rows(() if allow is None else allow)] = True
        wanted[self.known_rows(deny)] = False
        return np.flatnonzero(wanted)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one key.

        Args:
            key: A known key.
            topn: How many neighbours to return. None gives an array with every searched key's
                score.
            restrict_vocab: Search only this many of the first keys.
        """
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Another name for `similar_by_key`.

        Args:
            word: A known key.
            topn: How many neighbours to return. None gives an array with every searched key's
                score.
            restrict_vocab: Search only this many of the first keys.
        """
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: np.ndarray, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one vector.

        Args:
            vector: A vector of `vector_size` numbers.
            topn: How many neighbours to return. None gives an array with every searched key's
                score.
            restrict_vocab: Search only this many of the first keys.
        """
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        """The one of several keys that is nearest to another.

        Args:
            key1: The key to compare with.
            keys_list: The keys to choose from.
        """
        keys_list = listed(keys_list)
        return keys_list[int(self.distances(key1, keys_list).argmin())]

    @staticmethod
    def cosine_similarities(vector_1: np.ndarray, vectors_all: np.ndarray) -> np.ndarray:
        """The cosine between one vector and each of many.

        Args:
            vector_1: One vector.
            vectors_all: A matrix with a vector in each row.
        """
        return unit(np.asarray(vectors_all)) @ unit(np.asarray(vector_1))

    def similarity(self, w1: Key, w2: Key) -> Any:
        """The cosine between two keys' vectors.

        Args:
            w1: One key.
            w2: The other.
        """
        return self.cosine_similarities(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> Any:
        """The cosine between the means of two lists of keys. Unknown keys are skipped.

        Args:
            ws1: One list.
            ws2: The other.
        """
        ws1, ws2 = listed(ws1), listed(ws2)
        if not (ws1 and ws2):
            raise ZeroDivisionError("Both lists need at least one key.")  # as gensim raises
        means = (self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2))
        return self.cosine_similarities(*means)

    def distance(self, w1: Key, w2: Key) -> Any:
        """1 minus the cosine between two keys' vectors.

        Args:
            w1: One key.
            w2: The other.
        """
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Term, other_words: Iterable[Key] = ()) -> np.ndarray:
        """The cosine distances from one key or vector to many keys.

        Args:
            word_or_vector: Where to measure from.
            other_words: The keys to measure to; by default, all.
        """
        if others := listed(other_words):
            return 1 - self.cosine_similarities(self._vector_of(word_or_vector), self[others])
        return 1 - self._cosines(word_or_vector, slice(None))

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """The keys that are closer to `key1` than `key2` is.

        Args:
            key1: The key to measure from.
            key2: The key whose distance is the limit.
        """
        distances = self.distances(key1)
        closer = distances < distances[self.get_index(key2)]
        closer[self.get_index(key1)] = False
        return [self.index_to_key[row] for row in np.flatnonzero(closer)]

    def rank(self, key1: Key, key2: Key) -> int:
        """The place of `key2` among the neighbours of `key1`, counted from 1.

        Args:
            key1: The key whose neighbours are ranked.
            key2: The key to find among them.
        """
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(
        self, words: Sequence[Key], use_norm: bool = True
    ) -> list[tuple[float, Key]]:
        """(score, key) pairs, the key nearest to the mean of all of them first.

        Args:
            words: The keys to rank. Unknown ones are skipped, with a warning.
            use_norm: Scale each vector to length 1 first.
        """
        words = listed(words)
        known = [word for word in words if word in self]
        if not known:
            raise UserError(f"None of {words} has a vector.")
        if len(known) < len(words):
            logger.warning("Left out, having no vector: %s", [w for w in words if w not in self])
        vectors = unit(self[known]) if use_norm else self[known]
        scores = vectors @ unit(vectors.mean(axis=0))
        return sorted(zip(scores.tolist(), known, strict=True), key=lambda pair: -pair[0])

    def doesnt_match(self, words: Sequence[Key]) -> Key:
        """The key that is farthest from the mean of all of them.

        Args:
            words: The keys to choose from. Unknown ones are skipped, with a warning.
        """
        return self.rank_by_centrality(listed(words))[-1][1]

    def _cosines(self, term: Term, rows: slice) -> np.ndarray:
        norms = self.fill_norms()[rows]
        query = unit(self._vector_of(term)).astype(norms.dtype)  # float64 would copy the table
        return self.vectors[rows] @ query / np.where(norms > 0, norms, 1)

    def _ranked(self, scores: np.ndarray, span: slice, topn: int | None, asked: list[Term]) -> Any:
        if topn is None:
            return scores
        first_row, own_rows = span.indices(len(self))[0], self._rows_named_in(asked)
        wanted = min(topn + len(own_rows), len(scores))
        if topn < 1 or not wanted:
            return []
        best = np.flatnonzero(scores >= np.partition(scores, -wanted)[-wanted])
        best = best[~np.isin(best + first_row, own_rows)]
        best = best[np.argsort(-scores[best], kind="stable")[:topn]]
        return self._named(best + first_row, scores[best])

    def _rows_named_in(self, terms: list[Term]) -> np.ndarray:
        return self.known_rows(term for term in terms if not isinstance(term, np.ndarray))

    def _named(self, rows: np.ndarray, scores: np.ndarray) -> Neighbours:
        found = zip(rows.tolist(), scores.tolist(), strict=True)
        return [(self.index_to_key[row], score) for row, score in found if row != NO_ROW]

    def _weighted(self, terms: Any, sign: float) -> list[tuple[Term, float]]:
        """Every accepted form of `Terms` as (term, weight). A given weight keeps its own sign."""
        if terms is None:
            return []
        is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
        if is_vector or self.is_one_key(terms):
            return [(terms, sign)]
        return [
            (t[0], t[1]) if isinstance(t, tuple | list) and not self.is_one_key(t) else (t, sign)
            for t in terms
        ]
