"""Lays out line charts, which the template draws as SVG."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    title: str
    places: list[float]  # of the data, from 0 to 1
    ticks: list[tuple[float, str]]

    @classmethod
    def linear(cls, title: str, values: ArrayLike, start: float | None = None) -> Self:
        data = np.asarray(values, float)
        low, high = data.min() if start is None else start, data.max()
        least_step = ((high - low) or abs(high) or 1) / (MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(least_step))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= least_step)
        ticks = _spanning(low / step, high / step) * step
        return cls._of(title, data, ticks, [f"{tick:g}" for tick in ticks])

    @classmethod
    def logarithmic(cls, title: str, values: ArrayLike) -> Self:
        exponents = np.log10(np.asarray(values, float))
        ticks = _spanning(exponents.min(), exponents.max())
        labels = [f"{10 ** (e % 3)}{('', 'k', 'M', 'G', 'T')[e // 3]}" for e in ticks]
        return cls._of(title, exponents, ticks, labels)

    @classmethod
    def _of(cls, title: str, data: np.ndarray, ticks: np.ndarray, labels: list[str]) -> Self:
        def placed(values: np.ndarray) -> list[float]:
            return list(((values - ticks[0]) / (ticks[-1] - ticks[0])).round(4).tolist())

        return cls(title, placed(data), list(zip(placed(ticks), labels, strict=True)))


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis


def frequency_chart(counts: np.ndarray) -> Chart:
    ranked = np.sort(counts[counts > 0])[::-1]
    ranks = np.unique(np.geomspace(1, len(ranked), 300).round().astype(int))
    x, y = Axis.logarithmic("rank", ranks), Axis.logarithmic("count", ranked[ranks - 1])
    return Chart("Word frequency", x, y)


def training_charts(curve: list[list[float]]) -> list[Chart]:
    epochs, alphas, losses = zip(*curve, strict=True)
    x = Axis.linear("epoch", epochs, start=0)
    return [
        Chart("Loss", x, Axis.linear("loss", losses)),
        Chart("Learning rate", x, Axis.linear("alpha", alphas, start=0)),
    ]


def _spanning(low: float, high: float) -> np.ndarray:
    """At least two whole numbers in a row, which enclose the range."""
    first = math.floor(round(low, 6))
    return np.arange(first, max(math.ceil(round(high, 6)), first + 1) + 1)
