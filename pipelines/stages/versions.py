"""The version of the code behind each stage. It is part of every key, so that after an upgrade no
part that the old code made is mixed with those of the new."""

import unicodedata
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from w2v_core.errors import UserError
from w2v_core.store.files import fingerprint


class Code(NamedTuple):
    revision: int  # raise it with any change to what the stage writes
    libraries: tuple[str, ...] = ()  # whose upgrades can change that too


SEGMENTERS = ("jieba", "rjieba")
CODE = {
    "clean": Code(2, ("chardet", "cmarkgfm", "ftfy", "lxml", "opencc", "python-dateutil", "regex")),
    "signatures": Code(2),
    "dedup": Code(2),
    "segment": Code(2, (*SEGMENTERS, "regex")),
    "graph": Code(1),
    "count": Code(1),
    "vocab": Code(1),
    "ids": Code(1),
}


def versioned(stage: str, key: str) -> str:
    """Records keep their key: the trainer looks them up by it, and checks them against the ids."""
    return key if stage == "records" else fingerprint(key, _version(stage))


@cache
def essentials() -> str:
    """What a cluster's workers, which have their own installation, must share with the driver."""
    revisions = ".".join(str(code.revision) for code in CODE.values())
    return ", ".join([f"w2v stages {revisions}", *(f"{n} {version(n)}" for n in SEGMENTERS)])


def require_same_code(drivers: str) -> None:
    """Or a worker would store its own tokens under the key of the driver's."""
    if drivers != essentials():
        raise UserError(
            f"A worker has {essentials()}, but the driver has {drivers}. "
            "Build the workers' image again, or install the same versions on both."
        )


@cache
def _version(stage: str) -> str:
    revision, libraries = CODE[stage]
    return fingerprint(revision, list(map(version, libraries)), unicodedata.unidata_version)
