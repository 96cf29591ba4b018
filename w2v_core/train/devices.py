"""Chooses where to train: on a GPU only once it has shown that it can."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile

import torch

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.train.engines.autograd import extra_copies
from w2v_core.train.gpu_check import Problem, trial_failure
from w2v_core.train.replicas.groups import all_gather_text, process_rank, use_gpus
from w2v_core.train.tables import require_memory, table_shape

log = logging.getLogger(__name__)

CPU = torch.device("cpu")
NO_GPU = "torch finds no GPU."


@contextmanager
def chosen_device(settings: Settings, words: int) -> Iterator[torch.device]:
    """Every rank calls this, and all get a GPU or none does."""
    if settings.device == "cuda" and settings.deterministic:
        raise UserError(
            "--deterministic is not available on CUDA, where updates to a row arrive in no fixed "
            "order. Use --device cpu."
        )
    if settings.device == "cpu" or settings.deterministic:
        yield CPU
        return
    gpu = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    with ExitStack() as resources:
        reason = NO_GPU
        if torch.cuda.is_available():
            resources.enter_context(_writable_triton_cache())
            reason = _why_unusable(gpu, settings, words)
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


def _why_unusable(gpu: torch.device, settings: Settings, words: int) -> str:
    """What keeps this rank from its GPU, if anything."""
    if gpu.index >= (gpus := torch.cuda.device_count()):
        return f"the machine has {gpus} GPU(s), and each process needs its own."
    if fault := trial_failure(Problem.of(settings, gpu)):
        return f"{gpu} failed a trial run: {fault}."
    rows, width = table_shape(words, settings)
    merged = process_rank()[1] > 1  # a merge keeps the tables as they were after the last one
    copies = 1 + (extra_copies(settings, gpu) if settings.engine == "autograd" else merged)
    try:
        require_memory(copies * rows, width, gpu)
    except UserError as error:
        return f"{gpu} is too small. {error}"
    except RuntimeError as error:  # as in a fork of a process that has used CUDA
        return f"this process cannot open {gpu}: {str(error).splitlines()[0].rstrip('.')}."
    return ""


@contextmanager
def _writable_triton_cache() -> Iterator[None]:
    """Triton cannot compile without a folder. Where its own is read-only, it gets a private one."""
    with ExitStack() as resources:
        with suppress(ImportError, OSError):  # the trial run will say what is missing
            from triton import knobs

            if not _is_writable(knobs.cache.dir):
                folder = resources.enter_context(TemporaryDirectory(prefix="w2v-triton-"))
                resources.enter_context(knobs.cache.scope())
                knobs.cache.dir = folder  # and in the environment, for the trial run
        yield


def _is_writable(folder: str) -> bool:
    try:
        os.makedirs(folder, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
