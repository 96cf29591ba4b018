"""One thing that a diagnosis says."""

import logging
from typing import NamedTuple

log = logging.getLogger(__name__)


class Finding(NamedTuple):
    kind: str
    message: str  # what was seen, then what to change


def announce(findings: list[Finding]) -> None:
    for finding in findings:
        log.warning("diagnosis (%s): %s", *finding)
