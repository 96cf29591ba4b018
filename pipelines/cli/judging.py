"""The flags that say how to judge a model once it is trained, for run, train and sweep."""

import argparse
import logging
from dataclasses import dataclass
from functools import partial
from typing import Self

from pipelines.cli.evaluate import add_benchmark_flags, format_scores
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

log = logging.getLogger(__name__)


def add_judging_flags(parser: argparse.ArgumentParser, *, trial: bool = True) -> None:
    add_benchmark_flags(parser)
    parser.add_argument(
        "--stability", action="store_true",
        help="also train on each half of the corpus, and report how far neighbours overlap",
    )  # fmt: skip
    parser.set_defaults(trial=False)
    if trial:
        parser.add_argument(
            "--trial", action="store_true",
            help="one epoch on the first 10,000 sentences, into DIR/trial",
        )  # fmt: skip


def require_readable(benchmarks: list[Benchmark]) -> None:
    for benchmark in benchmarks:
        with reading(require_whole(benchmark.url)):
            pass


@dataclass(frozen=True)
class Judging:
    benchmarks: list[Benchmark]
    stability: bool
    trial: bool

    @classmethod
    def of(cls, args: argparse.Namespace, settings: Settings) -> Self:
        """Finds mistakes now, not after hours of training."""
        require_readable(args.benchmarks)
        if args.stability and settings.init_from:
            raise UserError(
                "With --init-from both halves would start from the same vectors, and agree "
                "whatever the corpus. Leave out --stability."
            )
        return cls(args.benchmarks, args.stability, args.trial)

    @property
    def score_names(self) -> list[str]:
        return [*named(self.benchmarks), *([STABILITY] if self.stability else [])]

    def judge(self, corpus: Store, output: Store, settings: Settings) -> Experiment:
        concluding = partial(conclude, corpus, output, self.benchmarks, trial=self.trial)
        experiment = making_room(corpus, settings, concluding)
        if self.stability and STABILITY not in experiment.scores:
            from w2v_core.run.halves import measure_stability  # loads torch

            log.info("stability: training on each half of the corpus")
            plan = Plan.of(PreparedCorpus(corpus), settings)
            add_stability(corpus, experiment, measure_stability(plan))
        return experiment

    def judge_and_print(self, store: Store, settings: Settings) -> None:
        scores = self.judge(store, store, settings).scores
        if self.score_names:
            print(format_scores({"benchmarks": {name: scores[name] for name in self.score_names}}))
        if self.trial:
            log.info("trial: done. `w2v similar %s WORD` shows its rough vectors.", store.url)
