"""The text rules as a value that travels to workers and is saved with a model."""

from dataclasses import dataclass, field
from typing import Any, Self

from w2v_core.config import Settings
from w2v_core.text.phrasebook import Phrasebook


@dataclass(frozen=True)
class TextRules:
    """Settings of the clean and segment stages, with the content of the files that they name."""

    settings: Settings
    user_dict: tuple[str, ...] = ()  # lines
    stop_words: tuple[str, ...] = ()
    phrasebook: Phrasebook = field(default_factory=Phrasebook)  # known once the corpus is cut

    def to_json(self) -> dict[str, Any]:
        files = {"user_dict": list(self.user_dict), "stop_words": list(self.stop_words)}
        learnt = {"phrasebook": self.phrasebook.to_json()} if self.phrasebook else {}
        return self.settings.of_stages("clean", "segment") | files | learnt

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        switches = dict(body)
        user_dict, stop_words = switches.pop("user_dict"), switches.pop("stop_words")
        learnt = switches.pop("phrasebook", None)
        phrasebook = Phrasebook.from_json(learnt) if learnt else Phrasebook()
        return cls(Settings.of(switches), tuple(user_dict), tuple(stop_words), phrasebook)
