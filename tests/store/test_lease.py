"""The lock on an object store, also over a link that is slow or stalls."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.store.link import Link
from w2v_core.errors import UserError
from w2v_core.store import lease
from w2v_core.store.files import Store
from w2v_core.store.lock import locked

# Holds the lock, and writes as many bytes as each line of stdin says, through its one connection.
HOLDER = """
import sys, fsspec.config
from w2v_core.store import files, lease, lock
fsspec.config.conf["s3"] = {"config_kwargs": {"max_pool_connections": 1}}
lease.RENEW_SECONDS, lease.LEASE_SECONDS = float(sys.argv[2]), 1
store = files.Store(sys.argv[1])
with lock.locked(store):
    store.write("first", b"")
    print(flush=True)
    for size in sys.stdin:
        store.write("model", bytes(int(size)))
"""


@pytest.fixture
def short_leases(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 1.0)


@pytest.fixture
def link(s3_server):
    with Link(s3_server) as link:
        yield link


@pytest.fixture
def hold(bucket, link, short_leases):
    """Starts a process that holds the bucket's lock from the far end of the link."""
    holders = []

    def start(renew_seconds=0.1):
        holder = subprocess.Popen(
            [sys.executable, "-c", HOLDER, bucket, str(renew_seconds)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            env=os.environ | {"AWS_ENDPOINT_URL": link.url},
        )  # fmt: skip
        holders.append(holder)
        assert holder.stdout.readline(), holder.stderr.read()
        return holder

    yield start
    for holder in holders:
        holder.kill()
        holder.communicate()


def test_one_of_many_contenders_gets_a_folder_on_s3(bucket, short_leases):
    outcomes, everyone_tried = [], threading.Barrier(4)

    def contend():
        try:
            with locked(Store(bucket)):
                outcomes.append("held")
                everyone_tried.wait()
        except UserError:
            outcomes.append("refused")
            everyone_tried.wait()

    with locked(Store(bucket)):
        pass  # released, so the next holder need not wait
    threads = [threading.Thread(target=contend) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(outcomes) == ["held", "refused", "refused", "refused"]


def test_the_lease_of_a_killed_command_runs_out(bucket, short_leases):
    store = Store(bucket)
    store.write(".leases/7", b"12")
    with locked(store):
        assert list(store.sizes(".leases")) == [".leases/8"]


def test_the_lease_is_renewed_through_an_upload_that_fills_the_link(
    bucket, link, hold, monkeypatch
):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 20)
    holder, link.rate = hold(), 4_000_000
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(holder.communicate, "10000000\n")
        time.sleep(0.5)
        with pytest.raises(UserError, match="Another w2v command"), locked(Store(bucket)):
            pass
        assert "model" not in Store(bucket).sizes()  # so the renewal came during the upload
    assert holder.returncode == 0, upload.result()
    assert Store(bucket).sizes()["model"] == 10_000_000


@pytest.mark.slow
def test_a_holder_outlives_an_outage_that_nobody_took_advantage_of(bucket, link, hold):
    holder = hold()
    with link.stalled():
        time.sleep(2)
    holder.communicate("5\n")
    assert holder.returncode == 0 and Store(bucket).sizes()["model"] == 5


def test_a_holder_that_was_taken_over_writes_no_more(bucket, hold):
    holder = hold(renew_seconds=60)  # as if it were cut off
    with locked(Store(bucket)):
        assert "has taken" in holder.communicate("5\n")[1]
    assert "model" not in Store(bucket).sizes()


@pytest.mark.slow
def test_a_holders_child_writes_no_more_after_a_takeover(bucket, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 60)
    script = "import sys, w2v_core.store.files as f; f.Store(sys.argv[1]).write('model', b'')"
    with locked(Store(bucket)):
        Store(bucket).fs.pipe_file(f"{bucket}/.leases/2", b"0")
        child = subprocess.run([sys.executable, "-c", script, bucket], capture_output=True)
    assert b"has taken" in child.stderr and "model" not in Store(bucket).sizes()
