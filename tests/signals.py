"""A shell's background job ignores Ctrl-C, and one under nohup SIGHUP, and so would the tests."""

import signal
from contextlib import contextmanager


@contextmanager
def heeded(number):
    previous = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, previous)
