"""python -m benchmarks DATA [NAME...]. Run it on an idle machine."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    dedup,
    grid,
    hardware,
    headline,
    interfaces,
    large,
    phrases,
    quality,
    replicas,
    subwords,
    tradeoff,
    updates,
)
from benchmarks.harness import Data

BENCHMARKS = {
    "training": headline.training,
    "raw-text": headline.raw_text,
    "footprint": headline.footprint,
    "interfaces": interfaces.run,
    "quality": quality.run,
    "overhead": quality.overhead,
    "subwords": subwords.run,
    "terms": phrases.terms,
    "phrases": phrases.python,
    "grid": grid.run,
    "sizes": grid.run_sizes,
    "tradeoff": tradeoff.run,
    "hardware": hardware.run,
    "ranks-speed": replicas.speed,
    "ranks-quality": replicas.quality,
    "updates": updates.run,
    "large": large.run,
    "dedup": dedup.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has corpus/en, corpus/zh, eval/en and eval/zh")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    parser.add_argument("--psgnscc", default="", metavar="PROGRAM", help="time this peer too")
    parser.add_argument("--fasttext", default="", metavar="PROGRAM", help="and this one")
    parser.add_argument("--turns", type=int, default=3, help="of `training` and `raw-text`")
    args = parser.parse_args()
    if unknown := set(args.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    with TemporaryDirectory() as work:
        data = Data(args.data, Path(work), args.psgnscc, args.fasttext, args.turns)
        for name in args.names or BENCHMARKS:
            print(f"\n## {name}", flush=True)
            before = hardware.whole_cores()
            BENCHMARKS[name](data)
            print(f"\nWhole cores: {before:.1f} before, {hardware.whole_cores():.1f} after.")


if __name__ == "__main__":
    main()
