import subprocess

import numpy as np

from tests.helpers import W2V
from w2v_core import KeyedVectors

DETERMINISTIC = ("--deterministic", "--workers", 2, "--checkpoint-every", 0)


def attempt(*args, **options):
    """Runs a command that may fail, but only with a message. Returns that, or None on success."""
    done = subprocess.run([W2V, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode in (0, 2) and "Traceback" not in done.stderr, done.stderr
    return done.stderr if done.returncode else None


def same_vectors(one, other):
    one, other = KeyedVectors.load(one), KeyedVectors.load(other)
    return one.index_to_key == other.index_to_key and np.array_equal(one.vectors, other.vectors)
