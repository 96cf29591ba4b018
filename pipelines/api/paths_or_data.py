"""Tells whether `inputs` names files or is the corpus itself.

Only strings leave any doubt. Training on a mistyped path would be a silent mistake, so they count
as texts only if they plainly are, and what is neither plainly texts nor paths is refused.
"""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, filterfalse, islice
from typing import Any

from pipelines.api.keywords import as_path, as_paths
from pipelines.api.tables import as_table, in_order, is_columnar, string_sample
from pipelines.workflows.source import Source
from w2v_core.errors import UserError

SAMPLE = 1000  # strings that are looked at
TYPED = 50  # a shorter list may be one of paths that someone typed
STRAY_PATHS = 0.05  # the share of texts that may be a bare link or file name
LONGEST_PATH = 1024

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]{{1,2}}|[^\s{_HAN}]+")  # most Chinese words have two characters
_SENTENCE_END = re.compile(r"[。！？]|[.!?][\"')”]?\s*$|\n")
# After a web address, a space starts a comment on it. In any other URL it is part of a name.
_ROOTED = re.compile(r"(?:\.{1,2}|~\w*)?/\S|[A-Za-z]:\\|https?://\S*$|(?!http)[\w+:]+://")
_PATH_END = re.compile(r"(?:[\w*\])]\.[A-Za-z][A-Za-z0-9]{0,7}|\S/\**)\Z")


def as_source(inputs: Any, data: Any) -> Source:
    if data is not None:
        if inputs is not None:
            raise UserError("Give inputs or data, not both.")
        return Source(data=as_table(data))
    if inputs is None:
        return Source()
    if isinstance(inputs, str | os.PathLike):
        return Source([_one_path(inputs)])
    if is_columnar(inputs):
        table = as_table(inputs)
        _refuse_column_of_paths(string_sample(table, SAMPLE))
        return Source(data=table)
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes):
        raise UserError(f"inputs must be paths or data, not {inputs!r:.80}.")
    rest: Iterator[Any] = in_order(inputs)
    first = list(islice(rest, SAMPLE))
    if any(isinstance(item, os.PathLike) for item in first) or _are_paths(first):
        return Source(as_paths(chain(first, rest), "Each input"))
    return Source(data=as_table(chain(first, rest)))


def _one_path(given: str | os.PathLike[str]) -> str:
    if isinstance(given, str) and not _is_like_path(given) and _is_like_text(given, among=1):
        raise UserError(
            f"inputs is one string, so it must be a path, and there is no {given[:60]!r}. To train "
            "on the text itself, give it as data=[text]."
        )
    return as_path(given, "inputs")


def _are_paths(items: Sequence[Any]) -> bool:
    strings = [item for item in items if isinstance(item, str) and item.strip()]
    count = len(strings)
    if not count:
        return False
    paths = [s for s in strings if _is_like_path(s) or (count < TYPED and _is_near_a_file(s))]
    others = list(filterfalse(set(paths).__contains__, strings))
    texts = [s for s in others if _is_like_text(s, among=count)]
    if len(paths) >= count / 2 and not texts:
        return True  # listing them reports any that does not exist
    if len(paths) <= STRAY_PATHS * count and len(texts) > count / 2:
        return False
    if paths:
        doubt = f"{paths[0][:60]!r} looks like a path, and {(texts or others)[0][:60]!r} does not"
    else:
        doubt = f"{min(others, key=len)[:60]!r} may be a short text, or a path that does not exist"
    raise UserError(
        f"Cannot tell whether inputs holds paths or texts: {doubt}. Give texts as data=[...], or "
        "paths as pathlib.Path objects."
    )


def _refuse_column_of_paths(strings: Sequence[str]) -> None:
    paths = list(filter(_is_like_path, strings))
    if len(paths) > len(strings) / 2:
        raise UserError(
            f"inputs is a column of what look like paths, such as {paths[0][:60]!r}. To read those "
            "files, give them as a list. To train on the column itself, give it as data."
        )


def _is_like_path(string: str) -> bool:
    """Whether it exists, or begins or ends as a path does. Nothing is opened."""
    if len(string) > LONGEST_PATH or "\0" in string:
        return False
    if os.path.lexists(string) or _ROOTED.match(string):
        return True
    folder, slash, _ = string.partition("/")
    if slash and os.path.isdir(folder):
        return True
    if "://" in string or _SENTENCE_END.search(string):
        return False
    return bool(_PATH_END.search(string) or (slash and " " not in string))


def _is_like_text(string: str, among: int) -> bool:
    """A few words could name a folder. The longer the list, the less likely it is that they do."""
    words = len(_WORD.findall(string[:LONGEST_PATH]))
    if among >= TYPED:
        return words >= 2
    if _SENTENCE_END.search(string):
        return words >= 3
    return words >= (12 if among < 10 or "/" in string else 5)


def _is_near_a_file(string: str) -> bool:
    """Whether it is nearly the name of something in the working folder, as a typo would be."""
    name = string.strip().partition("/")[0][:LONGEST_PATH]
    with suppress(OSError):
        return bool(difflib.get_close_matches(name, os.listdir(), n=1, cutoff=0.85))
    return False
