"""Flags and config files, made from the declarations in `Settings`."""

import argparse
import difflib
import os
import re
import tomllib
from collections.abc import Iterable
from functools import partial
from typing import Any

from pipelines.stages.table import CORPUS_SETTINGS
from w2v_core.config import FIELDS, flag, names_of
from w2v_core.errors import UserError
from w2v_core.system.urls import masked

PREPARE = [*CORPUS_SETTINGS, "seed", "workers", "runner"]
TRAIN = [name for name in names_of("emit", "train", "export", "run") if name != "runner"]
_PATHS = ("user_dict", "stop_words", "init_from")


def add_settings(
    parser: argparse.ArgumentParser, names: Iterable[str], also_remembered: Iterable[str] = ()
) -> None:
    wanted, groups = set(names), {}
    parser.add_argument("--config", metavar="FILE.toml", help="settings, which flags override")
    parser.add_argument(
        "--reset", action="extend", default=[], metavar="NAME[,NAME]",
        type=partial(_to_reset, [*sorted(wanted - {*names_of("run")}), *also_remembered]),
        help="return remembered settings to their defaults; `all` for every one",
    )  # fmt: skip
    for name in filter(wanted.__contains__, FIELDS):
        default, rules = FIELDS[name].default, FIELDS[name].metadata
        if rules["stage"] not in groups:
            groups[rules["stage"]] = parser.add_argument_group(rules["stage"])
        options: dict[str, Any] = {"type": type(default), "choices": rules["choices"] or None}
        if isinstance(default, bool):
            options = {"action": argparse.BooleanOptionalAction}
        elif not rules["choices"]:
            options["metavar"] = {int: "N", float: "X", str: "TEXT"}[type(default)]
        shown = "" if not default or "fitted" in rules["help"] else f" (default: {default})"
        groups[rules["stage"]].add_argument(
            flag(name), default=argparse.SUPPRESS, help=rules["help"] + shown, **options
        )


def _to_reset(allowed: list[str], listed: str) -> list[str]:
    if listed == "all":
        return allowed
    known = {flag(name): name for name in allowed}
    flags = [flag(name.strip(" -")) for name in listed.split(",")]
    if unknown := next((one for one in flags if one not in known), None):
        close = difflib.get_close_matches(unknown, known, n=1)
        remedy = f"Did you mean {close[0][2:]}?" if close else "See --help."
        raise argparse.ArgumentTypeError(f"this command remembers no {unknown}. {remedy}")
    return [known[one] for one in flags]


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="file, folder, glob or URL (default: as last time)",
    )
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="folder or URL")
    parser.set_defaults(beam_flags=[])


def chosen_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Flags over the config file, over None for each setting that is reset."""
    chosen = dict.fromkeys(name for name in getattr(args, "reset", ()) if name in FIELDS)
    chosen |= _read_config(args.config) if args.config else {}
    chosen |= {name: value for name, value in vars(args).items() if name in FIELDS}
    return {
        k: absolute(v) if k in _PATHS and v and isinstance(v, str) else v for k, v in chosen.items()
    }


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
