"""Every stage, declared once and in order: its name, its version and its settings."""

from collections.abc import Sequence
from typing import NamedTuple

from w2v_core.config import FIELDS, names_of


class Stage(NamedTuple):
    name: str  # of its folder and its manifest
    title: str  # of its step and its counters in a runner's console
    revision: int  # raise it with any change to what the stage writes
    settings: Sequence[str] = ()  # a change to one of these has it run again
    libraries: Sequence[str] = ()  # as has an upgrade of one of these


SEGMENTERS = ("jieba", "rjieba")
_CLEANERS = ("chardet", "cmarkgfm", "ftfy", "lxml", "opencc", "python-dateutil", "regex", "rjieba")
_AFTER_READING = ("session_gap", "directed", "walks", "walk_length")
_READING = [name for name in names_of("read") if name not in _AFTER_READING]

STAGES = {
    stage.name: stage
    for stage in (
        Stage("clean", "Clean", 3, [*_READING, *names_of("clean")], _CLEANERS),
        # Text goes through the next four, an event log through one, and an edge list through two.
        Stage("signatures", "Sign", 2, ["dedup"]),
        Stage("dedup", "Deduplicate", 2, ["dedup"]),
        Stage("segment", "Segment", 3, names_of("segment"), [*SEGMENTERS, "regex"]),
        Stage("phrases", "FindPhrases", 1, names_of("phrases"), ["jieba"]),
        Stage("sessions", "Sessionize", 1, ["session_gap"], ["pytimeparse2"]),
        Stage("graph", "BuildGraph", 1, ["directed"]),
        Stage("walks", "Walk", 1, ["walks", "walk_length", "seed"]),
        Stage("count", "CountWords", 1),
        Stage("vocab", "BuildVocabulary", 1, names_of("count")),
        Stage("ids", "Encode", 1),
        Stage("records", "EmitRecords", 1, [n for n in names_of("emit") if n != "records"]),
    )
}
PREPARE_STAGES = [name for name in STAGES if name != "records"]
MANIFESTS = (*STAGES, "train")  # all that a run folder can have
# What a prepared corpus is fixed to. Training may take another seed than the walks had.
CORPUS_SETTINGS = [
    name
    for name in FIELDS
    if name != "seed" and any(name in STAGES[stage].settings for stage in PREPARE_STAGES)
]
