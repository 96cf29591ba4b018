"""`Word2Vec`, with gensim's names and arguments, on the sampler and engines of the command line."""

import logging
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.defaults import describe_fitted, fit_defaults
from w2v_core.records.in_memory import LineSentence, ScannedText
from w2v_core.records.sampling import keep_probabilities
from w2v_core.records.vocabulary import require_trainable
from w2v_core.run.trained import OUTPUT_WEIGHT, word_vectors
from w2v_core.run.wording import with_keywords
from w2v_core.store import keys
from w2v_core.store.archive import read_archive, write_archive
from w2v_core.system.memory import collector_paused
from w2v_core.train.initial import randomise
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.table import listed
from w2v_core.word2vec.arguments import naming_arguments, refuse_unsupported, settings_of

log = logging.getLogger(__name__)

Text = Iterable[Iterable[Hashable]]
Path = str | os.PathLike[str]
TrimRule = Callable[[Any, int, int], int]
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
_UNSAVED = ("wv", "_used_up")  # attributes that are not saved as JSON


class CallbackAny2Vec:
    """Hooks that training calls. Subclass this, or gensim's class of the same name."""

    def on_train_begin(self, model: "Word2Vec") -> None:
        """Called before the first epoch.

        Args:
            model: The model being trained.
        """

    def on_epoch_begin(self, model: "Word2Vec") -> None:
        """Called before each epoch.

        Args:
            model: The model being trained.
        """

    def on_epoch_end(self, model: "Word2Vec") -> None:
        """Called after each epoch, when `model.wv` is up to date.

        Args:
            model: The model being trained.
        """

    def on_train_end(self, model: "Word2Vec") -> None:
        """Called after the last epoch.

        Args:
            model: The model being trained.
        """


