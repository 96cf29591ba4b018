"""Tests a model's composed vectors, on words that it must not know the spelling of already."""

import logging

from w2v_core.evaluate.composition import score_composition, score_misspellings
from w2v_core.store.files import Store
from w2v_core.store.run_folder import is_run_folder
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.scoring.score import Score

log = logging.getLogger(__name__)


def score_unknown_words(vectors: KeyedVectors, url: str) -> dict[str, Score]:
    """`vectors` are those at `url`."""
    misspelt = {"misspelt": score_misspellings(vectors)}
    if vectors.subwords:
        if not is_run_folder(store := Store(url)):
            log.warning(
                "Holding words out needs their vectors without subwords: give the run folder."
            )
            return misspelt
        from pipelines.workflows.export import current_vectors  # loads Arrow

        vectors = current_vectors(store, {"subwords": False})
    return {"unseen": score_composition(vectors), **misspelt}
