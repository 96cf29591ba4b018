"""What the segmenter gets wrong in a corpus: terms that it splits, and words that it makes up."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from w2v_core.text.alphabet import HAN

# Training joins this share of each phrase's occurrences. The others train its words, which may have
# little other text: `angeles` has none.
JOINED_SHARE = 0.5

_SPACE_IN_CHINESE = re.compile(f"(?<={HAN}) | (?={HAN})")


def spelling(entry: str) -> str:
    """The key of an entry, as people type it: `new york`, but `新冠肺炎`."""
    return entry if entry.isascii() else _SPACE_IN_CHINESE.sub("", entry)


@dataclass(frozen=True)
class Phrasebook:
    """Each entry is some words with a space between each two."""

    phrases: Sequence[str] = ()  # words to join into one token
    scores: Sequence[float] = ()  # of each phrase
    accidents: Sequence[str] = ()  # words that the segmenter glues together, such as `同 新冠`

    def __bool__(self) -> bool:
        return bool(self.phrases or self.accidents)

    @classmethod
    def of(cls, scores: dict[str, float], accidents: Sequence[str]) -> Self:
        return cls(tuple(scores), tuple(scores.values()), tuple(accidents))

    def scored(self) -> dict[str, float]:
        return dict(zip(self.phrases, self.scores, strict=True))

    def within(self, keys: Container[str]) -> Self:
        """Without the phrases that are not among `keys`. Their words are of more use apart."""
        kept = {entry: score for entry, score in self.scored().items() if spelling(entry) in keys}
        return replace(self, phrases=tuple(kept), scores=tuple(kept.values()))

    def to_json(self) -> dict[str, Any]:
        return {"phrases": self.scored(), "accidents": list(self.accidents)}

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        return cls.of(body["phrases"], body["accidents"])
