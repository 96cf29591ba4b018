"""Merges the tables of replicas that each train on their own share of the records.

Summing the replicas' changes overshoots where each has already reached the optimum; averaging
them wastes all but one replica's progress elsewhere. Near the optimum, SGD shrinks a row's error
along a direction by e^-x, where x = learning rate x visits x the loss's curvature there. R replicas
in turn would have shrunk it by e^-Rx. So the summed change is scaled by

    (1 - e^-Rx) / (R (1 - e^-x)),

which is 1 for small x and 1/R for large. Curvature differs a hundredfold between directions, so
one factor a row will not do. It is the sigmoid's slope times the second moment of the other table,
so the scaling is done along that matrix's eigenvectors.

Changes that need both tables to move together look stiff from either side, and are averaged,
which slows them R-fold. So replicas run at `boost` times the learning rate, and the denominator's
x grows with it: rare rows move no further, and the joint changes catch up.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from w2v_core.config import Settings
from w2v_core.defaults import default_alpha
from w2v_core.train.dataset import RecordDataset
from w2v_core.train.groups import process_rank, summed
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import Traffic

# The sigmoid's slope, on average; it is at most 0.25. CBOW's mean of the context softens it.
SLOPE = {"skipgram": 0.15, "cbow": 0.075}
# The boost is this power of the replicas; any more costs Skip-gram word similarity.
BOOST_POWER = {"skipgram": 0.5, "cbow": 1.0}
# A boost stops at this many times the default learning rate, short of where one replica diverges.
HEADROOM, HIGHEST_ALPHA = 1.42, 0.12
# Threads get copies of their own when an epoch has this many tokens, in all and for each word.
FEWEST_TOKENS, TOKENS_PER_WORD = 1_000_000, 40
MOST_COPIES, LARGEST_COPY = 4, 320 << 20  # bytes
SAMPLED_ROWS = 512
ROWS_AT_ONCE = 2048  # so that a merge's temporaries stay in cache

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class _Curvature(NamedTuple):
    values: torch.Tensor
    axes: torch.Tensor  # in columns


@dataclass
class _Block:
    """Rows of one table, from the busiest to the quietest."""

    base: torch.Tensor  # as they were after their last merge
    replicas: list[torch.Tensor]
    facing: str  # the table that their curvature comes from
    stiffness: torch.Tensor  # x for each unit of effort and of second moment
    periods: np.ndarray  # rounds between merges: powers of two, so the rows due are a prefix
    merged_at: torch.Tensor  # the effort at each row's last merge


class Merger:
    def __init__(
        self,
        local: Sequence[Tables],
        traffic: Traffic,
        settings: Settings,
        counts: np.ndarray,
        round_tokens: float,
        spread: Map,
    ) -> None:
        """`local` are this process's replicas, and `spread` maps a function over its threads."""
        base, ranks = local[0].copy(), process_rank()[1]
        self._local, self._count = local, len(local) * ranks
        self._spread: Map = spread if ranks == 1 else map  # ranks must reduce in one order
        visits = {"inputs": traffic.inputs * traffic.rows_scored, "outputs": traffic.outputs}
        self._samples = {name: _typical_rows(v, base.device) for name, v in visits.items()}
        periods = _periods(visits, round_tokens * _rows_per_token(self._count))
        self._blocks = []
        for name, facing in (("inputs", "outputs"), ("outputs", "inputs")):
            slope = SLOPE[settings.model]
            stiffness = torch.tensor(visits[name] * slope, dtype=torch.float32, device=base.device)
            for start in range(0, len(stiffness), len(base.inputs)):  # words, then Huffman nodes
                rows = slice(start, start + len(base.inputs))
                rising = np.minimum.accumulate(periods[name][rows][::-1])[::-1].copy()
                replicas = [getattr(tables, name)[rows] for tables in local]
                block = getattr(base, name)[rows], replicas, facing, stiffness[rows], rising
                self._blocks.append(_Block(*block, torch.zeros_like(stiffness[rows])))
        self._cycle = max(int(block.periods[-1]) for block in self._blocks)
        self._curvatures: dict[str, _Curvature] = {}
        self._effort = self._measured_at = 0.0
        self.bytes_reduced = 0
        highest = min(HEADROOM * default_alpha(settings, counts), HIGHEST_ALPHA)
        self.boost = max(
            min(self._count ** BOOST_POWER[settings.model], highest / settings.alpha), 1
        )

    def merge(self, round_number: int, effort: float, progress: float, everything: bool) -> bool:
        """Merges the rows that are due, and says whether that was all of them.

        `effort` is the learning rate times the tokens of one replica in this round. `progress`
        grows with training, from 0.
        """
        self._effort += effort
        due = self._cycle if everything else round_number & -round_number
        if not self._curvatures or progress > 1.1 * self._measured_at or due >= self._cycle:
            self._curvatures = {name: self._curvature(name) for name in self._samples}
            self._measured_at = progress
        pieces = [
            (block, slice(start, min(start + ROWS_AT_ONCE, stop)))
            for block in self._blocks
            for stop in [int(np.searchsorted(block.periods, due, "right"))]
            for start in range(0, stop, ROWS_AT_ONCE)
        ]
        self.bytes_reduced += sum(self._spread(self._merge_rows, pieces))
        if due < self._cycle:
            return False
        # Nothing is carried past a full merge, so a run that resumes there does just the same.
        self._curvatures, self._effort = {}, 0.0
        for block in self._blocks:
            block.merged_at.zero_()
        return True

    def _curvature(self, name: str) -> _Curvature:
        rows = torch.cat([getattr(tables, name)[self._samples[name]] for tables in self._local])
        rows = rows[:, : self._local[0].size]
        moment = summed(rows.T @ rows) / (SAMPLED_ROWS * self._count)
        values, axes = torch.linalg.eigh(moment.nan_to_num(0, 0, 0))  # the loss reports divergence
        return _Curvature(values, axes)

    def _merge_rows(self, piece: tuple[_Block, slice]) -> int:
        block, rows = piece
        values, axes = self._curvatures[block.facing]
        base, *replicas = (table[rows, : len(axes)] for table in (block.base, *block.replicas))
        change = replicas[0] - base
        for replica in replicas[1:]:
            change.add_(replica).sub_(base)
        exposure = block.stiffness[rows] * (self._effort - block.merged_at[rows])
        # expm1 takes 16 times as long as exp, which is exact enough from 0.001 up.
        minus_x = torch.outer(-exposure, values).clamp_(-10, -1e-3)
        in_turn = (minus_x * self._count).clamp_(min=-20).exp_().sub_(1)
        gain = in_turn.div_(minus_x.mul_(self.boost).exp_().sub_(1))
        base.addmm_((summed(change) @ axes).mul_(gain), axes.T, alpha=1 / self._count)
        for replica in replicas:
            replica.copy_(base)
        block.merged_at[rows] = self._effort
        return change.nbytes


