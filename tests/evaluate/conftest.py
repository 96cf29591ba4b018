import shutil

import pytest

from tests.evaluate.commands import prepared
from tests.helpers import planted_sentences


@pytest.fixture(scope="session")
def planted_original(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("planted"), planted_sentences())


@pytest.fixture
def planted(planted_original, tmp_path):
    """A prepared folder of planted topics, for this test alone."""
    return shutil.copytree(planted_original, tmp_path / "planted")


@pytest.fixture
def topic_pairs(tmp_path):
    """Word pairs, rated 1 within a topic and 0 across."""
    lines = (f"t{a}w0\tt{b}w1\t{int(a == b)}\n" for a in range(8) for b in (a, (a + 1) % 8))
    path = tmp_path / "topics.tsv"
    path.write_text("".join(lines))
    return path
