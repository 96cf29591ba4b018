"""gensim's `Word2Vec`, `FastText` and `Phrases`, on sentences that a Python program hands over."""

from w2v_core.records.in_memory import LineSentence
from w2v_core.word2vec.fasttext import FastText
from w2v_core.word2vec.model import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, CallbackAny2Vec, Word2Vec
from w2v_core.word2vec.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "CallbackAny2Vec",
    "FastText",
    "FrozenPhrases",
    "LineSentence",
    "Phraser",
    "Phrases",
    "Word2Vec",
]
