"""What this process may use of the machine."""

import os


def default_workers() -> int:
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(cores) or os.cpu_count() or 1
