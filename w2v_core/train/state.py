"""Where training stands. With the engine's arrays, this is all that a checkpoint holds."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from w2v_core.train.order import Remaining

CURVE_STEP = 0.02  # epochs between points of the loss curve; a chart could not show more


@dataclass
class State:
    epoch: int = 0
    round: int = 0  # within the epoch
    remaining: Remaining = field(default_factory=list)  # of the epoch; empty before it starts
    alpha: float = 0.0
    tokens: float = 0.0  # of the corpus, over all epochs and replicas
    seconds: float = 0.0
    bytes_reduced: int = 0  # by each replica
    epoch_losses: list[list[float]] = field(default_factory=list)  # [total, predictions]
    curve: list[list[float]] = field(default_factory=list)  # [epochs done, alpha, mean loss]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        """A stored checkpoint may have `remaining` under the key "shares"."""
        return cls(**{"remaining" if key == "shares" else key: body[key] for key in body})

    def record(self, epochs_done: float, loss: float, predictions: float, seconds: float) -> None:
        """Takes in what has been trained since the last call."""
        self.seconds += seconds
        self.epoch_losses[-1][0] += loss
        self.epoch_losses[-1][1] += predictions
        if predictions and (not self.curve or epochs_done - self.curve[-1][0] >= CURVE_STEP):
            self.curve.append([epochs_done, self.alpha, loss / predictions])

    def mean_losses(self) -> list[float]:
        return [total / max(predictions, 1) for total, predictions in self.epoch_losses]
