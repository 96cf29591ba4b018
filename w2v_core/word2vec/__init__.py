"""gensim's `Word2Vec`, on sentences that a Python program hands over."""

from w2v_core.records.in_memory import LineSentence
from w2v_core.word2vec.model import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, CallbackAny2Vec, Word2Vec

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "CallbackAny2Vec",
    "LineSentence",
    "Word2Vec",
]
