"""Whether a GPU can be trained on."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory, TemporaryFile

import torch

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.train.engines.autograd import extra_copies
from w2v_core.train.gpu_check import Problem, trial_failure
from w2v_core.train.replicas.groups import process_rank
from w2v_core.train.tables import require_memory, table_shape


def are_present() -> bool:
    return torch.cuda.is_available()


def why_unusable(gpu: str, settings: Settings, words: int) -> str:
    """What keeps this rank from its GPU, if anything."""
    if torch.device(gpu).index >= (gpus := torch.cuda.device_count()):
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
def writable_triton_cache() -> Iterator[None]:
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
