"""The version of the code behind each stage. It is part of every key, so that after an upgrade no
part that the old code made is mixed with those of the new."""

import unicodedata
from functools import cache
from importlib.metadata import version

from pipelines.stages.table import SEGMENTERS, STAGES
from w2v_core.errors import UserError
from w2v_core.store.files import fingerprint


def versioned(stage: str, key: str) -> str:
    """Records keep their key: the trainer looks them up by it, and checks them against the ids."""
    return key if stage == "records" else fingerprint(key, _version(stage))


@cache
def essentials() -> str:
    """What a cluster's workers, which have their own installation, must share with the driver."""
    revisions = ".".join(str(stage.revision) for stage in STAGES.values())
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
    revision, libraries = STAGES[stage].revision, STAGES[stage].libraries
    return fingerprint(revision, list(map(version, libraries)), unicodedata.unidata_version)
