"""Ways to compute updates, behind one interface."""

import os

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
    from w2v_core.train.engines.cpu import CpuEngine

    return CpuEngine(tables, dataset, threads)
