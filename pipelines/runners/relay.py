"""Brings a worker's error to the driver, which hears of a failed job only as a piece of text."""

import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from w2v_core.errors import DamagedError, UserError

_KINDS = (DamagedError, UserError, OSError)  # what the command line reports, narrowest first
_ENVELOPE = re.compile(r"w2v-error<(\d):([\w%.~/-]+)>", re.ASCII)


def call_relaying(call: Callable[[Any], Any], element: Any) -> Any:
    """The job must still fail: a later step would commit a part that lacks this step's rows."""
    try:
        return call(element)
    except _KINDS as error:
        kind = [isinstance(error, kind) for kind in _KINDS].index(True)
        arguments: list[Any] = [str(error)]
        if isinstance(error, OSError) and error.errno:
            arguments = [error.errno, error.strerror, error.filename]
        # Quoted, so that no runner's escaping or choice of encoding can change it.
        content = quote(json.dumps(arguments, default=str))
        raise RuntimeError(f"w2v-error<{kind}:{content}>") from error


def relayed_error(report: str) -> Exception | None:
    """The error that `call_relaying` put into a runner's report, if there is one."""
    found = _ENVELOPE.search(report)
    return _KINDS[int(found[1])](*json.loads(unquote(found[2]))) if found else None
