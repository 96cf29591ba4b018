"""Disks that fill or turn read-only, stores that fail, and files that rot or vanish."""

import http.client
import os
import random
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import pytest

from pipelines.stages.table import MANIFESTS
from tests.faults.faulting import DETERMINISTIC, attempt, same_vectors
from tests.helpers import flip_a_byte, planted_sentences, w2v, write_sentences
from w2v_core import KeyedVectors
from w2v_core.store.files import Store
from w2v_core.store.manifest import discard_damaged

pytestmark = pytest.mark.faults
WRITTEN = (  # the folders of a run, in the order in which it writes them
    *("clean", "signatures", "dedup", "rules", "segment", "count", "vocab", "ids", "records"),
    *("checkpoints", "train", "model", "experiments"),
)


def mount(folder, options):
    folder.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]).returncode:
        pytest.skip("mounting needs root")


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, and a function that changes its mount options."""
    disk = tmp_path / "disk"
    mount(disk, "size=16k")
    yield (
        disk,
        lambda option: subprocess.run(["mount", "-o", f"remount,{option}", disk], check=True),
    )
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_that_fills_at_each_point_loses_nothing(corpus, undisturbed, small_disk):
    disk, remount = small_disk
    command, kilobytes, places = ("run", corpus, "-o", disk / "run", "--records", "live"), 16, set()
    while message := attempt(*command, *DETERMINISTIC):
        assert "No space left" in message and "Free some space" in message
        assert discard_damaged(Store(disk / "run"), MANIFESTS) == []
        places.update(re.findall(r"/run/(?:manifests/)?\.?([a-z]+)", message.splitlines()[-1]))
        kilobytes += 32
        remount(f"size={kilobytes}k")
    assert {"clean", "signatures", "checkpoints", "train"} <= places
    assert same_vectors(disk / "run", undisturbed)


@pytest.mark.parametrize(("options", "cause"), [("nr_inodes=1", "No space"), ("ro", "Read-only")])
def test_each_stage_names_a_folder_that_it_cannot_write(
    corpus, undisturbed, tmp_path, options, cause
):
    command = ("run", corpus, "-o", tmp_path, "--records", "stored", *DETERMINISTIC)
    for stage in WRITTEN:
        mount(tmp_path / stage, options)
        try:
            last_line = attempt(*command).splitlines()[-1]
        finally:
            subprocess.run(["umount", "--lazy", tmp_path / stage], check=True)
        assert cause in last_line and f"{tmp_path}/{stage}/" in last_line
        assert discard_damaged(Store(tmp_path), MANIFESTS) == []
    w2v(*command)
    assert same_vectors(tmp_path, undisturbed)


def kilobytes_of(folder):
    return sum(file.stat().st_blocks for file in folder.rglob("*")) // 2


def test_records_give_way_on_a_disk_that_holds_all_else(corpus, undisturbed, small_disk):
    disk, remount = small_disk
    command = ("run", corpus, "-o", disk / "run", *DETERMINISTIC)
    remount(f"size={kilobytes_of(undisturbed) - 16}k")  # the records alone would fit
    assert "--records live" in attempt(*command, "--records", "stored")
    assert "same records live" in w2v(*command).stderr
    assert same_vectors(disk / "run", undisturbed)


@pytest.mark.parametrize("flags", [(), ("--records", "live")])
@pytest.mark.parametrize("spare", [0, 16, 100], ids="{} kB free".format)
@pytest.mark.parametrize("command", [("train",), ("run", "-o")], ids=" ".join)
def test_records_give_way_when_the_disk_fills_later(undisturbed, small_disk, command, spare, flags):
    disk, remount = small_disk
    remount("size=50m")
    trained = shutil.ignore_patterns("train", "train.json", "model")
    folder = shutil.copytree(undisturbed, disk / "run", ignore=trained)
    remount(f"size={shutil.disk_usage(disk).used // 1024 + spare}k")
    assert "same records live" in w2v(*command, folder, *flags, *DETERMINISTIC).stderr
    assert same_vectors(folder, undisturbed) and not list(folder.glob("records/*"))


def test_a_save_that_fills_the_disk_leaves_the_model_that_was_there(undisturbed, small_disk):
    disk, remount = small_disk
    remount("size=1m")
    vectors = KeyedVectors.load(undisturbed)
    vectors.save(disk / "model")
    remount(f"size={shutil.disk_usage(disk).used * 3 // 2}")  # room for one model, and not for two
    vectors.vectors += 1
    with pytest.raises(OSError, match="No space"):
        vectors.save(disk / "model")
    assert same_vectors(disk / "model", undisturbed)


def test_a_read_only_folder_can_be_used_and_says_why_it_cannot_change(undisturbed, small_disk):
    disk, remount = small_disk
    remount("size=50m")
    folder = shutil.copytree(undisturbed, disk / "run")
    remount("ro")
    for command in (("run", "-o"), ("update", "-o"), ("emit",), ("train",), ("export",)):
        assert "Read-only" in attempt(*command, folder)
    assert w2v("similar", folder, "t0w0").stdout.startswith("t0w")


@pytest.fixture
def flaky_s3(s3_server):
    """A proxy in front of the test's S3 server.

    It fails the share `.failing` of the requests that match the pattern `.among`.
    """
    rng = random.Random(0)

    class Proxy(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # for Expect: 100-continue

        def forward(self):
            self.close_connection = True
            del self.headers["Expect"]
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if re.search(server.among, self.requestline) and rng.random() < server.failing:
                if rng.random() < 0.5:
                    self.send_error(503)
                return  # with no answer, the connection just drops
            upstream = http.client.HTTPConnection(s3_server.removeprefix("http://"))
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.failing, server.among = 0, ""
        server.env = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_s3_failures_are_retried_and_an_outage_is_named(corpus, undisturbed, bucket, flaky_s3):
    command = ("run", corpus, "-o", bucket, *DETERMINISTIC)
    flaky_s3.failing = 1
    assert "same command again" in attempt(*command, env=flaky_s3.env | {"AWS_MAX_ATTEMPTS": "1"})
    flaky_s3.failing = 0.08
    # The client retries most failures. The others end the command, which then goes on from there.
    for message in islice(iter(lambda: attempt(*command, env=flaky_s3.env), None), 10):
        assert "same command again" in message
        assert discard_damaged(Store(bucket), MANIFESTS) == []
    assert same_vectors(bucket, undisturbed)


def test_each_stage_goes_on_after_an_s3_outage(corpus, undisturbed, bucket, flaky_s3):
    command = ("run", corpus, "-o", bucket, *DETERMINISTIC)
    flaky_s3.failing = 1
    for stage in WRITTEN:
        flaky_s3.among = f"^PUT /[^/]+/{stage}/"
        message = attempt(*command, env=flaky_s3.env | {"AWS_MAX_ATTEMPTS": "1"})
        assert "same command again" in message, stage
        assert discard_damaged(Store(bucket), MANIFESTS) == []
    w2v(*command)
    assert same_vectors(bucket, undisturbed)


KINDS = [
    *["w2v.json", "clean/*", "signatures/*", "dedup/*", "rules/*", "segment/*", "count/*all*"],
    *["vocab/*", "ids/*", "records/*", "train/*inputs*", "train/*vocabulary*", "experiments/*"],
    *["model/vectors.npy", "model/vocabulary.json", "model/model.json"],
    *(
        f"manifests/{stage}.json"
        for stage in ("clean", "dedup", "ids", "records", "train", "units")
    ),
]


@pytest.mark.parametrize("harm", [flip_a_byte, os.remove])
@pytest.mark.parametrize("kind", KINDS)
def test_harm_to_any_file_is_repaired_or_named(corpus, undisturbed, tmp_path, kind, harm):
    folder = shutil.copytree(undisturbed, tmp_path / "run")
    victim = min(folder.glob(kind))
    harm(victim)
    # Without what was made from it, the victim has to be read.
    stage = kind.partition("/")[0]
    for later in (*MANIFESTS[MANIFESTS.index(stage) + 1 :], "model") if stage in MANIFESTS else ():
        shutil.rmtree(folder / later, ignore_errors=True)
    if message := attempt("run", corpus, "-o", folder, *DETERMINISTIC):
        assert victim.name in message and "Delete it" in message
        victim.unlink()
        w2v("run", corpus, "-o", folder, *DETERMINISTIC)
    assert same_vectors(folder, undisturbed)


@pytest.fixture(scope="module")
def two_releases(tmp_path_factory):
    """A folder with two releases, beside input that is due a third."""
    root = tmp_path_factory.mktemp("releases")
    for day in range(3):
        if day:
            w2v("update", root / "in", "-o", root / "run", "--settle", 0)
        write_sentences(root / f"in/{day}.txt", planted_sentences(300 if day else 3000, day))
    return root / "run"


@pytest.mark.parametrize("harm", [flip_a_byte, os.remove])
@pytest.mark.parametrize("kind", ["train/*outputs*", "manifests/train.json", "model/vectors.npy"])
def test_harm_to_a_release_is_named_and_a_rollback_gets_past_it(two_releases, tmp_path, kind, harm):
    folder = shutil.copytree(two_releases, tmp_path / "run")
    (victim,) = folder.glob(f"releases/000002/{kind}")
    harm(victim)
    last_line = attempt("update", "-o", folder).splitlines()[-1]
    assert victim.name in last_line and "w2v rollback" in last_line
    assert w2v("rollback", folder).stdout == "000001\n"
    assert "published release 000003" in w2v("update", "-o", folder).stderr
