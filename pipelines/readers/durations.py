"""Lengths of time, such as 90s or 1h30m."""

import re

from w2v_core.errors import UserError

SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hour hours",
        86_400: "d day days",
        604_800: "w week weeks",
    }.items()
    for name in names.split()
}
AMOUNT = re.compile(r"(\d+(?:\.\d+)?) *([a-z]+) *")


def nanoseconds(gap: str) -> int:
    amounts = AMOUNT.findall(gap.lower())
    if AMOUNT.sub("", gap.lower()) or any(unit not in SECONDS for _, unit in amounts):
        raise UserError(f"--session-gap {gap} is no length of time. Write 90s, 30m, 1h30m or 2d.")
    return round(sum(float(amount) * SECONDS[unit] for amount, unit in amounts) * 1e9)
