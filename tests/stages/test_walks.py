import random
from collections import Counter
from itertools import pairwise

from tests.helpers import w2v

FLAGS = ("--source-field", 1, "--target-field", 2, "--min-count", 1)


def walks(source, folder, *flags):
    w2v("prepare", source, "-o", folder, *FLAGS, *flags)
    return [line.split() for line in w2v("inspect", folder, "sentences").stdout.splitlines()]


def test_walks_cross_partitions_along_edges_and_depend_only_on_the_seed(tmp_path):
    rng, edges = random.Random(0), set()
    (source := tmp_path / "in").mkdir()
    for file in range(5):  # each is padded to fill a unit, and five units make two partitions
        pairs = [(f"n{rng.randrange(99)}", f"n{rng.randrange(99)}") for _ in range(50)]
        lines = [f"{start},{end},{'x' * 85_000}\n" for start, end in pairs]
        (source / f"{file}.csv").write_text("source,target,pad\n" + "".join(lines))
        edges |= {*pairs, *(pair[::-1] for pair in pairs)}

    found = walks(source, tmp_path / "a", "--workers", 2)
    assert len(list(tmp_path.glob("a/graph/*"))) == 2
    assert Counter(walk[0] for walk in found) == {node: 10 for node, _ in edges}
    assert {len(walk) for walk in found} == {40}
    assert {step for walk in found for step in pairwise(walk)} == edges
    assert walks(source, tmp_path / "b", "--workers", 1) == found
    assert walks(source, tmp_path / "b", "--seed", 2) != found


def test_directed_walks_weigh_repeated_edges_and_stop_at_dead_ends(tmp_path):
    (edges := tmp_path / "graph.txt").write_text("# A small graph\n007 7\n007 7\n007 7\n007 A\n")
    found = Counter(map(tuple, walks(edges, tmp_path / "out", "--directed", "--walks", 2000)))
    assert found.keys() == {("007", "7"), ("007", "A"), ("7",), ("A",)}
    assert 1400 < found["007", "7"] < 1600
