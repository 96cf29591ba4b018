from tests.helpers import planted_sentences, write_sentences
from tests.runners.runner_helpers import beyond_loopback, listening_until_exit, running_w2v


def test_a_local_run_opens_no_port_beyond_loopback(tmp_path):
    corpus = write_sentences(tmp_path / "corpus.txt", planted_sentences(300))
    with running_w2v("run", corpus, "-o", tmp_path / "run", "--epochs", 1) as driver:
        assert not beyond_loopback(listening_until_exit(driver))
