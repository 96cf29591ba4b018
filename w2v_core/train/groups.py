"""The processes that train together, through torch.distributed."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
SILENCE_LIMIT = timedelta(seconds=40)


# A program that calls `Word2Vec` may have a group of its own, which is not ours to use.
_joined = threading.Event()


def process_rank() -> tuple[int, int]:
    """This process's rank, and the number of processes that train with it."""
    return (dist.get_rank(), dist.get_world_size()) if _joined.is_set() else (0, 1)


def summed(tensor: torch.Tensor) -> torch.Tensor:
    """Adds up `tensor` over all processes, in place."""
    if _joined.is_set():
        dist.all_reduce(tensor)
    return tensor


def fewest(count: int, device: torch.device) -> int:
    """The lowest of all processes' counts."""
    counts = torch.tensor(count, device=device)
    if _joined.is_set():
        dist.all_reduce(counts, dist.ReduceOp.MIN)
    return int(counts)


@contextmanager
def process_group(device: torch.device, rendezvous: str = "env://") -> Iterator[None]:
    """Joins the other processes, if a launcher such as torchrun has announced any."""
    ranks = int(os.environ.get("WORLD_SIZE", 1))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if ranks == 1:
        yield
        return
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, rendezvous, world_size=ranks, rank=int(os.environ["RANK"]))
    finished = threading.Event()
    pulse = dist.new_group(backend="gloo", timeout=SILENCE_LIMIT)
    heartbeat = threading.Thread(target=_beat, args=(pulse, finished), daemon=True)
    heartbeat.start()
    _joined.set()
    yield  # on an error the process exits, which its peers see at once
    _joined.clear()
    finished.set()
    heartbeat.join()
    dist.destroy_process_group()


def _beat(group: dist.ProcessGroup, finished: threading.Event) -> None:
    """Ends this process if a peer falls silent.

    A short timeout on training's own collectives would also strike while rank 0 is writing a
    large checkpoint. This thread answers whatever the rest of the process is doing.
    """
    while True:
        working = torch.tensor(int(not finished.wait(HEARTBEAT_SECONDS)))
        try:
            dist.all_reduce(working, group=group)
        except RuntimeError as error:
            log.error("Lost another rank: %s. Run the same command to resume.", error)
            os._exit(1)
        if not working:
            return
