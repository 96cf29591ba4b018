"""Text classification on frozen vectors: a linear model over each text's mean vector."""

from collections import Counter

import numpy as np
from threadpoolctl import threadpool_limits

from w2v_core.vectors.scoring.files import read_labelled
from w2v_core.vectors.scoring.score import Score, score, share
from w2v_core.vectors.sentences import mean_vectors, tokens_to_average
from w2v_core.vectors.table import VectorTable

FOLDS = 5


def score_classification(table: VectorTable, url: str) -> Score:
    """Macro-F1 by cross-validation. A text with no known word still counts, as a zero vector."""
    texts, classes = read_labelled(url)
    tokens = tokens_to_average(table, texts)
    known = [len(table.known_rows(text)) for text in tokens]
    f1 = _macro_f1(mean_vectors(table, tokens, "mean"), classes) if any(known) else None
    token_coverage = share(sum(known), sum(map(len, tokens))) or 0.0
    covered = sum(count > 0 for count in known)
    return score("macro-F1", f1, covered, len(texts), token_coverage=token_coverage)


def _macro_f1(features: np.ndarray, classes: list[str]) -> float:
    from sklearn.linear_model import LogisticRegression  # scikit-learn takes a second to import
    from sklearn.metrics import f1_score
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # Scaling keeps the penalty from favouring whichever model has the longer vectors.
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(min(FOLDS, *Counter(classes).values()), shuffle=True, random_state=0)
    with threadpool_limits(1):  # on products this small, threads spend longer waiting than working
        predicted = cross_val_predict(model, features, classes, cv=folds)
    return float(f1_score(classes, predicted, average="macro"))
