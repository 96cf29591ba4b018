"""What this process may use of the machine, within the limits of its container.

A limit may be set on the process's control group or on any group above it. psutil knows of neither,
and joblib reads the CPU quota of the topmost group alone.
"""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

PROC = Path("/proc/self")
WORKER_BYTES = 400 << 20  # a process that runs the stages, at its peak
DRIVER_BYTES = 600 << 20  # what the driver and the waiting trainer have yet to load


def default_workers() -> int:
    """Processes for the stages: one a core, or as many as the memory holds."""
    return max(min(usable_cores(), (available_memory() - DRIVER_BYTES) // WORKER_BYTES), 1)


def usable_cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return min([len(allowed) or os.cpu_count() or 1, *_limits("cpu", _quota)])


def available_memory() -> int:
    """Bytes that can be taken without swapping, or being killed."""
    import psutil  # every command imports this module, and few ask

    return min([psutil.virtual_memory().available, *_limits("memory", _headroom)])


def _quota(group: Path, version: int) -> int:
    files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    quota, period = (int(word) for name in files for word in (group / name).read_text().split())
    if quota < 0:
        raise ValueError("no quota")
    return math.ceil(quota / period)


def _headroom(group: Path, version: int) -> int:
    """Usage includes the page cache, which the kernel gives up before it kills anything."""
    stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
    if version == 2:
        limit, used, prefix = "memory.max", "memory.current", ""
    else:
        limit, used, prefix = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
    most = int((group / limit).read_text())
    most = min(most, int(stat.get("hierarchical_memory_limit", most)))  # of groups out of sight
    cache = sum(int(stat.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
    return max(most - int((group / used).read_text()) + cache, 0)


def _limits(controller: str, read: Callable[[Path, int], int]) -> Iterator[int]:
    with suppress(OSError):  # not Linux
        for group, version in _groups(controller):
            with suppress(OSError, ValueError):  # the group has no such file, or it says "max"
                yield read(group, version)


def _groups(controller: str) -> Iterator[tuple[Path, int]]:
    """The folders of this process's group and of those above it, each with its cgroup version."""
    own = {}
    for line in _lines("cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own[1 if controllers else 2] = PurePosixPath(path)
    for line in _lines("mountinfo"):
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        version = {"cgroup": 1, "cgroup2": 2}.get(kind)
        if version in own and (version == 2 or controller in options.split(",")):
            # A container is often shown only its own part of the tree.
            below = own[version].relative_to(root if own[version].is_relative_to(root) else "/")
            yield from ((Path(mount_point, path), version) for path in (below, *below.parents))


def _lines(name: str) -> list[str]:
    return os.fsdecode((PROC / name).read_bytes()).rstrip("\n").split("\n")