def local_replicas(dataset: RecordDataset, tables: Tables, threads: int) -> int:
    """How many copies of the tables this process's threads should work on.

    Threads that share tables pass the busiest rows from core to core. Where cores share no cache
    that leaves two threads no faster than one, so copies are used wherever merging costs less.
    """
    settings = dataset.settings
    if settings.engine != "fused" or tables.device.type != "cpu":
        return 1
    if settings.deterministic:  # threads that share tables race
        return threads
    tokens, rows = dataset.total_tokens / settings.epochs, len(tables.inputs)
    is_repaid = tokens >= max(FEWEST_TOKENS, 0 if settings.hs else TOKENS_PER_WORD * rows)
    is_small = tables.inputs.nbytes + tables.outputs.nbytes <= LARGEST_COPY
    if not (is_repaid and is_small) or process_rank()[1] > 1:
        return 1
    return max(count for count in range(1, MOST_COPIES + 1) if threads % count == 0)


def _typical_rows(visits: np.ndarray, device: torch.device) -> torch.Tensor:
    """Rows picked in proportion to their visits."""
    quantiles = (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
    return torch.tensor(np.searchsorted(np.cumsum(visits) / visits.sum(), quantiles), device=device)


def _rows_per_token(replicas: int) -> float:
    """How much merging keeps the quality: measured at 2, 4 and 8 replicas, and held level above."""
    return 0.005 if replicas == 2 else 0.02 * min(replicas, 8)


def _periods(visits: dict[str, np.ndarray], rows_a_round: float) -> dict[str, np.ndarray]:
    """Periods that go with 1/sqrt(visits) leave the fewest stale visits for the rows sent.

    By the time that a rare row is due it has nearly always been touched, so no list of touched
    rows has to be agreed on.
    """
    roots = {name: np.sqrt(np.maximum(count, 1e-15)) for name, count in visits.items()}
    pooled = np.concatenate(list(roots.values()))
    scale = pooled.sum() / rows_a_round
    return {
        name: 2 ** np.log2(scale / root.clip(min=np.median(pooled))).round().clip(min=0).astype(int)
        for name, root in roots.items()
    }
