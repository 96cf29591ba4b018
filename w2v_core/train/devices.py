"""Chooses where to train: on a GPU only once it has shown that it can."""

import ctypes
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.train.arrays import CPU
from w2v_core.train.replicas.groups import all_gather_text, use_gpus

log = logging.getLogger(__name__)

NO_GPU = "torch finds no GPU."


@contextmanager
def chosen_device(settings: Settings, words: int) -> Iterator[str]:
    """Every rank calls this, and all get a GPU or none does."""
    if settings.device == "cuda" and settings.deterministic:
        raise UserError(
            "--deterministic is not available on CUDA, where updates to a row arrive in no fixed "
            "order. Use --device cpu."
        )
    if settings.device == CPU or settings.deterministic or not may_use_torch(settings):
        yield CPU
        return
    from w2v_core.train import gpus

    gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    with ExitStack() as resources:
        reason = NO_GPU
        if gpus.are_present():
            resources.enter_context(gpus.writable_triton_cache())
            reason = gpus.why_unusable(gpu, settings, words)
        reasons = all_gather_text(reason)
        if not any(reasons):
            use_gpus(gpu)
            yield gpu
            return
    rank, reason = next((rank, text) for rank, text in enumerate(reasons) if text)
    reason = f"on rank {rank}, {reason}" if len(set(reasons)) > 1 else reason
    if settings.device == "cuda":
        raise UserError(f"--device cuda was given, but {reason} Use --device cpu.")
    if set(reasons) != {NO_GPU}:
        log.warning("Training on the CPU, because %s", reason)
    yield CPU


def may_use_torch(settings: Settings) -> bool:
    """Whether torch is loaded, or training would load it. Ranks have it loaded to meet."""
    if "torch" in sys.modules or settings.engine == "autograd" or settings.device == "cuda":
        return True
    return settings.device != CPU and has_gpu_driver()


def has_gpu_driver() -> bool:
    """Without one, torch would take a second to load and then find no GPU."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return any(map(os.path.exists, ("/dev/kfd", "/dev/dxg")))  # AMD's, on Linux and on WSL
    return True
