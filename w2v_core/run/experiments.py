"""The experiment log: a file for each trained model, since object stores cannot append."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from w2v_core.config import flag, names_of
from w2v_core.errors import DamagedError
from w2v_core.run.diagnosis.finding import Finding
from w2v_core.store.files import Store
from w2v_core.system.urls import masked, public_values
from w2v_core.vectors.scoring.score import Score

log = logging.getLogger(__name__)

FOLDER = "experiments"
STABILITY = "stability"  # its name among the scores


@dataclass
class Experiment:
    id: str
    output: str  # the folder that it was trained into, relative to the run folder
    settings: dict[str, Any]
    words: int
    tokens: int
    findings: list[Finding]
    losses: list[float] = field(default_factory=list)  # of each epoch; none if it diverged
    seconds: float | None = None  # of training
    scores: dict[str, Score] = field(default_factory=dict)
    neighbours: dict[str, list[str]] = field(default_factory=dict)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    def __post_init__(self) -> None:
        self.settings = public_values(self.settings)
        self.scores = {masked(name): public_values(score) for name, score in self.scores.items()}

    @property
    def loss(self) -> float | None:
        return self.losses[-1] if self.losses else None

    def score(self, name: str) -> float | None:
        return self.scores[name]["score"] if name in self.scores else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"findings": dict(self.findings)}


class ExperimentLog:
    def __init__(self, store: Store) -> None:
        self._store = store

    def save(self, experiment: Experiment) -> None:
        self._store.write_json(f"{FOLDER}/{experiment.id}.json", experiment.to_json(), durable=True)

    def find(self, id: str) -> Experiment | None:
        return self._read(f"{FOLDER}/{id}.json")

    def all(self) -> list[Experiment]:
        """Oldest first."""
        names = (name for name in self._store.sizes(FOLDER) if name.endswith(".json"))
        return sorted(filter(None, map(self._read, names)), key=lambda found: found.time)

    def _read(self, name: str) -> Experiment | None:
        try:
            body = self._store.read_json(name)
        except DamagedError as error:
            log.warning("%s That experiment is passed over.", error)
            return None
        if body is None:
            return None
        body["findings"] = [Finding(*finding) for finding in body["findings"].items()]
        return Experiment(**body)


def comparison(experiments: Sequence[Experiment]) -> list[list[str]]:
    """A heading, then a row for each experiment, with the settings in which they differ."""
    names = dict.fromkeys(name for one in experiments for name in one.settings)
    differing = [
        name
        for name in names
        if name not in names_of("run")
        and len({one.settings[name] for one in experiments if name in one.settings}) > 1
    ]
    scores = list(dict.fromkeys(name for one in experiments for name in one.scores))
    heading = [
        *("time (UTC)", "folder", *map(flag, differing), *scores),
        *("loss", "words", "seconds", "diagnosis"),
    ]
    rows = [
        [
            f"{datetime.fromisoformat(one.time):%Y-%m-%d %H:%M:%S}",
            one.output,
            *(str(one.settings.get(name, "-")) for name in differing),
            *(_figure(one.score(name), 4) for name in scores),
            _figure(one.loss, 4),
            f"{one.words:,}",
            _figure(one.seconds, 1),
            ", ".join(finding.kind for finding in one.findings) or "healthy",
        ]
        for one in experiments
    ]
    return [heading, *rows]


def _figure(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
