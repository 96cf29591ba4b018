"""Ways to compute updates, behind one interface."""

from w2v_core.train.arrays import CPU
from w2v_core.train.engines.base import Engine
from w2v_core.train.epochs import EpochSource
from w2v_core.train.tables import Tables


def make_engine(tables: Tables, dataset: EpochSource, threads: int) -> Engine:
    if dataset.settings.engine == "autograd":
        from w2v_core.train.engines.autograd import AutogradEngine

        return AutogradEngine(tables, dataset, threads)
    if tables.device != CPU:
        from w2v_core.train.engines.gpu.engine import GpuEngine

        return GpuEngine(tables, dataset, threads)
    from w2v_core.train.engines.cpu.engine import CpuEngine

    return CpuEngine(tables, dataset, threads)
