"""Lengths of time, such as 90s or 1h30m."""

import pytimeparse2

from w2v_core.errors import UserError


def nanoseconds(gap: str) -> int:
    seconds = pytimeparse2.parse(gap)
    has_unit = gap.strip()[-1:].isalpha()  # 30 and 1:30 could be minutes as well as seconds
    least = 0 if gap.startswith("0") else 1e-9  # the library takes a garbled 1.2.3s for 0
    if not (has_unit and isinstance(seconds, int | float) and seconds >= least):
        raise UserError(f"--session-gap {gap} is no length of time. Write 90s, 30m, 1h30m or 2d.")
    return round(seconds * 1e9)
