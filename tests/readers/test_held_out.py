import numpy as np
import pytest

from tests.readers.reading import save
from w2v_core import KeyedVectors
from w2v_core.errors import UserError
from w2v_core.evaluate.next_item import score_next_item

ITEMS = KeyedVectors.from_arrays(["red mug", "tea", "7"], np.eye(3))


def test_between_tabs_an_item_may_hold_spaces(tmp_path):
    found = score_next_item(ITEMS, str(save(tmp_path / "s", "tea\tred mug\nvisit1\ttea 7\n")))
    assert (found["covered"], found["total"]) == (2, 2)


@pytest.mark.parametrize("text", ["user,item,ts\nu,tea,2024-01-01 10:00\n", "tea, 7\n"])
def test_a_table_is_not_scored_as_sequences(tmp_path, text):
    with pytest.raises(UserError, match="Separate items with spaces"):
        score_next_item(ITEMS, str(save(tmp_path / "s", text)))