class Word2Vec:
    """Trains word vectors in this process. docs/gensim.md lists every difference from gensim.

    Given a corpus, it builds the vocabulary and trains at once. `alpha`, `window`, `sample`,
    `negative` and `ns_exponent` are fitted to the corpus if they are left at None.

    Args:
        sentences: Lists of tokens. They are read once, so a generator will do.
        corpus_file: A text file with a sentence a line and spaces between tokens, in place of
            `sentences`.
        vector_size: The number of dimensions.
        alpha: The first learning rate.
        window: How many tokens on each side are a token's context; 0 for the whole sentence.
        min_count: Drop words that occur fewer times.
        max_vocab_size: Must be None, since counts are exact. Use `max_final_vocab`.
        sample: Subsample words whose share of the corpus is above about this; 0 for none. From 1 up
            it is a count.
        seed: The seed of every random draw.
        workers: The number of threads; 0 for one a core, or fewer on a small corpus.
        min_alpha: The last learning rate.
        sg: 1 for Skip-gram, 0 for CBOW.
        hs: 1 to use hierarchical softmax. As in gensim, `negative` is then 5 unless given.
        negative: Negative samples for each target; 0 for none.
        ns_exponent: Negatives are drawn in proportion to their counts to this power.
        epochs: Passes over the corpus.
        trim_rule: A function of (word, count, min_count) that returns RULE_KEEP, RULE_DISCARD or
            RULE_DEFAULT.
        compute_loss: Accepted for gensim's sake. The loss is always computed.
        callbacks: Objects with the methods of `CallbackAny2Vec`.
        comment: Any JSON value, which is saved with the model.
        max_final_vocab: Keep only this many of the most frequent words.
        shrink_windows: Draw each token's window from 1 to `window`, so near words count more.
        vectors: What `wv` holds: "blend", which mixes in the output vectors, or gensim's "input".
            The default is "blend", or "input" with `hs`.
        device: "cpu", "cuda" or "auto".
        engine: "fused" for the compiled kernels, or "autograd" for plain PyTorch.
        deterministic: Give the same vectors, bit for bit, on every run.
        **others: gensim's other arguments, each accepted only with gensim's default.

    Attributes:
        wv: The trained `KeyedVectors`.
    """

    @naming_arguments
    def __init__(
        self, sentences: Text | None = None, corpus_file: Path | None = None,
        vector_size: int = 100, alpha: float | None = None, window: int | None = None,
        min_count: int = 5,
        max_vocab_size: None = None, sample: float | None = None, seed: int = 1, workers: int = 0,
        min_alpha: float = 1e-4, sg: int = 0, hs: int = 0, negative: int | None = None,
        ns_exponent: float | None = None, *, epochs: int = 5,
        trim_rule: TrimRule | None = None,
        compute_loss: bool = False, callbacks: Sequence[Any] = (), comment: Any = None,
        max_final_vocab: int | None = None, shrink_windows: bool = True,
        vectors: str | None = None, device: str = "auto", engine: str = "fused",
        deterministic: bool = False, **others: Any,
    ) -> None:  # fmt: skip
        refuse_unsupported(max_vocab_size=max_vocab_size, **others)
        negative = 5 if hs and negative is None else negative  # as in gensim
        self.vector_size, self.window, self.shrink_windows = vector_size, window, shrink_windows
        self.min_count, self.max_final_vocab, self.sample = min_count, max_final_vocab, sample
        self.sg, self.hs, self.negative, self.ns_exponent = sg, hs, negative, ns_exponent
        self.alpha, self.min_alpha, self.epochs, self.seed = alpha, min_alpha, epochs, seed
        self.workers, self.device, self.engine = workers, device, engine
        self.deterministic, self.compute_loss, self.comment = deterministic, compute_loss, comment
        self.table = vectors or ("input" if hs else "blend")
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.running_training_loss = self.total_train_time = 0.0
        settings_of(vars(self), 1)  # a mistake should show before the corpus is read

        self.wv = KeyedVectors(vector_size)
        self.syn1neg = self.syn1 = np.zeros((0, vector_size), np.float32)
        self.centre = np.zeros(vector_size, np.float32)  # the mean that blending subtracts
        self._used_up: tuple[Text, ScannedText] | None = None
        if sentences is not None or corpus_file is not None:
            text = self._scan(sentences, corpus_file)
            self._add_words(text, update=False, trim_rule=trim_rule)
            self._train(text, self._settings(), callbacks)
        elif callbacks or trim_rule:
            raise UserError(
                "Without a corpus, give callbacks to train and trim_rule to build_vocab."
            )

    def __repr__(self) -> str:
        sizes = f"vocab={len(self.wv)}, vector_size={self.vector_size}"
        return f"{type(self).__name__}<{sizes}, alpha={self.alpha}>"

    @property
    def layer1_size(self) -> int:
        """gensim's other name for `vector_size`."""
        return self.vector_size

    @naming_arguments
    def build_vocab(
        self, corpus_iterable: Text | None = None, corpus_file: Path | None = None,
        update: bool = False, progress_per: int | None = None, *, trim_rule: TrimRule | None = None,
        min_count: int | None = None, **others: Any,
    ) -> None:  # fmt: skip
        """Counts a corpus, and gives each word that is kept an untrained vector.

        Args:
            corpus_iterable: Lists of tokens.
            corpus_file: A text file with a sentence a line and spaces between tokens, in place of
                `corpus_iterable`.
            update: Add to the vocabulary. Known words keep their vectors, and their counts grow.
            progress_per: Accepted for gensim's sake, where it paces the log.
            trim_rule: A function of (word, count, min_count) that returns RULE_KEEP, RULE_DISCARD
                or RULE_DEFAULT.
            min_count: Replaces the model's `min_count`.
            **others: gensim's other arguments, each accepted only with gensim's default.
        """
        refuse_unsupported(**others)
        self.min_count = self.min_count if min_count is None else min_count
        text = self._scan(corpus_iterable, corpus_file)
        self._add_words(text, update, trim_rule)
        if isinstance(corpus_iterable, Iterator):  # `train` gets it next, exhausted
            self._used_up = corpus_iterable, text

    @naming_arguments
    def build_vocab_from_freq(
        self, word_freq: Mapping[Any, int], *, corpus_count: int | None = None,
        trim_rule: TrimRule | None = None, update: bool = False,
    ) -> None:  # fmt: skip
        """As `build_vocab`, from counts that are already known.

        Args:
            word_freq: How often each word occurs.
            corpus_count: The number of sentences, to keep as the attribute of that name.
            trim_rule: A function of (word, count, min_count) that returns RULE_KEEP, RULE_DISCARD
                or RULE_DEFAULT.
            update: Add to the vocabulary. Known words keep their vectors, and their counts grow.
        """
        if update and not len(self.wv):
            raise UserError("There is no vocabulary to update. Call build_vocab without update.")
        known = self.wv.key_to_index if update else {}
        kept = (w for w, n in word_freq.items() if w not in known and self._keeps(w, n, trim_rule))
        new = list(map(keys.plain, sorted(kept, key=word_freq.__getitem__, reverse=True)))
        if self.max_final_vocab:
            del new[max(self.max_final_vocab - len(known), 0) :]
        require_trainable(len(known) + len(new), len(word_freq), settings_of(vars(self), 1))
        if not update:
            self.wv, self.syn1neg = KeyedVectors(self.vector_size), self.syn1neg[:0]
            self.centre = np.zeros_like(self.centre)
        counts = np.append(self._counts(), np.zeros(len(new), np.int64))
        fresh = np.empty((len(new), self.vector_size), np.float32)
        randomise(fresh, self.seed + len(self.wv))
        self.wv.add_vectors(new, fresh)
        self.wv.expandos["count"] = counts + [word_freq.get(w, 0) for w in self.wv.index_to_key]
        if self.negative != 0:
            self.syn1neg = np.vstack([self.syn1neg, np.zeros_like(fresh)])
        nodes = len(self.wv) - 1 if self.hs else 0  # new counts make a new Huffman tree
        self.syn1 = np.zeros((nodes, self.vector_size), np.float32)
        self.corpus_count = corpus_count or 0
        self.corpus_total_words = sum(word_freq.values())
        fitted = self._settings()
        for name in ("window", "negative", "ns_exponent", "sample", "alpha"):
            if getattr(self, name) is None:
                setattr(self, name, getattr(fitted, name))
        log.info("%d words; %s", len(self.wv), with_keywords(describe_fitted(fitted)))

    @naming_arguments
    def train(
        self, corpus_iterable: Text | None = None, corpus_file: Path | None = None,
        total_examples: int | None = None, total_words: int | None = None,
        epochs: int | None = None, start_alpha: float | None = None, end_alpha: float | None = None,
        *, compute_loss: bool = False, callbacks: Sequence[Any] = (),
        report_delay: float | None = None, **others: Any,
    ) -> tuple[int, int]:  # fmt: skip
        """Trains the words of the vocabulary on a corpus. Other words in it are skipped.

        Args:
            corpus_iterable: Lists of tokens.
            corpus_file: A text file with a sentence a line and spaces between tokens, in place of
                `corpus_iterable`.
            total_examples: Accepted for gensim's sake. The sentences are counted here.
            total_words: Accepted for gensim's sake. The tokens are counted here.
            epochs: Replaces the model's `epochs`.
            start_alpha: Replaces the model's `alpha`.
            end_alpha: Replaces the model's `min_alpha`.
            compute_loss: Accepted for gensim's sake. The loss is always computed.
            callbacks: Objects with the methods of `CallbackAny2Vec`.
            report_delay: Accepted for gensim's sake. The log has a line an epoch.
            **others: gensim's other arguments, each accepted only with gensim's default.

        Returns:
            The number of tokens expected to remain after subsampling, and the number read, both
            over all epochs.
        """
        refuse_unsupported(**others)
        if not len(self.wv):
            raise RuntimeError("There is no vocabulary yet. Call build_vocab first.")
        self.epochs = self.epochs if epochs is None else epochs
        self.alpha = self.alpha if start_alpha is None else start_alpha
        self.min_alpha = self.min_alpha if end_alpha is None else end_alpha
        self.compute_loss = compute_loss
        return self._train(self._scan(corpus_iterable, corpus_file), self._settings(), callbacks)

    def get_latest_training_loss(self) -> float:
        """The loss summed, in float64, since the last `train` began."""
        return self.running_training_loss

    def predict_output_word(
        self, context_words_list: Iterable[Any], topn: int = 10
    ) -> list[tuple[Any, float]] | None:
        """The likeliest centre words of a context.

        Args:
            context_words_list: The words around it. Unknown ones are skipped.
            topn: How many words to return.

        Returns:
            (word, probability) pairs, or None if no word of the context is known.
        """
        if not self.negative:
            raise RuntimeError("predict_output_word needs negative sampling: set negative above 0.")
        rows = self.wv.known_rows(listed(context_words_list))
        if not len(rows):
            return None
        scores = self.syn1neg @ self._inputs(rows).mean(axis=0)
        odds = np.exp(scores - scores.max())
        best = np.argsort(-odds)[:topn]
        return [(self.wv.index_to_key[row], float(odds[row] / odds.sum())) for row in best]

    def save(self, path: Path) -> None:
        """Writes one file, with no pickle in it, from which training can go on.

        Args:
            path: A path or any fsspec URL.
        """
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        arrays |= {
            "vectors": self.wv.vectors,
            "counts": self._counts(),
            "locks": self.wv.vectors_lockf,
        }
        scalars = {k: v for k, v in vars(self).items() if k not in (*arrays, *_UNSAVED)}
        words = list(map(keys.to_json, self.wv.index_to_key))
        write_archive(path, {"attributes": scalars, "keys": words}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Opens a model that `save` wrote.

        Args:
            path: A path or any fsspec URL.
        """
        header, arrays = read_archive(path)
        if "attributes" not in header:
            raise UserError(f"{path} holds phrases, not vectors. Open it with `Phrases.load`.")
        model = cls()
        if any(isinstance(v, np.ndarray) and k not in arrays for k, v in vars(model).items()):
            raise UserError(f"{path} is no {cls.__name__} model. Open it with `Word2Vec.load`.")
        model.wv = KeyedVectors.from_arrays(
            map(keys.from_json, header["keys"]), arrays.pop("vectors"), arrays.pop("counts")
        )
        model.wv.vectors_lockf = arrays.pop("locks")
        for name in {*header["attributes"], *arrays}:  # a program may have added some of its own
            if name in _UNSAVED or hasattr(cls, name):
                raise UserError(f"{path} sets {name}, which no model saves. Save the model again.")
        vars(model).update(header["attributes"], **arrays)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_used_up": None}

    def _scan(self, sentences: Text | None, corpus_file: Path | None) -> ScannedText:
        if (sentences is None) == (corpus_file is None):
            raise TypeError("Give either sentences or corpus_file.")
        if self._used_up and sentences is self._used_up[0]:
            return self._used_up[1]
        return ScannedText.of(LineSentence(corpus_file or "") if sentences is None else sentences)

    def _add_words(self, text: ScannedText, update: bool, trim_rule: TrimRule | None) -> None:
        self.build_vocab_from_freq(
            text.frequencies(), corpus_count=text.sentence_count, trim_rule=trim_rule, update=update
        )

    def _keeps(self, word: Any, count: int, trim_rule: TrimRule | None) -> bool:
        verdict = trim_rule(word, count, self.min_count) if trim_rule else RULE_DEFAULT
        return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= self.min_count)

    def _counts(self) -> np.ndarray:
        return np.zeros(0, np.int64) if self.wv.counts is None else self.wv.counts

    def _settings(self) -> Settings:
        return fit_defaults(settings_of(vars(self), int(self._counts().sum())), self._counts())

    def _inputs(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Derived from `wv` each time, so that a program's changes to `wv.vectors` take effect."""
        vectors: np.ndarray = self.wv.vectors[rows]
        if self.table == "input":
            return vectors
        return vectors + self.centre - OUTPUT_WEIGHT[self._model] * self.syn1neg[rows]

    @property
    def _model(self) -> str:
        return "skipgram" if self.sg else "cbow"

    def _train(
        self, text: ScannedText, settings: Settings, callbacks: Sequence[Any]
    ) -> tuple[int, int]:
        with collector_paused():
            from w2v_core.records.sampler import start_numba
            from w2v_core.train.in_memory import train_arrays  # loads Numba

            start_numba()
        rows = len(self.wv) if self.negative else 0, len(self.wv) - 1 if self.hs else 0
        if (len(self.syn1neg), len(self.syn1)) != rows:
            raise UserError(
                "Words, `negative` or `hs` were changed by hand. Call build_vocab again."
            )
        corpus = text.corpus(self.wv.key_to_index, self._counts())
        trainable = np.resize(self.wv.vectors_lockf, len(self.wv))
        if (trainable != 1).any():
            self.table = "input"  # a locked word must not move through its output vector

        def notify(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event, lambda _: None)(self)

        def after_epoch(state: Any, fetch: Callable[[], Mapping[str, np.ndarray]]) -> None:
            log.info("epoch %d: mean loss %.4f", state.epoch, state.mean_losses()[-1])
            self.running_training_loss = sum(total for total, _ in state.epoch_losses)
            if callbacks or state.epoch == settings.epochs:
                self._set_weights(fetch())
            if state.epoch == settings.epochs:
                self.total_train_time += state.seconds
            notify("on_epoch_end")

        self.running_training_loss = 0.0
        notify("on_train_begin")
        weights = {"inputs": self._inputs(), "outputs": np.vstack([self.syn1neg, self.syn1])}
        # A loop of one-epoch calls must not see the same draw each time.
        settings = replace(settings, seed=settings.seed + self.train_count)
        train_arrays(
            weights, trainable, corpus, settings, lambda: notify("on_epoch_begin"), after_epoch
        )
        self.train_count += 1
        notify("on_train_end")
        kept = keep_probabilities(corpus.counts, settings.sample) @ corpus.present
        return round(kept * settings.epochs), text.token_count * settings.epochs

    def _set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.syn1neg, self.syn1 = np.split(weights["outputs"].copy(), [len(self.syn1neg)])
        self.wv.vectors[:] = word_vectors(weights["inputs"], self.syn1neg, self.table, self._model)
        self.centre += weights["inputs"][0] - self._inputs(slice(1))[0]
        self.wv.norms = None
