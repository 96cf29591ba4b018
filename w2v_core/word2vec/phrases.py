"""gensim's `Phrases` and `FrozenPhrases`, on the pipeline's counting of n-grams."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from inspect import signature
from itertools import chain
from typing import Any

import numpy as np

from w2v_core.errors import UserError
from w2v_core.records.in_memory import ScannedText
from w2v_core.store.archive import read_archive, write_archive
from w2v_core.system.memory import collector_paused
from w2v_core.text.ngrams import npmi
from w2v_core.word2vec.collocations import Collocations, words_of
from w2v_core.word2vec.model import Path
from w2v_core.word2vec.phrase_trie import PhraseTrie

ENGLISH_CONNECTOR_WORDS = frozenset(
    "a an and at by for from in of on or the to with without".split()  # noqa: SIM905
)
Sentence = Iterable[str]
Scoring = str | Callable[..., float]
_SCORED_BY = (
    "worda_count", "wordb_count", "bigram_count", "len_vocab", "min_count", "corpus_word_count"
)  # fmt: skip
_SAVED = ("min_count", "threshold", "delimiter")


class _Joining(ABC):
    """What both models do with their phrases."""

    min_count: int
    threshold: float
    delimiter: str
    connector_words: frozenset[str]

    def __getitem__(self, sentence: Any) -> Any:
        """A sentence with its phrases joined or, for many sentences, an iterable of those."""
        if type(sentence) is list and sentence and type(sentence[0]) is str:
            return self._trie.join(sentence)
        items = iter(sentence)
        first = next(items, None)
        if first is None or isinstance(first, str):
            return [] if first is None else self._trie.join(chain([first], items))
        return _JoinedCorpus(self, chain([first], items) if items is sentence else sentence)

    @abstractmethod
    def export_phrases(self) -> dict[str, float]:
        """Every phrase, with its score."""

    def analyze_sentence(self, sentence: Sentence) -> Iterator[tuple[str, float | None]]:
        """Each token of the joined sentence, with its score if it is a phrase, or else None.

        Args:
            sentence: A list of tokens.
        """
        return (t if isinstance(t, tuple) else (t, None) for t in self._scored_trie.join(sentence))

    def find_phrases(self, sentences: Iterable[Sentence]) -> dict[str, float]:
        """The phrases that some sentences have, with their scores.

        Args:
            sentences: Lists of tokens.
        """
        tokens = chain.from_iterable(map(self._scored_trie.join, sentences))
        return dict(token for token in tokens if isinstance(token, tuple))

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._forget()  # programs try other thresholds by assigning them

    def _forget(self) -> None:
        for name in ("_trie", "_scored_trie"):
            vars(self).pop(name, None)

    @cached_property
    def _trie(self) -> PhraseTrie:
        phrases = {phrase: phrase for phrase in self.export_phrases()}
        return PhraseTrie(phrases, self.connector_words, self.delimiter)

    @cached_property
    def _scored_trie(self) -> PhraseTrie:
        phrases = {scored[0]: scored for scored in self.export_phrases().items()}
        return PhraseTrie(phrases, self.connector_words, self.delimiter)

    def _header(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in _SAVED} | {"connectors": sorted(self.connector_words)}


class _JoinedCorpus:
    """Joins each sentence as it is read, and can be read as often as its source can."""

    def __init__(self, model: _Joining, sentences: Any) -> None:
        self._model, self._sentences = model, sentences

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._model._trie.join, self._sentences)

    def __len__(self) -> int:
        return len(self._sentences)

    def __getitem__(self, index: Any) -> Any:
        return self._model[self._sentences[index]]


class Phrases(_Joining):
    """Finds pairs of words that belong together. `model[sentence]` joins them.

    Args:
        sentences: Lists of tokens. They are read once, so a generator will do.
        min_count: How often a pair must occur.
        threshold: The score that a pair must exceed. With "npmi", between -1 and 1.
        max_vocab_size: Beyond this many words and pairs, the rarest pairs are dropped.
        delimiter: What joins the words of a phrase.
        progress_per: Accepted for gensim's sake, where it paces the log.
        scoring: "default" (Mikolov et al., 2013), "npmi", or a function of the keywords
            `worda_count`, `wordb_count`, `bigram_count`, `len_vocab`, `min_count` and
            `corpus_word_count`.
        connector_words: Words that may stand within a phrase, as in `bank_of_england`, and at
            neither of its ends.
    """

    def __init__(
        self, sentences: Iterable[Sentence] | None = None, min_count: int = 5,
        threshold: float = 10.0, max_vocab_size: int = 40_000_000, delimiter: str = "_",
        progress_per: int = 10_000, scoring: Scoring = "default",
        connector_words: Collection[str] = frozenset(),
    ) -> None:  # fmt: skip
        _check(min_count, threshold, delimiter, scoring)
        self.min_count, self.threshold, self.max_vocab_size = min_count, threshold, max_vocab_size
        self.delimiter, self.scoring = delimiter, scoring
        self.connector_words, self.corpus_word_count = frozenset(connector_words), 0
        self._counted = Collocations()
        if sentences is not None:
            self.add_vocab(sentences)

    def __repr__(self) -> str:
        return f"Phrases<{len(self._counted)} vocab, threshold={self.threshold}>"

    def add_vocab(self, sentences: Iterable[Sentence]) -> None:
        """Adds the counts of more text.

        Args:
            sentences: Lists of tokens.
        """
        with collector_paused():
            text = ScannedText.of(sentences)
            if strange := [word for word in text.words if not isinstance(word, str)]:
                raise UserError(f"Phrases joins strings, not {strange[0]!r}. Map it through `str`.")
            self._counted.add(text, self.connector_words, self.max_vocab_size)
        self.corpus_word_count += text.token_count
        vars(self).pop("vocab", None)

    @cached_property
    def vocab(self) -> dict[str, int]:
        """The count of each word and pair. Making it takes longer than the counting did."""
        counted = self._counted
        words = zip(counted.terms(), counted.counts.tolist(), strict=True)
        vocab = {str(word): count for word, count in words if count}
        for pair, count in zip(
            self._spelt(slice(None)), counted.pairs.counts.tolist(), strict=True
        ):
            vocab[pair] = vocab.get(pair, 0) + count
        return vocab

    def export_phrases(self) -> dict[str, float]:
        """Every phrase, with its score."""
        counted, (firsts, seconds, both) = self._counted, self._counted.pairs
        rows = np.flatnonzero(both >= (1 if callable(self.scoring) else self.min_count))
        a, b, both = (
            counted.counts[firsts[rows]],
            counted.last_word_counts()[seconds[rows]],
            both[rows],
        )
        if callable(self.scoring):
            shared = len(counted), self.min_count, self.corpus_word_count
            each = zip(a.tolist(), b.tolist(), both.tolist(), strict=True)
            keywords = (dict(zip(_SCORED_BY, (*own, *shared), strict=True)) for own in each)
            scores = np.array([self.scoring(**given) for given in keywords])
        elif self.scoring == "npmi":
            scores = npmi(a, b, both, self.corpus_word_count)
        else:
            scores = (both - self.min_count) / (a * b.astype(float)) * len(counted)
        passes = scores > self.threshold
        return dict(zip(self._spelt(rows[passes]), scores[passes].tolist(), strict=True))

    def freeze(self) -> "FrozenPhrases":
        """The phrases alone, without the counts."""
        return FrozenPhrases(self)

    def save(self, path: Path) -> None:
        """Writes one file, with no pickle in it.

        Args:
            path: A path or any fsspec URL.
        """
        if callable(self.scoring):
            raise UserError("A scoring function cannot be saved. Save `model.freeze()` instead.")
        own = {n: getattr(self, n) for n in ("max_vocab_size", "scoring", "corpus_word_count")}
        arrays = {str(number): array for number, array in enumerate(self._counted.arrays())}
        write_archive(path, self._header() | own | {"terms": self._counted.terms()}, arrays)

    @staticmethod
    def load(path: Path) -> Any:
        """Opens what the `save` of either model wrote, as that kind of model.

        Args:
            path: A path or any fsspec URL.
        """
        header, arrays = read_archive(path)
        if "connectors" not in header:
            raise UserError(f"{path} holds no phrases. Open it with the class that saved it.")
        model = Phrases(connector_words=header["connectors"])
        vars(model).update({name: header[name] for name in _SAVED})
        if "phrasegrams" in header:
            frozen = model.freeze()
            frozen.phrasegrams = header["phrasegrams"]
            return frozen
        terms = (term if isinstance(term, str) else tuple(term) for term in header["terms"])
        model._counted = Collocations(terms, [arrays[name] for name in sorted(arrays)])
        model.max_vocab_size, model.scoring = header["max_vocab_size"], header["scoring"]
        model.corpus_word_count = header["corpus_word_count"]
        return model

    def _spelt(self, rows: np.ndarray | slice) -> Iterator[str]:
        terms = [self.delimiter.join(words_of(term)) for term in self._counted.terms()]
        firsts, seconds, _ = (column[rows].tolist() for column in self._counted.pairs)
        return (terms[a] + self.delimiter + terms[b] for a, b in zip(firsts, seconds, strict=True))


class FrozenPhrases(_Joining):
    """The phrases of a `Phrases`, without its counts. It joins the same ones.

    Args:
        phrases_model: The model to take them from.
    """

    def __init__(self, phrases_model: Phrases) -> None:
        vars(self).update({n: getattr(phrases_model, n) for n in (*_SAVED, "connector_words")})
        self.phrasegrams = phrases_model.export_phrases()

    def __repr__(self) -> str:
        return f"FrozenPhrases<{len(self._scores)} phrases, threshold={self.threshold}>"

    @property
    def phrasegrams(self) -> dict[str, float]:
        """Each phrase's score. Add an entry to force a phrase, or delete one to stop it."""
        self._forget()  # whoever asks for it may change it
        return self._scores

    @phrasegrams.setter
    def phrasegrams(self, scores: dict[str, float]) -> None:
        self._scores = scores

    def export_phrases(self) -> dict[str, float]:
        """Every phrase, with its score."""
        return {phrase: score for phrase, score in self._scores.items() if score > self.threshold}

    def save(self, path: Path) -> None:
        """Writes one file, with no pickle in it.

        Args:
            path: A path or any fsspec URL.
        """
        write_archive(path, self._header() | {"phrasegrams": self._scores}, {})

    load = staticmethod(Phrases.load)


Phraser = FrozenPhrases  # gensim's other name for it


def _check(min_count: int, threshold: float, delimiter: str, scoring: Scoring) -> None:
    takes = signature(scoring).parameters if callable(scoring) else _SCORED_BY
    mistakes = {
        "min_count must be at least 1.": min_count < 1,
        f"delimiter must be a str, not {delimiter!r}.": not isinstance(delimiter, str),
        "With the default scoring, threshold must be above 0.": scoring == "default"
        and threshold <= 0,
        "With npmi, threshold must be between -1 and 1.": scoring == "npmi" and abs(threshold) > 1,
        f"scoring must be 'default', 'npmi' or a function, not {scoring!r}.": (
            not callable(scoring) and scoring not in ("default", "npmi")
        ),
        f"A scoring function must take {', '.join(_SCORED_BY)}.": not {*_SCORED_BY} <= {*takes},
    }
    for message, made in mistakes.items():
        if made:
            raise UserError(message)
