import shutil
import uuid

import fsspec
import pytest

from tests.helpers import planted_sentences, w2v, write_sentences


@pytest.fixture(scope="session")
def s3_server():
    """An S3 server on loopback, which this process and its children use for s3:// URLs."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield endpoint
    server.stop()


@pytest.fixture
def bucket(s3_server):
    """The URL of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex}"
    fsspec.filesystem("s3").mkdir(name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def prepared_once(tmp_path_factory):
    root = tmp_path_factory.mktemp("planted")
    corpus = write_sentences(root / "corpus.txt", planted_sentences())
    w2v("prepare", corpus, "-o", root / "run", "--pretokenized", "--records", "live")
    return root / "run"


@pytest.fixture
def planted_folder(prepared_once, tmp_path):
    """A run folder of its own, prepared from sentences with planted topics."""
    return shutil.copytree(prepared_once, tmp_path / "run")
