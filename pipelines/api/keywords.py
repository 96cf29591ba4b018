"""Checks a call's keywords, and turns them into the plain values that a command line gives."""

import difflib
import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from pipelines.workflows.options import SETTINGS_OF, names_to_reset
from w2v_core.config import FIELDS, checked, plain
from w2v_core.errors import UserError, require_whole

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

_SWITCHES = ("stability", "trial", "full")
_BENCHMARKS = ("analogy", "pairs", "synonyms", "classify", "next_item")
_LISTS = ("text_field", "watch_words")  # comma-separated on a command line
_ELSEWHERE = {
    "watch": "Call update() in a loop: with nothing new, it returns the current release.",
    "trial": "Only run() makes a trial.",
    "stability": "Only run() measures it.",
    "full": "It belongs to update(); run() always trains from scratch.",
    **dict.fromkeys(_BENCHMARKS, "There are no vectors to score yet. Give it to run()."),
}
_FROM_GENSIM = {
    "sg": 'model="skipgram" or "cbow"',
    "size": "vector_size",
    "iter": "epochs",
    "max_final_vocab": "max_vocab",
    "shrink_windows": "fixed_window",
    "sentences": "data",
    "corpus_file": "inputs",
}


def checked_settings(
    workflow: str, given: Mapping[str, Any], others: Iterable[str]
) -> dict[str, Any]:
    """`others` are the function's other keywords, which a misspelt name may also have meant."""
    settings = {}
    for name, value in given.items():
        if name not in SETTINGS_OF[workflow]:
            remedy = _remedy(workflow, name, [*others, "inputs", "output", "data", "verbose"])
            raise UserError(f"{workflow}() takes no keyword {name!r}. {remedy}")
        settings[name] = None if value is None else checked(name, _as_text(name, value))
    return settings


def checked_options(workflow: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that are not settings, by the names that the commands give them."""
    benchmarks = given.get("benchmarks", {})
    resets = _listed(given["reset"])
    gates = list(benchmarks) if workflow == "update" else []  # no other workflow remembers them
    options = {
        "benchmarks": [
            (kind, url)
            for kind, urls in benchmarks.items()
            for url in as_paths(urls, kind.replace("-", "_"))
        ],
        "config": given["config"] and as_path(given["config"], "config"),
        "reset": resets and names_to_reset(resets, SETTINGS_OF[workflow], gates),
        "beam_flags": _beam_flags(given["beam_options"] or {}),
    }
    if workflow != "prepare" and "--dry_run" in options["beam_flags"]:
        raise UserError("A dry run makes no vectors to return. Give dry_run to prepare().")
    for name in _SWITCHES:
        options[name] = plain(given.get(name, False))
        if not isinstance(options[name], bool):
            raise UserError(f"{name} must be True or False, not {given[name]!r}.")
    return options


def keywords_of(options: Mapping[str, Any]) -> list[str]:
    kinds = _BENCHMARKS if "benchmarks" in options else ()
    return [*options.keys() - {"benchmarks"}, *kinds]


def as_path(value: Any, keyword: str) -> str:
    if not (isinstance(value, str | os.PathLike) and os.fspath(value)):
        raise UserError(f"{keyword} must be a path or a URL, not {value!r:.80}.")
    return require_whole(os.fsdecode(value))


def as_paths(values: Any, keyword: str) -> list[str]:
    if values is None:
        return []
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [as_path(value, keyword) for value in (values if is_many else [values])]


def _remedy(workflow: str, name: str, others: list[str]) -> str:
    if name in _ELSEWHERE:
        return _ELSEWHERE[name]
    if name in FIELDS:
        takers = [f"{one}()" for one in ("run", "update") if name in SETTINGS_OF[one]]
        return f"It applies only to {' and '.join(takers)}."
    if name in _FROM_GENSIM:
        return f"Use {_FROM_GENSIM[name]}."
    if name.startswith("no_") and name[3:] in FIELDS:
        return f"Use {name[3:]}=False."
    if close := difflib.get_close_matches(name, [*SETTINGS_OF[workflow], *others], n=1, cutoff=0.7):
        return f"Did you mean {close[0]}?"
    return "docs/settings.md lists the settings. Beam's own options go in beam_options."


def _as_text(name: str, value: Any) -> Any:
    """Accepts the Python value for a setting that a command line has to spell as text."""
    value = plain(value)
    if name == "session_gap" and isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if name.endswith("_field") and type(value) is int:  # pandas numbers columns that have no name
        return str(value)
    if name in _LISTS and isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return value


def _listed(value: Any) -> str:
    if not isinstance(value, str | list | tuple | set | None):
        raise UserError(f"reset must be a name or a list of names, not {value!r:.80}.")
    return value if isinstance(value, str) else ",".join(map(str, value or ()))


def _beam_flags(options: Any) -> list[str]:
    if not isinstance(options, Mapping):
        raise UserError('beam_options must be a dict, such as {"flink_master": "host:8081"}.')
    flags = []
    for name, values in options.items():
        flag = "--" + str(name).lstrip("-")
        for value in map(plain, values if isinstance(values, list | tuple) else [values]):
            if isinstance(value, Mapping):  # such as environment_config
                value = json.dumps(value)
            if value is not None and value is not False:
                flags.append(flag if value is True else f"{flag}={value}")
    return flags
