"""The version of the code behind each stage. It is part of every key, so that after an upgrade no
part that the old code made is mixed with those of the new."""

import unicodedata
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from pipelines.stages.table import SEGMENTERS, STAGES
from w2v_core.errors import UserError
from w2v_core.store.files import fingerprint


class Code(NamedTuple):
    essentials: str  # what a cluster's workers, which have their own installation, must share
    versions: dict[str, str]  # by stage

    def require_installed(self) -> None:
        """Or a worker would store its own tokens under the key of the driver's."""
        if self.essentials != _essentials():
            raise UserError(
                f"A worker has {_essentials()}, but the driver has {self.essentials}. "
                "Build the workers' image again, or install the same versions on both."
            )


def installed_code() -> Code:
    libraries = {name: version(name) for name in {n for s in STAGES.values() for n in s.libraries}}
    versions = {
        name: fingerprint(
            stage.revision,
            [libraries[each] for each in stage.libraries],
            unicodedata.unidata_version,
        )
        for name, stage in STAGES.items()
    }
    return Code(_essentials(), versions)


@cache
def _essentials() -> str:
    revisions = ".".join(str(stage.revision) for stage in STAGES.values())
    return ", ".join([f"w2v stages {revisions}", *(f"{n} {version(n)}" for n in SEGMENTERS)])
