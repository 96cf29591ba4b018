"""Merges the tables of replicas that each train on their own part of the records.

Summing the replicas' changes overshoots where each has already reached the optimum; averaging
them wastes all but one replica's progress elsewhere. Near the optimum, SGD shrinks a row's error
along a direction by e^-x, where x = learning rate x visits x the loss's curvature there. R replicas
in turn would have shrunk it by e^-Rx. So the summed change is scaled by

    (1 - e^-Rx) / (R (1 - e^-x)),

which is 1 for small x and 1/R for large. Curvature differs a hundredfold between directions, so
one factor a row will not do. It is the sigmoid's slope times the second moment of the other table,
so the scaling is done along that matrix's leading eigenvectors.

Some progress needs both tables to move together. Seen from either table alone, such a direction has
a high curvature, so it is averaged, which slows it R-fold. To make up for that, replicas of the
whole tables train at `boost` times the learning rate. The x in the denominator is multiplied by
`boost` too, which cancels it wherever changes are summed, so only the averaged directions speed up.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from w2v_core.records.defaults import default_alpha
from w2v_core.train.arrays import Array, beside, library_of
from w2v_core.train.epochs import EpochSource
from w2v_core.train.replicas.curvature import Curvature, Sample
from w2v_core.train.replicas.groups import all_reduce_each, process_rank
from w2v_core.train.tables import Rows, Tables, copied
from w2v_core.train.traffic import Traffic

# The sigmoid's slope, on average; it is at most 0.25. CBOW's mean of the context softens it.
SLOPE = {"skipgram": 0.15, "cbow": 0.075}
# The boost is the number of replicas to this power. More lowers Skip-gram's word similarity scores.
BOOST_POWER = {"skipgram": 0.5, "cbow": 1.0}
# A boost stops at this many times the default learning rate, short of where one replica diverges.
HEADROOM, HIGHEST_ALPHA = 1.42, 0.12
REMEASURE = 1.1  # the curvature is measured again once training has gone this many times as far
ROWS_AT_ONCE = 2048  # so that a merge's temporaries stay in cache
FEWEST_SHARED = 1024  # rows; on fewer, threads would only pass the GIL back and forth

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Replicas(NamedTuple):
    """The copies of the tables, or of their busiest rows, that one process trains."""

    rows: list[Rows]  # the first is a view of the tables themselves
    threads: int = 1  # that train them
    full_copies: int = 1  # of the tables: a copy of the busiest rows alone does not count


@dataclass
class _Block:
    """Rows of one table, from the busiest to the quietest."""

    replicas: list[Array]  # this process's
    other_table: str  # the table that their curvature comes from
    visits: np.ndarray  # to each row of a replica, for each token that a thread reads

    def __post_init__(self) -> None:
        self.base = copied(self.replicas[0])  # as they were after their last merge
        self.visit_rates = beside(self.base, self.visits.astype(np.float32))
        self.merged_at = 0 * self.visit_rates  # `alpha_tokens` at each last merge


_Piece = tuple[_Block, slice]


class Merger:
    def __init__(
        self, tables: Tables, replicas: Replicas, dataset: EpochSource, traffic: Traffic,
        round_tokens: float, parallel_map: Map,
    ) -> None:  # fmt: skip
        """`round_tokens` are this process's in a round. `parallel_map` runs on its threads."""
        settings = dataset.settings
        self._ranks, self._size = process_rank()[1], tables.size
        # Where a few words fill most contexts, they predict little. Scores then stay near zero,
        # where the sigmoid is steepest, so the slope is raised towards its maximum.
        self._slope = min(SLOPE[settings.model] + float(traffic.context_fractions.max()) / 2, 0.25)
        self._map = parallel_map
        visits = {"inputs": traffic.inputs * traffic.rows_scored, "outputs": traffic.outputs}
        if settings.model == "cbow":
            # Every copy of a word in a context takes the whole step, so it counts as a visit.
            visits["inputs"] *= 1 + (traffic.context - 1) * traffic.context_fractions
        self._samples = {name: Sample(tables, replicas.rows, name, v) for name, v in visits.items()}
        self._blocks = list(_replicated_blocks(tables, replicas.rows, visits, self._ranks))
        copies = self._ranks * replicas.full_copies
        rows_a_round = round_tokens / replicas.full_copies * _rows_per_token(copies)
        self._periods = _periods([block.visits for block in self._blocks], rows_a_round)
        self._cycle = max(int(periods[-1]) for periods in self._periods)
        self._curvatures: dict[str, Curvature] = {}
        self._alpha_tokens = self._measured_at = 0.0
        self._is_deterministic = settings.deterministic
        self._blas = ThreadpoolController().select(user_api="blas")
        self.bytes_reduced = 0
        highest = min(HEADROOM * default_alpha(settings, dataset.corpus.counts), HIGHEST_ALPHA)
        self.boost = max(min(copies ** BOOST_POWER[settings.model], highest / settings.alpha), 1)

    def merge(
        self, round_number: int, alpha_tokens: float, progress: float, everything: bool
    ) -> bool:
        """Merges the rows that are due, and says whether that was all of them.

        `alpha_tokens` is the learning rate times the tokens of one replica in this round.
        `progress` grows with training, from 0.
        """
        self._alpha_tokens += alpha_tokens
        # The largest power of two that divides the round's number: all periods up to it are due.
        due = self._cycle if everything else round_number & -round_number
        pieces = [
            (block, slice(start, min(start + ROWS_AT_ONCE, stop)))
            for block, periods in zip(self._blocks, self._periods, strict=True)
            for stop in [int(np.searchsorted(periods, due, "right"))]
            for start in range(0, stop, ROWS_AT_ONCE)
        ]
        with self._blas.limit(limits=1):  # idle, its threads would spin on the cores that train
            if not self._curvatures or progress > REMEASURE * self._measured_at:
                self._curvatures = {n: Curvature.of(s.rows()) for n, s in self._samples.items()}
                self._measured_at = progress
            self.bytes_reduced += sum(self._merge_pieces(pieces))
        if due < self._cycle:
            return False
        if self._is_deterministic:
            # A run that resumes from here has to measure the curvature, so this one does too.
            self._curvatures = {}
        self._alpha_tokens = 0.0
        for block in self._blocks:
            block.merged_at[:] = 0
        return True

    def _merge_pieces(self, pieces: list[_Piece]) -> Iterable[int]:
        if self._ranks == 1 and sum(rows.stop - rows.start for _, rows in pieces) > FEWEST_SHARED:
            return self._map(lambda piece: self._apply(piece, self._change(piece)), pieces)
        # On one thread, since ranks must reduce in the same order.
        return map(self._apply, pieces, all_reduce_each(map(self._change, pieces)))

    @np.errstate(all="ignore")  # the loss reports divergence
    def _change(self, piece: _Piece) -> Array:
        """Summed over this process's replicas."""
        base, (first, *others) = self._rows(piece)
        return sum((replica - base for replica in others), start=first - base)

    def _rows(self, piece: _Piece) -> tuple[Array, list[Array]]:
        block, rows = piece
        base, *replicas = (table[rows, : self._size] for table in (block.base, *block.replicas))
        return base, replicas

    @np.errstate(all="ignore")
    def _apply(self, piece: _Piece, change: Array) -> int:
        """Moves every replica to the base plus the scaled `change`, and returns its bytes."""
        (block, rows), (base, replicas) = piece, self._rows(piece)
        values, axes = self._curvatures[block.other_table]
        xp, count = library_of(base), len(replicas) * self._ranks
        since_merged = self._alpha_tokens - block.merged_at[rows]
        exposure = block.visit_rates[rows] * since_merged * self._slope  # x, but for the curvature
        # The gains are the formula at the top of this file. It uses exp(-x) - 1 with x at least
        # 0.001, which is exact enough, because expm1 takes 16 times as long.
        minus_x = xp.outer(-exposure, values).clip(-10, -1e-3)
        in_turn = xp.exp((minus_x * count).clip(min=-20)) - 1
        gains = in_turn / (count * (xp.exp(minus_x * self.boost) - 1))
        along, elsewhere = gains[:, :-1], gains[:, -1:]
        base += (change @ axes * (along - elsewhere)) @ axes.T
        change *= elsewhere
        base += change
        for replica in replicas:
            replica[:] = base
        block.merged_at[rows] = self._alpha_tokens
        return int(change.nbytes)


