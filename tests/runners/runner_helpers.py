"""A small corpus of several work units, and ways to watch and compare the runs made of it."""

import ipaddress
import random
import subprocess
import time
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile

import psutil

from pipelines.readers.limits import UNIT_BYTES
from tests.helpers import W2V
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest

TERM = "云原生向量库"  # one word only by the user dictionary
WORDS = ["北京", "经济", "发展", "酒店", "服务", "学生", "研究", "市场", "model", "café", TERM]


def write_corpus(folder, units):
    """Returns the input and its flags. Blanks pad each file to a unit, at almost no cost."""
    rng, corpus = random.Random(0), folder / "corpus"
    corpus.mkdir()
    for unit in range(units):
        lines = ["，".join(rng.choices(WORDS, k=12)) + "。" for _ in range(200)]
        text = "\n".join(["每个文件都有这一段。", *lines, ""]).encode()
        (corpus / f"{unit}.txt").write_bytes(text.ljust(UNIT_BYTES))
    (folder / "terms.txt").write_text(f"{TERM}\n", encoding="utf-8")
    return [corpus, "--user-dict", folder / "terms.txt", "--epochs", 2]


def contents(folder, stages):
    """The bytes of every file that each stage has committed, in order, and its counters."""
    store = Store(folder)
    manifests = (Manifest.load(store, stage) for stage in stages)
    return {m.stage: ([store.read(file) for file in m.files()], m.counters) for m in manifests}


@contextmanager
def running_w2v(*arguments):
    """The command, in the background. On leaving, it must end well."""
    with TemporaryFile("w+") as log:
        process = psutil.Popen([W2V, *map(str, arguments)], stdout=log, stderr=subprocess.STDOUT)
        try:
            yield process
            status = process.wait()
        finally:
            kill_family(process)
            log.seek(0)
            print(log.read())
        assert status == 0


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def kill_family(process):
    for survivor in family(process):
        with suppress(psutil.NoSuchProcess):  # it has just ended
            survivor.kill()


def listening(processes):
    """The addresses at which any of `processes` takes TCP connections or UDP packets."""
    addresses = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            sockets = process.net_connections("inet")
            addresses |= {s.laddr for s in sockets if not s.raddr and s.status != psutil.CONN_CLOSE}
    return addresses


def listening_until_exit(driver, children=True):
    addresses = set()
    while driver.poll() is None:
        addresses |= listening(family(driver) if children else [driver])
        time.sleep(0.25)
    return addresses


def beyond_loopback(addresses):
    return {
        address
        for address in addresses
        if not ipaddress.ip_address(address.ip.removeprefix("::ffff:")).is_loopback
    }
