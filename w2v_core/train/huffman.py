"""The Huffman tree of hierarchical softmax."""

from typing import NamedTuple

import numpy as np

from w2v_core.jit.cache import cached


class Paths(NamedTuple):
    """Word w's path from the root is `nodes[offsets[w]:offsets[w + 1]]`, as output rows."""

    offsets: np.ndarray  # int64
    nodes: np.ndarray  # int32
    signs: np.ndarray  # float32: +1 or -1 for the branch that is taken at each node


NO_PATHS = Paths(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


def huffman_paths(counts: np.ndarray, first_row: int) -> Paths:
    """The root is row `first_row`, and busier nodes come before quieter ones."""
    return Paths(*_paths(counts.astype(np.int64), np.argsort(counts, kind="stable"), first_row))


@cached(nogil=True)
def _paths(
    counts: np.ndarray, rarest_first: np.ndarray, first_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    words = len(counts)
    root = 2 * words - 2
    weights = np.concatenate((counts, np.zeros(words - 1, np.int64)))
    parents, branches = np.zeros(root + 1, np.int64), np.zeros(root + 1, np.float32)
    # Nodes are made in order of weight, so two queues do the work of a heap.
    leaf, node = 0, words
    for parent in range(words, root + 1):
        for branch in (1, -1):
            if leaf < words and (node == parent or weights[rarest_first[leaf]] <= weights[node]):
                child, leaf = rarest_first[leaf], leaf + 1
            else:
                child, node = node, node + 1
            parents[child], branches[child] = parent, branch
            weights[parent] += weights[child]

    depths = np.zeros(root + 1, np.int64)
    for child in range(root - 1, -1, -1):
        depths[child] = depths[parents[child]] + 1
    offsets = np.concatenate((np.zeros(1, np.int64), np.cumsum(depths[:words])))
    nodes, signs = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    for word in range(words):
        child = word
        for step in range(offsets[word + 1] - 1, offsets[word] - 1, -1):
            nodes[step], signs[step] = first_row + root - parents[child], branches[child]
            child = parents[child]
    return offsets, nodes, signs
