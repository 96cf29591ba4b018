"""The version of the code behind each stage. It is part of every key, so that after an upgrade no
part that the old code made is mixed with those of the new."""

import unicodedata
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from w2v_core.store.files import fingerprint


class Code(NamedTuple):
    revision: int  # raise it with any change to what the stage writes
    libraries: tuple[str, ...] = ()  # whose upgrades can change that too


CODE = {
    "clean": Code(2, ("chardet", "cmarkgfm", "ftfy", "lxml", "opencc", "python-dateutil", "regex")),
    "signatures": Code(2),
    "dedup": Code(2),
    "segment": Code(2, ("jieba", "regex", "rjieba")),
    "graph": Code(1),
    "count": Code(1),
    "vocab": Code(1),
    "ids": Code(1),
}


def versioned(stage: str, key: str) -> str:
    """Records keep their key: the trainer looks them up by it, and checks them against the ids."""
    return key if stage == "records" else fingerprint(key, _version(stage))


@cache
def _version(stage: str) -> str:
    revision, libraries = CODE[stage]
    return fingerprint(revision, list(map(version, libraries)), unicodedata.unidata_version)
