"""Several real processes, under torchrun and under --nproc."""

import os
import shutil
import signal
import subprocess
import uuid

import numpy as np
import psutil
import pytest

from tests.helpers import W2V, call, planted_sentences, purity_of, w2v, write_sentences
from tests.train.running import (
    LONG,
    TORCHRUN,
    start_training,
    stop_at_checkpoint,
    torchrun,
    wait_for_checkpoint,
)
from w2v_core import KeyedVectors
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store


def train_under_torchrun(ranks, folder, *flags, wrapper=()):
    torchrun(ranks, *wrapper, W2V, "train", folder, *flags)


def predictions(folder):
    return [count for _, count in Trained.load(Store(folder)).history["epoch_losses"]]


def test_ranks_see_each_record_once_also_when_resumed_with_fewer(planted_folder, tmp_path):
    alone = shutil.copytree(planted_folder, tmp_path / "alone")
    call("train", alone, *LONG)
    stop_at_checkpoint(planted_folder, (*LONG, "--nproc", 3), signal.SIGINT)
    assert "resuming" in w2v("train", planted_folder, "--nproc", 2).stderr
    assert predictions(planted_folder) == predictions(alone)
    assert purity_of(planted_folder) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        ("--model", "cbow"),
        ("--hs",),
        ("--engine", "autograd", "--optimizer", "adam", "--epochs", 3),
    ],
    ids=["cbow", "hs", "ddp"],
)
def test_torchrun_recovers_planted_topics(planted_folder, tmp_path, flags):
    alone = shutil.copytree(planted_folder, tmp_path / "alone")
    call("train", alone, *flags)
    train_under_torchrun(2, planted_folder, *flags)
    assert predictions(planted_folder) == predictions(alone)
    assert purity_of(planted_folder) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["fused", "autograd"])
def test_an_empty_shard_and_fewer_batches_than_ranks(tmp_path, engine):
    write_sentences(tmp_path / "in/a.txt", planted_sentences(90))
    write_sentences(tmp_path / "in/b.txt", [[f"rare{i:030}"] for i in range(130_000)])
    call("prepare", tmp_path / "in", "-o", tmp_path / "run", "--pretokenized", "--engine", engine)
    call("emit", tmp_path / "run")
    alone = shutil.copytree(tmp_path / "run", tmp_path / "alone")
    call("train", alone)
    train_under_torchrun(3, tmp_path / "run")
    assert predictions(tmp_path / "run") == predictions(alone)


@pytest.mark.slow
def test_machines_may_have_different_numbers_of_cores(tmp_path):
    rare = [[f"w{i}", f"w{i * 7 % 900}"] for i in range(900)] * 5  # more rows than a thread owns
    corpus = write_sentences(tmp_path / "in.txt", planted_sentences() + rare)
    call("prepare", corpus, "-o", tmp_path / "run", "--pretokenized", "--records", "live")
    alone = shutil.copytree(tmp_path / "run", tmp_path / "alone")
    call("train", alone)
    train_under_torchrun(
        2, tmp_path / "run", wrapper=("sh", "-c", 'exec "$@" --workers $((RANK + 2))', "sh")
    )
    assert predictions(tmp_path / "run") == predictions(alone)
    assert KeyedVectors.load(tmp_path / "run").most_similar("t3w0")[0][0].startswith("t3")


@pytest.mark.slow
def test_ranks_with_threads_are_deterministic(planted_folder, tmp_path):
    twin = shutil.copytree(planted_folder, tmp_path / "twin")
    for folder in (planted_folder, twin):
        w2v("train", folder, "--nproc", 2, "--workers", 2, "--deterministic")
    assert np.array_equal(
        KeyedVectors.load(planted_folder).vectors, KeyedVectors.load(twin).vectors
    )


@pytest.mark.slow
def test_ddp_resumes_bit_for_bit_and_with_other_ranks(planted_folder, tmp_path):
    flags = ("--engine", "autograd", "--optimizer", "adam", "--epochs", 3, "--deterministic")
    flags += ("--workers", 1, "--nproc", 2)
    undisturbed = shutil.copytree(planted_folder, tmp_path / "undisturbed")
    w2v("train", undisturbed, *flags)
    stop_at_checkpoint(planted_folder, flags, signal.SIGTERM, number=2)
    alone = shutil.copytree(planted_folder, tmp_path / "alone")
    assert "resuming" in w2v("train", planted_folder, *flags).stderr
    assert np.array_equal(*(KeyedVectors.load(f).vectors for f in (planted_folder, undisturbed)))
    assert "resuming" in w2v("train", alone).stderr
    assert predictions(alone) == predictions(undisturbed)


def test_a_dead_rank_ends_the_run(planted_folder):
    process = start_training(planted_folder, ("--epochs", 10_000, "--nproc", 2))
    wait_for_checkpoint(planted_folder, process)
    ranks = psutil.Process(process.pid).children()
    ranks[1].kill()
    process.communicate(timeout=60)
    assert process.returncode
    assert not psutil.wait_procs(ranks, timeout=5)[1]


@pytest.fixture
def two_hosts():
    """Two network namespaces, joined by a cable whose ends are both named `cable`."""
    hosts = [f"w2v-{uuid.uuid4().hex[:8]}" for _ in range(2)]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", hosts[0]]).returncode:
        pytest.skip("needs root and iproute2")
    try:
        for command in [
            f"netns add {hosts[1]}",
            f"link add cable netns {hosts[0]} type veth peer name cable netns {hosts[1]}",
            *(f"-n {h} addr add 10.77.0.{n}/24 dev cable" for n, h in enumerate(hosts, 1)),
            *(f"-n {h} link set {device} up" for h in hosts for device in ("lo", "cable")),
        ]:
            subprocess.run(["ip", *command.split()], check=True)
        yield hosts
    finally:
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host])


@pytest.mark.slow
def test_two_machines_notice_a_cut_cable_and_then_resume(planted_folder, two_hosts):
    def start(port):
        return [
            start_training(
                planted_folder,
                LONG,
                ("ip", "netns", "exec", host, *TORCHRUN, "--nnodes", 2, "--node-rank", rank,
                 "--master-addr", "10.77.0.1", "--master-port", port),
                env=os.environ | {"GLOO_SOCKET_IFNAME": "cable"},
            )
            for rank, host in enumerate(two_hosts)
        ]  # fmt: skip

    def cable(state):
        subprocess.run(["ip", "-n", two_hosts[1], "link", "set", "cable", state], check=True)

    nodes = start(29500)
    try:
        wait_for_checkpoint(planted_folder, nodes[0])
        ranks = [rank for node in nodes for rank in psutil.Process(node.pid).children()]
        cable("down")
        assert not psutil.wait_procs(ranks, timeout=60)[1]
        cable("up")
        assert all(node.communicate(timeout=60) and node.returncode for node in nodes)
        nodes = start(29501)
        logs = [node.communicate(timeout=200)[1] for node in nodes]
    finally:
        for node in nodes:
            node.kill()
    assert [node.returncode for node in nodes] == [0, 0], logs
    assert "resuming" in logs[0]
    assert purity_of(planted_folder) > 0.95
