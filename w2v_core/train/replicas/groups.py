"""The processes that train together. A single process does not import torch."""

import logging
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from w2v_core.train.arrays import CPU, Array

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
SILENCE_LIMIT = timedelta(seconds=40)
LONGEST_MESSAGE = 1024  # bytes
MOST_UNDER_WAY = 8  # all-reduces

# A program that calls `Word2Vec` may have a group of its own, which is not ours to use.
_groups: dict[str, Any] = {}  # by the type of device


def process_rank() -> tuple[int, int]:
    """This process's rank, and the number of processes that train with it."""
    return (_groups[CPU].rank(), _groups[CPU].size()) if _groups else (0, 1)


def group_for(device: str) -> Any:
    return _groups[device.partition(":")[0]]


def all_reduce_sum(array: Array) -> Array:
    """Adds up `array` over all processes, in place."""
    (summed,) = all_reduce_each([array])
    return summed


def all_reduce_each(arrays: Iterable[Array]) -> Iterator[Array]:
    """`all_reduce_sum` of each. Later ones travel while the caller works on the earlier."""
    if not _groups:
        yield from arrays
        return
    import torch

    def start(array: Array) -> tuple[Array, Any]:
        tensor, group = torch.asarray(array), group_for(str(array.device))
        return array, torch.distributed.all_reduce(tensor, group=group, async_op=True)

    started = map(start, arrays)
    under_way = deque(islice(started, MOST_UNDER_WAY))
    while under_way:
        array, work = under_way.popleft()
        under_way.extend(islice(started, 1))
        work.wait()
        yield array


def all_reduce_min(count: int) -> int:
    """The lowest of all processes' counts."""
    return min(map(int, all_gather_text(str(count))))


def all_gather_text(message: str) -> list[str]:
    """Every process's message, by rank. `all_gather_object` would unpickle what peers send."""
    rank, ranks = process_rank()
    table = np.zeros((ranks, LONGEST_MESSAGE), np.uint8)
    mine = list(message.encode(errors="replace")[:LONGEST_MESSAGE])
    table[rank, : len(mine)] = mine
    all_reduce_sum(table)
    return [bytes(row).rstrip(b"\0").decode(errors="ignore") for row in table.tolist()]


def use_gpus(gpu: str) -> None:
    """Call it on every rank, each with its own GPU, or on none."""
    import torch

    torch.cuda.set_device(gpu)
    if _groups:
        _groups["cuda"] = torch.distributed.new_group(backend="nccl")


@contextmanager
def process_group(rendezvous: str = "env://") -> Iterator[None]:
    """Joins the other processes, if a launcher such as torchrun has announced any.

    The group uses gloo, on CPUs, since the processes have yet to agree on a device.
    """
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    if ranks == 1:
        yield
        return
    import torch.distributed as dist

    dist.init_process_group("gloo", rendezvous, world_size=ranks, rank=int(os.environ["RANK"]))
    finished = threading.Event()
    heartbeat_group = dist.new_group(backend="gloo", timeout=SILENCE_LIMIT)
    heartbeat = threading.Thread(target=_heartbeat, args=(heartbeat_group, finished), daemon=True)
    heartbeat.start()
    _groups[CPU] = dist.group.WORLD
    yield  # on an error the process exits, which its peers see at once
    _groups.clear()
    finished.set()
    heartbeat.join()
    dist.destroy_process_group()


def _heartbeat(group: Any, finished: threading.Event) -> None:
    """Ends this process if a peer falls silent.

    A short timeout on training's own collectives would also strike while rank 0 is writing a
    large checkpoint. This thread answers whatever the rest of the process is doing.
    """
    import torch

    while True:
        working = torch.tensor(int(not finished.wait(HEARTBEAT_SECONDS)))
        try:
            torch.distributed.all_reduce(working, group=group)
        except RuntimeError as error:
            log.error("Lost another rank: %s. Run the same command to resume.", error)
            os._exit(1)
        if not working:
            return
