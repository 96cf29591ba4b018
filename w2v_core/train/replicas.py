"""Merges the tables of replicas that each train on their own share of the records."""

import os
from dataclasses import dataclass

import numpy as np
import torch

from w2v_core.train.groups import Group
from w2v_core.train.tables import Tables
from w2v_core.train.traffic import Traffic

K = lambda n, d: float(os.environ.get(n, d))
SLOPE = K("SLOPE", 0.12)
PACE = K("PACE", 100)
POWER = K("POWER", 0.5)
SAMPLED_ROWS = 1024
ROWS_AT_ONCE = 2048


@dataclass
class _Side:
    table: torch.Tensor
    base: torch.Tensor
    stiffness: torch.Tensor
    periods: np.ndarray
    sample: torch.Tensor


class Merger:
    def __init__(
        self, tables: Tables, traffic: Traffic, group: Group, round_tokens: float, cbow: bool
    ) -> None:
        self._group, base, self._size = group, tables.copy(), tables.size
        self._sides = []
        both = np.concatenate([traffic.inputs * traffic.rows_scored, traffic.outputs])
        roots = both**POWER
        # rows merged per token = 1 / PACE
        scale = roots.sum() * PACE / round_tokens
        self.cycle = int(2 ** np.clip(np.round(np.log2(scale / np.median(roots))), 0, K("CAP", 12)))
        for table, origin, visits, factor in (
            (tables.inputs, base.inputs, traffic.inputs, traffic.rows_scored),
            (tables.outputs, base.outputs, traffic.outputs, 1),
        ):
            periods = (
                2
                ** np.clip(
                    np.round(np.log2(scale / (visits * factor) ** POWER)), 0, np.log2(self.cycle)
                )
            ).astype(np.int64)
            sample = np.searchsorted(
                np.cumsum(visits) / visits.sum(), (np.arange(SAMPLED_ROWS) + 0.5) / SAMPLED_ROWS
            )
            if cbow and factor != 1:
                factor *= K("CB", 0.5)
            if cbow and table is tables.outputs:
                factor *= K("CBO", 0.5)
            stiffness = torch.tensor(
                visits * factor * SLOPE, dtype=torch.float32, device=tables.device
            )
            self._sides.append(
                _Side(table, origin, stiffness, periods, torch.tensor(sample, device=tables.device))
            )
        self._effort = {}
        self._rows = [
            {
                p: torch.tensor(np.flatnonzero(s.periods == p))
                for p in 2 ** np.arange(int(np.log2(self.cycle)) + 1)
            }
            for s in self._sides
        ]
        self._effort = dict.fromkeys(self._rows[0], 0.0)
        self._axes = None

    def merge(self, round_number: int, effort: float, everything: bool, progress: float) -> bool:
        for period in self._effort:
            self._effort[period] += effort
        boost = 2 ** int(np.clip(np.log2(K("WARM", 1e-9) / max(progress, 1e-9)), 0, K("BOOST", 4)))
        due = [p for p in self._effort if everything or round_number % max(p // boost, 1) == 0]
        if not due:
            return False
        if self._axes is None or len(due) > K("AX", 3):
            self._axes = []
            for side in self._sides[::-1]:
                rows = side.table[side.sample]
                moment = self._group.sum(rows.T @ rows) / (SAMPLED_ROWS * self._group.size)
                values, axes = torch.linalg.eigh(moment.nan_to_num())
                if K("ISO", 0):
                    values[:] = values.max() * K("ISO", 0)
                self._axes.append((values.clamp(min=1e-6), axes))
        for side, rows_of, (values, axes) in zip(self._sides, self._rows, self._axes):
            rows = torch.cat([rows_of[p] for p in due])
            strain = torch.cat([side.stiffness[rows_of[p]] * self._effort[p] for p in due])
            for part, load in zip(rows.split(ROWS_AT_ONCE), strain.split(ROWS_AT_ONCE)):
                if not len(part):
                    continue
                base = side.base.index_select(0, part)
                total = self._group.sum(side.table.index_select(0, part).sub_(base))
                rate = torch.outer(load, -values).clamp_(-30, -1e-6)
                R = self._group.size
                gain = torch.expm1(rate * R).div_(torch.expm1(rate).mul_(R))
                base.addmm_((total @ axes).mul_(gain), axes.T)
                base[:, self._size :] = 0
                side.base.index_copy_(0, part, base)
                side.table.index_copy_(0, part, base)
        for p in due:
            self._effort[p] = 0.0
        return len(due) == len(self._effort)
