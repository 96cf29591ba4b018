import pytest

from tests.faults.faulting import DETERMINISTIC
from tests.helpers import planted_sentences, w2v, write_sentences


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_sentences(tmp_path_factory.mktemp("faults") / "corpus.txt", planted_sentences())


@pytest.fixture(scope="session")
def undisturbed(corpus):
    """A deterministic run that nothing went wrong with."""
    w2v("run", corpus, "-o", corpus.parent / "run", *DETERMINISTIC)
    return corpus.parent / "run"
