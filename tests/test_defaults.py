import numpy as np
import pytest

from w2v_core.config import Settings
from w2v_core.records.defaults import fit_defaults

ZIPF = 150_000 // np.arange(1, 20_001)  # 1.6M tokens


@pytest.mark.parametrize(
    ("scale", "chosen", "alpha"),
    [
        (10, {}, 0.06),
        (1, {}, 0.062),
        (10, {"window": 10, "negative": 15}, 0.049),  # which diverges at 0.09
        (10, {"window": 0, "negative": 15}, 0.044),
        (1, {"alpha": 0.2}, 0.2),
    ],
)
def test_the_learning_rate_falls_as_a_step_adds_up_more_scores(scale, chosen, alpha):
    assert fit_defaults(Settings.of(chosen), ZIPF * scale).alpha == alpha