def _replicated_blocks(
    tables: Tables, local: Sequence[Rows], visits: dict[str, np.ndarray], ranks: int
) -> Iterator[_Block]:
    """The rows that each thread has a copy of, and those that only each rank has."""
    blocks = tables.blocks()
    outputs, nodes = np.split(visits["outputs"], [len(blocks["outputs"])])
    for name, seen in {"inputs": visits["inputs"], "outputs": outputs, "nodes": nodes}.items():
        other_table, owned = "outputs" if name == "inputs" else "inputs", len(local[0][name])
        if owned:
            yield _Block([rows[name] for rows in local], other_table, seen[:owned])
        if ranks > 1 and owned < len(seen):
            yield _Block([blocks[name][owned:]], other_table, seen[owned:] * len(local))


def _rows_per_token(replicas: int) -> float:
    """Rows to merge for each token trained, to keep the quality. Measured at 2, 4 and 8."""
    return 0.005 if replicas <= 2 else 0.02 * min(replicas, 8)


def _periods(visits: list[np.ndarray], rows_a_round: float) -> list[np.ndarray]:
    """Rounds between each row's merges: rising powers of two, so that the rows due are a prefix.

    For a given number of rows merged, periods in proportion to 1/sqrt(visits) leave the fewest
    visits to out-of-date rows. By the time that a rare row is due it has nearly always changed, so
    all due rows are merged, and the ranks need not tell each other which ones they have touched.
    """
    roots = [np.sqrt(np.maximum.accumulate(count[::-1])[::-1].clip(min=1e-15)) for count in visits]
    pooled = np.concatenate(roots)
    scale, least = pooled.sum() / rows_a_round, np.median(pooled)
    return [
        2 ** np.log2(scale / root.clip(min=least)).round().clip(0).astype(int) for root in roots
    ]
