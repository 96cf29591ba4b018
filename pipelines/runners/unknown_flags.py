"""Explains an argument that neither the command nor its runner takes."""

import difflib
from collections.abc import Iterable

from w2v_core.config import FIELDS, flag
from w2v_core.errors import UserError

_SWITCHES = [name for name, spec in FIELDS.items() if isinstance(spec.default, bool)]
_OURS = [*map(flag, FIELDS), *(flag(f"no_{name}") for name in _SWITCHES), "--config", "--output"]


def unknown_flag(argument: str, remedy: str, others: Iterable[str] = ()) -> UserError:
    """Suggests the closest of our flags and `others`, or else `remedy`."""
    name = argument.partition("=")[0]
    if not name.startswith("-"):
        return UserError(f"{argument} follows no flag that takes it. Put paths before the flags.")
    if name in _OURS:
        return UserError(f"{name} does not apply to this command. See its --help.")
    close = difflib.get_close_matches(name, [*_OURS, *others], n=1, cutoff=0.8)
    return UserError(f"Unknown flag {name}. {f'Did you mean {close[0]}?' if close else remedy}")


def looks_like_ours(name: str) -> bool:
    """Our flags join words with hyphens, and Beam's with underscores."""
    return "-" in name[2:] or bool(difflib.get_close_matches(name, _OURS, n=1, cutoff=0.8))
