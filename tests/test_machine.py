"""Containers and locked-down machines: their limits count, and what they lack stops nothing."""

import errno
import mmap
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.helpers import planted_sentences, topic_purity
from w2v_core import Word2Vec
from w2v_core.system import machine

GIB = 2**30
NO_LIMIT = 2**63 - 4096
V1 = (
    "30 25 0:26 {root} {folder}/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "31 25 0:27 {root} {folder}/memory rw - cgroup cgroup rw,memory\n"
    "32 25 0:28 / {folder}/unified rw - cgroup2 cgroup2 rw\n",
    "4:memory:{path}\n3:cpuset:/\n2:cpu,cpuacct:{path}\n0::/\n",
)
V2 = ("30 25 0:26 {root} {folder} rw,nosuid shared:4 - cgroup2 cgroup2 rw\n", "0::{path}\n")


def v1_group(path, quota=-1, limit=NO_LIMIT, above=NO_LIMIT):
    """It uses 3 GiB, of which 2 are page cache."""
    stat = f"total_active_file {GIB}\ntotal_inactive_file {GIB}\nhierarchical_memory_limit {above}"
    return {
        f"cpu/{path}/cpu.cfs_quota_us": quota,
        f"cpu/{path}/cpu.cfs_period_us": 100_000,
        f"memory/{path}/memory.limit_in_bytes": limit,
        f"memory/{path}/memory.usage_in_bytes": 3 * GIB,
        f"memory/{path}/memory.stat": stat,
    }


def v2_group(path, quota="max", limit="max"):
    return {
        f"{path}/cpu.max": f"{quota} 100000",
        f"{path}/memory.max": limit,
        f"{path}/memory.current": 3 * GIB,
        f"{path}/memory.stat": f"anon {GIB}\nactive_file {GIB}\ninactive_file {GIB}",
    }


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Lays out what Linux shows of a container, on a host of 64 cores and 256 GiB."""
    monkeypatch.setattr(machine, "PROC", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=256 * GIB))

    def enter(version, root, path, groups):
        mounts, own = (text.format(root=root, path=path, folder=tmp_path) for text in version)
        others = "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n26 25 0:5 / /mnt rw - tmpfs  rw\n"
        for name, content in (groups | {"mountinfo": others + mounts, "cgroup": own}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return enter


LAYOUTS = {
    "v2, own namespace": (V2, "/", "/", v2_group(".", 250_000, 5 * GIB)),
    "v2, limits above": (V2, "/", "/a/b", v2_group("a", 250_000, 5 * GIB) | v2_group("a/b")),
    "v2, limits on two levels": (
        V2, "/", "/a/b:c", v2_group("a", 900_000, 5 * GIB) | v2_group("a/b:c", 300_000, 9 * GIB)
    ),
    "v1, own part mounted": (V1, "/docker/1", "/docker/1", v1_group(".", 250_000, 5 * GIB)),
    "v1, limits above": (V1, "/", "/a/b", v1_group("a", 250_000, 5 * GIB) | v1_group("a/b")),
    "v1, limit out of sight": (V1, "/a/b", "/a/b", v1_group(".", 250_000, above=5 * GIB)),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_limit_counts(container, layout):
    container(*LAYOUTS[layout])
    assert (machine.default_workers(), machine.available_memory()) == (3, 4 * GIB)


@pytest.mark.parametrize(
    "layout", [None, (V2, "/", "/a", v2_group("a")), (V1, "/", "/a", v1_group("a"))]
)
def test_without_limits_the_host_counts(container, layout):
    if layout:
        container(*layout)
    assert (machine.default_workers(), machine.available_memory()) == (64, 256 * GIB)


@pytest.mark.parametrize(("free", "workers"), [(0, 1), (2, 3), (4, 8)])
def test_workers_fit_in_the_memory(container, free, workers):
    container(V2, "/", "/", v2_group(".", limit=(1 + free) * GIB))
    assert machine.default_workers() == workers


def test_tables_beyond_the_limit_are_refused(container):
    container(V2, "/", "/", v2_group(".", limit=GIB + 1000))
    with pytest.raises(ValueError, match="The tables need"):
        Word2Vec(planted_sentences())


def test_a_kernel_without_huge_pages_trains(monkeypatch):
    class WithoutHugePages(mmap.mmap):
        def madvise(self, *_):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(mmap, "mmap", WithoutHugePages)
    vectors = Word2Vec(planted_sentences()).wv
    assert topic_purity(vectors.index_to_key, vectors.vectors) > 0.95


COMPILED = """
import resource, signal, sys
from w2v_core.jit.cache import cached

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
print(cached()(lambda n: n + 1)(41))
"""


@pytest.mark.parametrize("trouble", ["no folder", "no space"])
def test_code_compiles_where_it_cannot_be_kept(tmp_path, trouble):
    (tmp_path / "program.py").write_text(COMPILED)
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    if trouble == "no folder":  # a file in the way stops root too
        (tmp_path / "__pycache__").touch()
        environment |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "__pycache__"))
    command = [
        sys.executable,
        "-B",
        tmp_path / "program.py",
        "0" if trouble == "no space" else "-1",
    ]
    assert subprocess.check_output(command, env=environment, text=True) == "42\n"


def test_a_half_renewed_cache_does_not_serve_old_code(tmp_path):
    def answer(step):
        (tmp_path / "program.py").write_text(COMPILED.replace("n + 1", f"n + {step}"))
        command = [sys.executable, "-B", tmp_path / "program.py", "-1"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return int(subprocess.check_output(command, env=environment))

    answer(1)
    ((path, old_code),) = [(path, path.read_bytes()) for path in tmp_path.rglob("*.nbc")]
    answer(20)
    path.write_bytes(old_code)  # as another process finds it, when only the index is new
    assert answer(20) == 61
