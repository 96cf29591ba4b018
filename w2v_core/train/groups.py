"""The replicas that train together: torch.distributed ranks, threads within each, or both."""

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


def process_rank() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


class Group:
    """One replica's view of all of them."""

    def __init__(self, thread: int, barrier: threading.Barrier, offers: list[torch.Tensor]) -> None:
        self.thread, self.barrier, self._offers = thread, barrier, offers
        process, self._processes = process_rank()
        self.rank, self.size = process * len(offers) + thread, self._processes * len(offers)
        self.bytes_reduced = 0

    @classmethod
    def of_threads(cls, threads: int) -> list["Group"]:
        barrier, offers = threading.Barrier(threads), [torch.empty(0)] * threads
        return [cls(thread, barrier, offers) for thread in range(threads)]

    def sum(self, tensor: torch.Tensor) -> torch.Tensor:
        """Adds up every replica's `tensor`, always in the same order. The argument is used up.

        Threads share the result, so must not change it.
        """
        self.bytes_reduced += tensor.nbytes
        threads = len(self._offers)
        if threads == 1:
            return self._across_processes(tensor)
        self._offers[self.thread] = tensor
        self.barrier.wait()
        total, *others = self._offers
        mine = total.view(-1).tensor_split(threads)[self.thread]
        for other in others:
            mine += other.view(-1).tensor_split(threads)[self.thread]
        self.barrier.wait()
        if self._processes > 1:
            if self.thread == 0:
                self._across_processes(total)
            self.barrier.wait()
        return total

    def _across_processes(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._processes > 1:
            dist.all_reduce(tensor)
        return tensor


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
    yield  # on an error the process exits, which its peers see at once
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
