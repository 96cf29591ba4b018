"""What follows training: the diagnosis, the benchmarks' scores and the test of stability."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from w2v_core.config import Settings
from w2v_core.errors import UserError, require_whole
from w2v_core.evaluate.benchmarks import Benchmark, named
from w2v_core.records.corpus import PreparedCorpus
from w2v_core.records.room import making_room
from w2v_core.run.conclusion import add_stability, conclude
from w2v_core.run.experiments import STABILITY, Experiment
from w2v_core.run.plan import Plan
from w2v_core.store.files import Store
from w2v_core.vectors.formats.streams import reading
from w2v_core.vectors.scoring.score import Score

log = logging.getLogger(__name__)


class Result(NamedTuple):
    store: Store  # the folder that has the model
    scores: dict[str, Score]  # those that were asked for


@dataclass(frozen=True)
class Evaluation:
    benchmarks: Sequence[Benchmark] = ()
    stability: bool = False
    trial: bool = False  # of a model that is trained too briefly for some of the diagnosis

    @property
    def score_names(self) -> list[str]:
        return [*named(self.benchmarks), *([STABILITY] if self.stability else [])]

    def check(self, settings: Settings) -> None:
        """Finds mistakes now, not after hours of training."""
        require_readable(self.benchmarks)
        if self.stability and settings.init_from:
            raise UserError(
                "With --init-from both halves would start from the same vectors, and agree "
                "whatever the corpus. Leave out --stability."
            )

    def experiment(self, corpus: Store, output: Store, settings: Settings) -> Experiment:
        """Evaluates the model in `output`, and enters it in the experiment log of `corpus`."""
        concluding = partial(conclude, corpus, output, self.benchmarks, trial=self.trial)
        experiment = making_room(corpus, settings, concluding)
        if self.stability and STABILITY not in experiment.scores:
            from w2v_core.run.halves import measure_stability  # loads Numba

            log.info("stability: training on each half of the corpus")
            plan = Plan.of(PreparedCorpus(corpus), settings)
            add_stability(corpus, experiment, measure_stability(plan))
        return experiment

    def result(self, store: Store, settings: Settings) -> Result:
        """Evaluates the model of a run folder."""
        scores = self.experiment(store, store, settings).scores
        if self.trial:
            log.info("trial: done. `w2v similar %s WORD` shows its rough vectors.", store.url)
        return Result(store, {name: scores[name] for name in self.score_names})


def require_readable(benchmarks: Iterable[Benchmark]) -> None:
    for benchmark in benchmarks:
        with reading(require_whole(benchmark.url)):
            pass
