"""Keys, their vectors and their attributes: the part of `KeyedVectors` that holds the data."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.store.keys import SCALARS
from w2v_core.text.rules import TextRules
from w2v_core.vectors.geometry import lengths, unit
from w2v_core.vectors.subwords import Subwords

Key = str | int
KEY_TYPES = (*SCALARS, np.generic)
UNKNOWN_KEY = "<UNK>"  # the row that `--unk` adds
Item = TypeVar("Item")


class Contents(NamedTuple):
    """What a vector file holds."""

    keys: list[Key]
    vectors: np.ndarray
    attributes: dict[str, np.ndarray]


def refuse_string(keys: object, name: str) -> None:
    """A string given for a list of keys would be read as its characters."""
    if isinstance(keys, str):
        raise UserError(f"{name} must be a collection of keys. Put a single key in a list.")


def listed(keys: Iterable[Item]) -> list[Item]:
    """For gensim's methods, which read a string as its characters. So do ours, with a warning."""
    if isinstance(keys, str) and len(keys) > 1:
        warnings.warn(
            "A string was given for a list of keys, so each character is a key. Put a single key "
            "in a list, and cut text with `tokenize`.",
            stacklevel=3,
        )
    return list(keys)


class VectorTable:
    """A vector for each key. An integer key is a key like any other, never a row number."""

    vector_file: str | None = None  # the file that they were read from, if not from a model folder
    subwords: Subwords | None = None
    composes: bool = False  # whether an unknown word gets a vector unasked, as in gensim's FastText

    def __init__(self, vector_size: int, count: int = 0, dtype: DTypeLike = np.float32) -> None:
        """Makes an empty table.

        Args:
            vector_size: The number of dimensions.
            count: Rows to reserve, so that adding vectors one at a time copies nothing.
            dtype: The type of the numbers.
        """
        self.vector_size = vector_size
        self.index_to_key: list[Key] = []
        self.expandos: dict[str, np.ndarray] = {}  # a value for each row, by attribute name
        self.rules: TextRules | None = None
        self.norms: np.ndarray | None = None
        self.vectors_lockf = np.ones(1, np.float32)  # 0 for a row that `Word2Vec.train` must leave
        self._reserved = np.zeros((count, vector_size), dtype)
        self.vectors: np.ndarray = self._reserved[:0]

    @classmethod
    def from_arrays(
        cls,
        keys: Iterable[Key],
        vectors: np.ndarray,
        counts: ArrayLike | None = None,
        rules: TextRules | None = None,
    ) -> Self:
        """Wraps a matrix, without copying it.

        Args:
            keys: The distinct keys, in the order of the rows.
            vectors: A row for each key.
            counts: How often each key occurred in the corpus.
            rules: The corpus's text rules, by which queries are normalised and text is cut.
        """
        keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
        table = cls.from_distinct(keys, vectors, counts, rules)
        if len(table.key_to_index) < len(keys):
            repeated = next(k for row, k in enumerate(keys) if table.key_to_index[k] != row)
            raise UserError(f"The key {repeated!r} occurs twice. Keep one of its rows.")
        return table

    @classmethod
    def from_distinct(
        cls, keys: list[Any], vectors: np.ndarray, counts: ArrayLike | None, rules: TextRules | None
    ) -> Self:
        """`from_arrays` without its check for repeats, so the keys are hashed only if looked up.

        Args:
            keys: The keys, which must be distinct, in the order of the rows.
            vectors: A row for each key.
            counts: How often each key occurred in the corpus.
            rules: The corpus's text rules.
        """
        if vectors.ndim != 2 or len(vectors) != len(keys):
            raise UserError(f"{len(keys)} keys need as many rows, not the shape {vectors.shape}.")
        table = cls(vectors.shape[1], dtype=vectors.dtype)
        table.index_to_key, table.vectors, table.rules = keys, vectors, rules
        if counts is not None:
            table.expandos["count"] = np.asarray(counts, np.int64)
            if table.expandos["count"].shape != (len(keys),):
                raise UserError(f"{len(keys)} keys need as many counts, not {np.size(counts)}.")
        return table

    @classmethod
    def from_contents(cls, contents: Contents, rules: TextRules | None = None) -> Self:
        """Wraps what was read from a file.

        Args:
            contents: The keys, vectors and attributes.
            rules: The corpus's text rules, if they are known.
        """
        table = cls.from_arrays(contents.keys, contents.vectors, rules=rules)
        table.expandos = contents.attributes
        return table

    def derived(
        self, keys: Iterable[Key], vectors: np.ndarray, counts: ArrayLike | None = None
    ) -> Self:
        """A table of other rows, which treats text as this one does.

        Args:
            keys: The distinct keys, in the order of the rows.
            vectors: A row for each key.
            counts: How often each key occurred in the corpus.
        """
        table = self.from_arrays(keys, vectors, counts, self.rules)
        table.vector_file = self.vector_file
        return table

    @cached_property
    def key_to_index(self) -> dict[Key, int]:
        """The row of each key."""
        return dict(zip(self.index_to_key, range(len(self.index_to_key)), strict=True))

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        """Whether a key has a vector, as it is or once normalised.

        Args:
            key: The key to look for.
        """
        return (self.composes and isinstance(key, str)) or self.has_index_for(key)

    def has_index_for(self, key: Key) -> bool:
        """Whether a key has a row. Unlike `in`, it is false for a word that would be composed.

        Args:
            key: The key to look for.
        """
        return self.get_index(key, -1) >= 0

    def __getitem__(self, keys: Any) -> np.ndarray:
        if self.is_one_key(keys):
            return self.get_vector(keys)
        if self.composes:
            return np.array([self.get_vector(key) for key in keys]).reshape(-1, self.vector_size)
        return self.vectors[self.rows(keys)]

    def __setitem__(self, keys: Key | Sequence[Key], weights: ArrayLike) -> None:
        self.add_vectors(keys, weights, replace=True)

    @property
    def counts(self) -> np.ndarray | None:
        """How often each key occurred in training, if that is known."""
        return self.expandos.get("count")

    def is_one_key(self, value: Any) -> bool:
        """Tells one key from several. A tuple is several, unless it is a key itself.

        Args:
            value: What a caller gave as one key or several.
        """
        with suppress(TypeError):  # it holds something that has no hash, such as a vector
            if isinstance(value, tuple) and value in self.key_to_index:
                return True
        return isinstance(value, KEY_TYPES)

    def normalized(self, word: str) -> str:
        """A word as the corpus would have spelt it: in lower case, for example.

        Args:
            word: The word as typed.
        """
        return word if self.rules is None else _normalizer_for(self.rules.settings)(word)

    def get_index(self, key: Key, default: int | None = None) -> int:
        """The row of a key or, failing that, of its normalised form.

        Args:
            key: The key to look up.
            default: What to return for an unknown key.

        Raises:
            KeyError: If the key is unknown and there is no default.
        """
        row = self.key_to_index.get(key)
        if row is None and isinstance(key, str):
            row = self.key_to_index.get(normal := self.normalized(key))
            if row is None and self.rules:  # as `w2v tokenize` prints a phrase
                row = self.key_to_index.get(normal.replace("_", " "))
        if row is not None:
            return row
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    def rows(self, keys: Iterable[Key]) -> np.ndarray:
        """The row of each key.

        Args:
            keys: Keys that all have a vector.
        """
        refuse_string(keys, "keys")
        return np.array([self.get_index(key) for key in keys], np.intp)

    def known_rows(self, keys: Iterable[Key]) -> np.ndarray:
        """The rows of the keys that have a vector.

        Args:
            keys: Any keys. Unknown ones are skipped.
        """
        refuse_string(keys, "keys")
        rows = np.array([self.get_index(key, -1) for key in keys], np.intp)
        return rows[rows >= 0]

    def rows_by_count(self) -> np.ndarray:
        """All rows, the most frequent first. Without counts, in the order that they have."""
        counts = np.zeros(len(self)) if self.counts is None else self.counts
        return np.argsort(-counts, kind="stable")

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """The vector of a key, read-only.

        Args:
            key: The key to look up.
            norm: Scale the vector to length 1.
        """
        vector = self.vectors[self.get_index(key)]
        vector = unit(vector) if norm else vector
        vector.flags.writeable = False  # otherwise `v += ...` would change the model
        return vector

    def get_normed_vectors(self) -> np.ndarray:
        """A copy of all vectors, each scaled to length 1."""
        return unit(self.vectors)

    def fill_norms(self, force: bool = False) -> np.ndarray:
        """Each row's length, computed once and kept.

        Args:
            force: Compute them again, as is needed after changing `vectors` in place.
        """
        if force or self.norms is None or len(self.norms) != len(self):
            self.norms = lengths(self.vectors)
        return self.norms

    def unit_normalize_all(self) -> None:
        """Replaces every vector with one of length 1."""
        self.vectors, self.norms = self.get_normed_vectors(), None

    def get_mean_vector(
        self,
        keys: Sequence[Key | np.ndarray] | np.ndarray,
        weights: ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """The weighted mean of some keys' vectors.

        Args:
            keys: Keys, or vectors in their place.
            weights: One for each key; equal by default.
            pre_normalize: Scale each key's vector to length 1 first. Given vectors are never
                scaled.
            post_normalize: Scale the result to length 1.
            ignore_missing: Skip unknown keys, instead of raising KeyError.
        """
        keys = listed(keys)
        if not keys:
            raise UserError("Cannot compute a mean with no input.")
        weights = np.ones(len(keys)) if weights is None else np.asarray(weights)
        if len(weights) != len(keys):
            raise UserError(f"{len(keys)} keys need as many weights, not {len(weights)}.")
        total, mass = np.zeros(self.vector_size), 0.0
        for key, weight in zip(keys, weights, strict=True):
            if isinstance(key, np.ndarray) or not ignore_missing or key in self:
                total += weight * self._vector_of(key, norm=pre_normalize)
                mass += abs(weight)
        mean = unit(total) if post_normalize else total / (mass or 1)
        return mean.astype(np.promote_types(self.vectors.dtype, np.float32))

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """The value of a key's attribute.

        Args:
            key: A known key.
            attr: The attribute's name, such as "count".
        """
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Sets a key's attribute. A new attribute is zero or empty for all other keys.

        Args:
            key: A known key.
            attr: The attribute's name.
            val: Its value.
        """
        self._set_attribute(attr, self.rows([key]), np.array([val]))

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Appends a key, and returns its row. A known key keeps its vector.

        Args:
            key: The key to add.
            vector: Its vector.
        """
        self.add_vectors([key], vector)
        return self.key_to_index[key]

    def add_vectors(
        self,
        keys: Any,
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Appends new keys.

        Args:
            keys: One key, or a list of them.
            weights: A vector for each key.
            extras: For each attribute's name, a value for each key.
            replace: Overwrite the vectors of known keys, which otherwise keep theirs.
        """
        keys = [keys] if self.is_one_key(keys) else keys
        weights = np.atleast_2d(weights)
        if weights.shape != (wanted := (len(keys), self.vector_size)):
            raise UserError(f"These keys need vectors of the shape {wanted}, not {weights.shape}.")
        known = len(self)
        self._append([key for key in dict.fromkeys(keys) if key not in self.key_to_index])
        rows = self.rows(keys)
        taken = rows >= (0 if replace else known)
        self.vectors[rows[taken]], self.norms = weights[taken], None
        for name, values in (extras or {}).items():
            self._set_attribute(name, rows[taken], np.asarray(values)[taken])

    def vectors_for_all(self, keys: Iterable[Key], *, copy_vecattrs: bool = False) -> Self:
        """A new table of some keys, in the order given.

        Args:
            keys: The keys to copy. Unknown ones are skipped.
            copy_vecattrs: Copy their attributes too, such as counts.
        """
        known = [key for key in dict.fromkeys(listed(keys)) if key in self]
        subset = self.derived(known, self[known])
        if copy_vecattrs:
            rows = [self.get_index(key, -1) for key in known]  # a composed word gets the last: zero
            padded = {name: np.append(v, np.zeros(1, v.dtype)) for name, v in self.expandos.items()}
            subset.expandos = {name: values[rows] for name, values in padded.items()}
        return subset

    def _vector_of(self, term: Key | np.ndarray, norm: bool = False) -> np.ndarray:
        return term if isinstance(term, np.ndarray) else self.get_vector(term, norm)

    def _append(self, keys: list[Key]) -> None:
        if not keys:
            return
        known, total = len(self), len(self) + len(keys)
        if self.vectors.base is not self._reserved or total > len(self._reserved):
            # Growing by a fraction keeps a long run of single additions linear in time.
            self._reserved = np.zeros((total + known // 4, self.vector_size), self.vectors.dtype)
            self._reserved[:known] = self.vectors
        self.vectors = self._reserved[:total]
        self.key_to_index.update(zip(keys, range(known, total), strict=True))
        self.index_to_key += keys
        for name, values in self.expandos.items():
            self.expandos[name] = np.append(values, np.zeros(len(keys), values.dtype))

    def _set_attribute(self, name: str, rows: np.ndarray, values: np.ndarray) -> None:
        column = self.expandos.get(name)
        if column is None:
            column = np.zeros(len(self), values.dtype)
        self.expandos[name] = column.astype(
            np.promote_types(column.dtype, values.dtype), copy=False
        )
        self.expandos[name][rows] = values


@lru_cache(maxsize=8)
def _normalizer_for(settings: Settings) -> Callable[[str], str]:
    from w2v_core.text.normalize import Normalizer  # most queries match exactly and never need it

    return Normalizer(settings)
