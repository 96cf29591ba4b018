"""`KeyedVectors`: gensim's interface to trained vectors."""

import os

from w2v_core.store.files import Store
from w2v_core.vectors.similarity import SimilarityTable


class KeyedVectors(SimilarityTable):
    @staticmethod
    def load(fname: str | os.PathLike[str]) -> "KeyedVectors":
        from w2v_core.vectors.model_folder import load_model, locate_model

        return load_model(locate_model(Store(fname)))
