"""Lengths of time, such as 90s or 1h30m."""

from contextlib import suppress
from datetime import timedelta

import durationpy

from w2v_core.errors import UserError


def nanoseconds(gap: str) -> int:
    with suppress(durationpy.DurationError):
        if (length := durationpy.from_str(gap)) >= timedelta(0):
            return length // timedelta(microseconds=1) * 1000
    raise UserError(f"--session-gap {gap} is no length of time. Write 90s, 30m, 1h30m or 2d.")
