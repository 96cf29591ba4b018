"""The measurements that a diagnosis rests on. They sample, so take a fraction of a second."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import DamagedError
from w2v_core.records.defaults import fit_defaults
from w2v_core.records.sampling import keep_probabilities, kept_share, noise_probabilities
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.arrays import read_first_rows
from w2v_core.store.files import Store, StoredFile
from w2v_core.store.manifest import Manifest
from w2v_core.text.function_words import FUNCTION_WORDS
from w2v_core.vectors.geometry import unit
from w2v_core.vectors.search import top_k

SEARCHED = 10_000  # most frequent words; rarer ones are noisy in any model
PROBES, NEIGHBOURS = 100, 5
SHOWN_PROBES = 5
SELDOM = 20  # occurrences


@dataclass(frozen=True)
class Evidence:
    settings: Settings
    defaults: Settings  # with what would have been fitted to this corpus
    words: int
    tokens: int
    sentence_length: float | None  # mean, in tokens
    kept_share: float  # of tokens, by subsampling
    epoch_losses: list[float]
    final_loss: float
    chance_loss: float
    mean_cosine: float  # between the input vectors of frequent words
    function_word_share: float  # of the neighbours of the most frequent other words
    rare_share: float  # of frequent words' neighbours, that are seen too seldom to be trusted
    neighbours: dict[str, list[str]]  # of a few words, the same in every run on one corpus

    @classmethod
    def of(
        cls,
        output: Store,
        trained: Manifest,
        vectors: np.ndarray,
        settings: Settings,
        sentence_length: float | None,
    ) -> Self:
        files, history = trained.parts[0].files, trained.about["history"]
        vocabulary = Vocabulary.from_bytes(output.read(files["vocabulary.parquet"]))
        counts = vocabulary.counts
        counts = counts[counts > 0]  # a warm start appends words that the corpus lacks
        words = vocabulary.table["token"][: min(len(counts), SEARCHED)].to_pylist()
        inputs = _first_rows(output, files["inputs.npy"], len(words))
        is_function = np.array([word.lower() in FUNCTION_WORDS for word in words])
        probes = np.flatnonzero(~is_function)[:PROBES]
        nearest = _nearest(vectors[: len(words)], probes)
        shown = range(0, len(probes), len(probes) // SHOWN_PROBES or 1)[:SHOWN_PROBES]
        curve = [loss for _, _, loss in history["curve"]]
        return cls(
            settings=settings,
            defaults=fit_defaults(replace(settings, given=frozenset()), counts),
            words=len(counts),
            tokens=int(counts.sum()),
            sentence_length=sentence_length,
            kept_share=kept_share(counts, settings.sample),
            epoch_losses=[total / n for total, n in history["epoch_losses"] if n],
            final_loss=float(np.mean(curve[len(curve) * 4 // 5 :])),
            chance_loss=chance_loss(counts, settings),
            mean_cosine=_mean_cosine(inputs),
            function_word_share=float(is_function[nearest].sum() / max(nearest.size, 1)),
            rare_share=_rare_share(vectors[: len(counts)], counts),
            neighbours={words[probes[i]]: [words[row] for row in nearest[i]] for i in shown},
        )


def chance_loss(counts: np.ndarray, settings: Settings) -> float:
    """The loss of a model that knows how frequent each word is, and nothing of its contexts."""
    targets = counts * keep_probabilities(counts, settings.sample)
    targets, loss = targets / targets.sum(), 0.0
    if settings.negative:
        noise = settings.negative * noise_probabilities(counts, settings.ns_exponent)
        is_target = targets / (targets + noise)  # the best guess, given only the word
        loss -= (targets * np.log(is_target) + noise * np.log(noise / (targets + noise))).sum()
    if settings.hs:
        loss -= (targets * np.log(counts / counts.sum())).sum()
    return float(loss)


def _first_rows(store: Store, table: StoredFile, count: int) -> np.ndarray:
    """Not checksummed: reading whole tables would take five times as long as all the rest."""
    try:
        with store.fs.open(store.path(table.name), "rb") as file:
            return read_first_rows(file, count, table.name)
    except (FileNotFoundError, ValueError) as error:
        raise DamagedError(f"{store.url}/{table.name} is missing or damaged.") from error


def _nearest(vectors: np.ndarray, probes: np.ndarray) -> np.ndarray:
    k = min(NEIGHBOURS, len(vectors) - 1)
    return top_k(vectors[probes], vectors, k, excluded=probes[:, None])[0]


def _rare_share(vectors: np.ndarray, counts: np.ndarray) -> float:
    """Counts the rarer half of the vocabulary, which chance alone would give half of the places."""
    probes = np.unique(np.linspace(0, min(len(counts) // 20, 2000), PROBES, dtype=np.intp))
    is_rare = (np.arange(len(counts)) > len(counts) // 2) & (counts < SELDOM)
    nearest = _nearest(vectors, probes[counts[probes] >= SELDOM])
    return float(is_rare[nearest].sum() / max(nearest.size, 1))


def _mean_cosine(vectors: np.ndarray) -> float:
    """Over all pairs, in linear time: the square of a sum holds every product."""
    total, n = unit(vectors).sum(axis=0, dtype=np.float64), len(vectors)
    return float((total @ total - n) / (n * (n - 1)))
