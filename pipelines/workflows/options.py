"""The settings that each workflow takes, and how a config file, resets and choices combine."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pipelines.stages.table import CORPUS_SETTINGS
from w2v_core.config import FIELDS, names_of
from w2v_core.errors import UserError
from w2v_core.system.urls import masked

SETTINGS_OF = {
    # It only remembers those of later stages, for the commands that follow it.
    "prepare": [*CORPUS_SETTINGS, *names_of("emit", "train", "export"), "workers", "runner"],
    "train": [name for name in names_of("emit", "train", "export", "run") if name != "runner"],
    "run": [name for name in FIELDS if name not in names_of("release")],
    "update": list(FIELDS),
}
_PATHS = ("user_dict", "stop_words", "init_from")


def combine_settings(
    values: Mapping[str, Any], config: str | None = None, reset: Iterable[str] = ()
) -> dict[str, Any]:
    """`values` over the config file, over None for each setting that is reset."""
    chosen = dict.fromkeys(name for name in reset if name in FIELDS)
    chosen |= _read_config(config) if config else {}
    chosen |= values
    return {
        k: absolute(v) if k in _PATHS and v and isinstance(v, str) else v for k, v in chosen.items()
    }


def names_to_reset(listed: str, settings: Iterable[str], others: Sequence[str] = ()) -> list[str]:
    """Reads `all`, or comma-separated names of `settings` and of `others` that are remembered."""
    allowed = [*sorted({*settings} - {*names_of("run")}), *others]
    if listed == "all":
        return allowed
    known = {name.replace("_", "-"): name for name in allowed}
    wanted = [name.strip(" -").replace("_", "-") for name in listed.split(",")]
    for name in wanted:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"Did you mean {known[close[0]]}?" if close else "See --help."
            raise UserError(f"{name} is no setting that this command remembers. {remedy}")
    return [known[name] for name in wanted]


def absolute(url: str) -> str:
    """A folder remembers its paths, and may next be run from somewhere else."""
    return url if "://" in url else os.path.abspath(os.path.expanduser(url))


def _read_config(url: str) -> dict[str, Any]:
    from w2v_core.text.decoding import read_text

    text = read_text(url)
    try:
        return {k.replace("-", "_"): value for k, value in tomllib.loads(text).items()}
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows what an editor hides, such as a no-break space.
        at = re.search(r"at line (\d+)", str(error))
        line = masked(text.split("\n")[int(at[1]) - 1 if at else -1])
        raise UserError(
            f"{url} is not valid TOML: {error}, in {line[:80]!r}. Write lines of name = value, "
            "with text and paths in 'single quotes', and true or false in lower case."
        ) from None
