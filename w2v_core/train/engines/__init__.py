"""Ways to compute updates, behind one interface."""

import os
from subprocess import CalledProcessError

import torch

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.engines.base import Engine
from w2v_core.train.tables import Tables


def choose_device(settings: Settings) -> torch.device:
    if settings.device == "cuda" and settings.deterministic:
        raise UserError(
            "--deterministic is not available on CUDA, where updates to a row arrive in no fixed "
            "order. Use --device cpu."
        )
    if settings.device == "cpu" or settings.deterministic:
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if settings.device == "cuda":
            raise UserError("--device cuda was given, but torch finds no GPU. Use --device cpu.")
        return torch.device("cpu")
    index, cards = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if index >= cards:
        raise UserError(f"This machine has {cards} GPU(s). Start at most that many processes.")
    return torch.device("cuda", index)


def make_engine(tables: Tables, dataset: RecordDataset, threads: int) -> Engine:
    if dataset.settings.engine == "autograd":
        from w2v_core.train.engines.autograd import AutogradEngine

        return AutogradEngine(tables, dataset, threads)
    if tables.device.type == "cuda":
        _require_triton()
        from w2v_core.train.engines.gpu import GpuEngine

        return GpuEngine(tables, dataset, threads)
    from w2v_core.train.engines.cpu import CpuEngine

    return CpuEngine(tables, dataset, threads)


def _require_triton() -> None:
    """Starting its driver compiles a little C, which is what fails on a bare machine."""
    try:
        from triton.runtime import driver

        driver.active.get_current_target()
    except (ImportError, AssertionError, RuntimeError, CalledProcessError) as error:
        raise UserError(
            f"The fused engine needs Triton on a GPU, and it did not start: {error}. Install "
            "triton, a C compiler and Python's headers, or use --device cpu or --engine autograd."
        ) from error
