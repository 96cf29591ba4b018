"""The driver as a child process of a Python program."""

import os
import signal
from collections.abc import Callable
from typing import Any

from w2v_core.run.child import serve


def _load() -> Callable[[dict[str, Any]], str | None]:
    # The caller may ignore these for itself. Here they are how it, or its death, stops the work.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    from pipelines.api.dispatch import dispatch

    return dispatch


if __name__ == "__main__":
    serve(_load, orphaned=lambda: os.kill(os.getpid(), signal.SIGTERM))
