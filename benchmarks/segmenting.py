"""python -m benchmarks.segmenting FILE... Our agreement with `jieba.lcut` on a text a line."""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import jieba

from w2v_core.config import Settings
from w2v_core.text.alphabet import HAN
from w2v_core.text.clean import Cleaner
from w2v_core.text.rules import TextRules
from w2v_core.text.tokenize import Tokenizer

LINES = 20_000
# A difference belongs to the first class that its text matches.
CLASSES = {
    "a name keeps its number": rf"^(?:{HAN}|[a-z])[^.,%]*\d$",
    "a number keeps its commas": r"\d,\d",
    "a sign is cut off": r"[%+#&_-]",
    "full stops and apostrophes": r"[.']",
    "other alphabets": rf"(?![a-z\d]|{HAN})\w",
    "Chinese beside Latin letters or digits": r"[a-z\d]",
    "Chinese alone": "",
}


def differences(ours: list[str], theirs: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The stretches between shared boundaries that the two cut differently."""
    our_ends, their_ends = (
        {end: count for count, end in enumerate(accumulate(map(len, tokens), initial=0))}
        for tokens in (ours, theirs)
    )
    for start, end in pairwise(sorted(our_ends.keys() & their_ends.keys())):
        a, b = ours[our_ends[start] : our_ends[end]], theirs[their_ends[start] : their_ends[end]]
        if a != b:
            yield a, b


def words_in(tokens: list[str]) -> int:
    return sum(any(map(str.isalpha, token)) for token in tokens)


def compare(path: Path) -> None:
    """jieba gets each line in its own case, and neither side drops anything."""
    clean = Cleaner(Settings(fold_case=False))
    tokenizer = Tokenizer(TextRules(Settings(drop_symbols=False, drop_numbers=False)))
    total, differing = 0, Counter[str]()
    examples: dict[str, Counter[str]] = defaultdict(Counter)
    for line in map(clean, path.read_text("utf-8").splitlines()[:LINES]):
        theirs = [token.lower() for token in jieba.lcut(line) if token.strip()]
        ours = [token for sentence in tokenizer.sentences(line) for token in sentence]
        total += words_in(theirs)
        for a, b in differences(ours, theirs):
            if words := words_in(b):
                kind = next(k for k, pattern in CLASSES.items() if re.search(pattern, "".join(a)))
                differing[kind] += words
                examples[kind][f"{' '.join(b)} → {' '.join(a)}"] += 1
    print(
        f"{path.name}: {1 - differing.total() / total:.2%} of jieba's {total:,} words are ours too"
    )
    for kind, words in differing.most_common():
        shown = "; ".join(example for example, _ in examples[kind].most_common(12))
        print(f"  {words / total:.3%} {kind}: {shown}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    for path in parser.parse_args().files:
        compare(path)


if __name__ == "__main__":
    main()
