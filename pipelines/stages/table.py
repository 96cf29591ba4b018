"""Every stage, declared once and in order: its name, its version and its settings."""

from typing import NamedTuple

from w2v_core.config import names_of


class Stage(NamedTuple):
    name: str  # of its folder and its manifest
    title: str  # of its step in a runner's console
    revision: int  # raise it with any change to what the stage writes
    settings: tuple[str, ...] = ()  # the groups of `Settings` that it reads
    libraries: tuple[str, ...] = ()  # whose upgrades can change what it writes


SEGMENTERS = ("jieba", "rjieba")
_CLEANERS = ("chardet", "cmarkgfm", "ftfy", "lxml", "opencc", "python-dateutil", "regex")

STAGES = {
    stage.name: stage
    for stage in (
        Stage("clean", "Clean", 2, ("read", "clean"), _CLEANERS),
        Stage("signatures", "Sign", 2, ("dedup",)),
        Stage("dedup", "Deduplicate", 2, ("dedup",)),
        Stage("segment", "Segment", 2, ("segment",), (*SEGMENTERS, "regex")),
        Stage("graph", "BuildGraph", 1, ("read",)),
        Stage("count", "CountWords", 1),
        Stage("vocab", "BuildVocabulary", 1, ("count",)),
        Stage("ids", "Encode", 1),
        Stage("records", "EmitRecords", 1, ("emit",)),
    )
}
MANIFESTS = (*STAGES, "train")  # all that a run folder can have
CORPUS_SETTINGS = names_of(
    *(group for stage in STAGES.values() if stage.name != "records" for group in stage.settings)
)
