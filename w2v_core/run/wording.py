"""Rewords messages for a Python caller: `--min-count 5` becomes `min_count=5`.

Every message is written once, with flags, wherever it arises. It is reworded where it leaves for a
Python program, so it does not matter which process wrote it, or whether a folder had stored it.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from w2v_core.config import FIELDS, flag
from w2v_core.errors import StoppedError, UserError

# The default of each keyword, which tells what kind of value may follow its flag.
_DEFAULTS = {name: spec.default for name, spec in FIELDS.items()} | {
    **dict.fromkeys(("trial", "stability", "full"), False),
    **dict.fromkeys(
        ("config", "reset", "analogy", "pairs", "synonyms", "classify", "next_item"), ""
    ),
}
_KEYWORDS = {flag(name): name for name in _DEFAULTS}
_SWITCHED_OFF = {flag(f"no_{name}"): name for name in FIELDS if isinstance(_DEFAULTS[name], bool)}
# Beam joins the words of a flag with underscores. These have only one word.
_BEAM_WORDS = ("--parallelism", "--project", "--region", "--streaming", "--update")
_PHRASES = {
    "`w2v prepare`": "`prepare()`",
    "`w2v run`": "`run()`",
    "`w2v update`": "`update()`",
    "`w2v run --help`": "`help(pipelines.run)`",
    "See --help": "See docs/python.md",
    "See its --help": "See docs/python.md",
    "Unknown flag": "Unknown option",
    "Give -o a": "Give output a",
    "Run the same command": "Make the same call",
    "run the same command": "make the same call",
    "this command": "this call",
    "all its flags": "all its keywords",
    "w2v's flags": "w2v's keywords",
    "true or false, not": "True or False, not",
}
# What our sentences say after a flag that takes any text. Another word there is the flag's value.
_PROSE = {
    "a", "and", "applies", "both", "describe", "does", "for", "has", "if", "is", "must", "names",
    "one", "or", "removed", "to", "was", "with",
}  # fmt: skip

_QUOTED = r"""(?<!\w) (?: '(?:[^'\\\n]|\\.)*' | "(?:[^"\\\n]|\\.)*" ) (?!\w)"""
# The user's own text: a quotation, a shell command, a table's example of a column, or a path. A
# path may have spaces, so it runs to its suffix if there is one in the same clause.
_VERBATIM = rf"""{_QUOTED} | `[^`\n]*` | \n[ ][ ].*
    | (?<!\S) (?: / | \w+:// ) (?: (?: (?![.,:;][ ]) . )*? \.[a-zA-Z]\w* (?![^\s.,:;)]) | \S* )"""
_FLAG = re.compile(r"--[a-z][\w-]*(?:=(?P<value>[A-Z:]+))?")
_NUMBER = re.compile(r" (-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?!\w|\.\w)")
_WORD = re.compile(r""" ((?:'[^'\n]*'|"'")+|(?!--|\()\S*[^\s.,;:)])""")  # as a shell would read it


def with_keywords(
    message: str, given: Iterable[str] = (), renamed: Mapping[str, str] | None = None
) -> str:
    """`message` with keywords in the place of flags.

    Args:
        message: An error, a log line or a diagnosis.
        given: Text that the caller passed in, which stays as it is wherever it appears.
        renamed: The caller's keyword for each setting that it knows by another name.
    """
    given = set(given)
    # Only text that could be taken for our own wording needs guarding.
    own = [text for text in given if re.search(r"(?<!\S)--[a-z]", text)]
    guarded = "|".join(map(re.escape, sorted(own, key=len, reverse=True))) or "(?!)"
    landmarks = re.compile(
        rf"""(?P<phrase> {"|".join(map(re.escape, _PHRASES))} ) | {guarded} | {_VERBATIM}
        | (?P<flag> (?<![^\s(]) --[a-z] )""",
        re.VERBOSE,
    )
    pieces, done = [], 0
    while found := landmarks.search(message, done):
        new, end = _PHRASES[found[0]] if found["phrase"] else found[0], found.end()
        if found["flag"]:
            new, end = _reworded_flag(message, found.start(), given, renamed or {})
        pieces += [message[done : found.start()], new]
        done = end
    return "".join([*pieces, message[done:]])


@contextmanager
def errors_with_keywords(
    given: Iterable[str] = (), renamed: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Rewords the errors that leave a block, or a function that it decorates."""
    try:
        yield
    except (UserError, StoppedError) as error:
        error.args = (with_keywords(str(error), given, renamed),)
        raise


def _reworded_flag(
    message: str, start: int, given: set[str], renamed: Mapping[str, str]
) -> tuple[str, int]:
    """The keyword for the flag at `start`, with its value if one follows, and where they end."""
    found = _FLAG.match(message, start)
    assert found
    name, end = found[0].partition("=")[0], found.end()
    if name in _SWITCHED_OFF:
        return f"{_SWITCHED_OFF[name]}=False", end
    if name not in _KEYWORDS:
        if "_" not in name and name not in _BEAM_WORDS:
            return found[0], end
        value = f'="{found["value"]}"' if found["value"] else ""
        return f'beam_options["{name[2:]}"]{value}', end
    setting = _KEYWORDS[name]
    keyword, default = renamed.get(setting, setting), _DEFAULTS[setting]
    if isinstance(default, bool):
        return keyword if message.startswith(" must be", end) else f"{keyword}=True", end
    if not isinstance(default, str):
        number = _NUMBER.match(message, end)
        return (f"{keyword}={number[1]}", number.end()) if number else (keyword, end)
    if (word := _WORD.match(message, end)) and _is_value(setting, word[1], given):
        text = shlex.split(word[1])[0] if word[1][0] == word[1][-1] == "'" else word[1]
        return f"{keyword}={text!r}" if '"' in text else f'{keyword}="{text}"', word.end()
    return keyword, end


def _is_value(setting: str, word: str, given: set[str]) -> bool:
    if setting in FIELDS and (choices := FIELDS[setting].metadata["choices"]):
        return word in choices
    return word not in _PROSE or word in given
