"""Where training stands. With the engine's tensors, this is all that a checkpoint holds."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from w2v_core.train.spans import Span

CURVE_STEP = 0.02  # epochs; nearer points could not be told apart


@dataclass
class State:
    epoch: int = 0
    round: int = 0  # within the epoch
    shares: list[list[Span]] = field(default_factory=list)  # what each process has left of it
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
        shares = [[Span(*span) for span in share] for share in body["shares"]]
        return replace(cls(**body), shares=shares)

    def record(self, epochs_done: float, loss: float, predictions: float, seconds: float) -> None:
        """Takes in what has been trained since the last call."""
        self.seconds += seconds
        self.epoch_losses[-1][0] += loss
        self.epoch_losses[-1][1] += predictions
        if predictions and (not self.curve or epochs_done - self.curve[-1][0] >= CURVE_STEP):
            self.curve.append([epochs_done, self.alpha, loss / predictions])

    def mean_losses(self) -> list[float]:
        return [total / max(predictions, 1) for total, predictions in self.epoch_losses]
