"""Flags and config files, made from the declarations in `Settings`."""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from pipelines.workflows.options import combine_settings, names_to_reset
from w2v_core.config import FIELDS, flag
from w2v_core.errors import UserError


def add_settings(
    parser: argparse.ArgumentParser, names: Iterable[str], also_remembered: Sequence[str] = ()
) -> None:
    wanted, groups = set(names), {}
    parser.add_argument("--config", metavar="FILE.toml", help="settings, which flags override")
    parser.add_argument(
        "--reset", action="extend", default=[], metavar="NAME[,NAME]",
        type=partial(_to_reset, wanted, also_remembered),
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


def _to_reset(settings: set[str], others: Sequence[str], listed: str) -> list[str]:
    try:
        return names_to_reset(listed, settings, others)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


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
    flags = {name: value for name, value in vars(args).items() if name in FIELDS}
    return combine_settings(flags, args.config, getattr(args, "reset", ()))
