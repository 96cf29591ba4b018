"""What the fork server of the local runner does once, for all its workers. Only it imports this."""

import atexit
import gc
import os
import signal
from importlib import import_module

from w2v_core.system.memory import collect_seldom

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to report
collect_seldom()
for module in ("pipelines.stages.stored.prepare", "numba"):
    import_module(module)
gc.freeze()  # so that no worker's collector writes to these pages, which would copy them
# The server shares the driver's stderr, whose reader would wait while it unloads all of this.
atexit.register(os._exit, 0)
