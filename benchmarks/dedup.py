"""What deduplication keeps of text that is partly repeated, and how many edited copies it finds."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np

from benchmarks.harness import W2V, Data, print_table, timed

SENTENCES, PARAGRAPHS = 5000, 1000
WORD = {"en": r"\S+ ", "zh": r"[^，。]+."}  # a window over Chinese moves a clause at a time


def prepared(data: Data, lines: Iterable[str], *flags: str) -> Counter[str]:
    source, folder = data.work / "dedup.txt", data.fresh("dedup")
    source.write_text("\n".join(lines), "utf-8")
    timed(W2V, "prepare", source, "-o", folder, "--min-count", 1, "--no-phrases", *flags)
    rows = (line.split("\t") for line in timed(W2V, "inspect", folder, "vocab").stdout.splitlines())
    return Counter({word: int(count) for word, count in rows})


def run(data: Data) -> None:
    rows, rng = [], np.random.default_rng(0)
    for language in ("en", "zh"):
        path = min(data.raw(language).iterdir())
        # Distinct sentences, so that the only repeats are those that are planted here.
        found = re.findall(r"[^.。\n]{20,150}[.。]", path.read_text("utf-8"))
        sentences = list({sentence[:12]: sentence.strip() + " " for sentence in found}.values())
        text, footer = "".join(sentences), "".join(sentences[-40:])[:600]
        words = [word[0] for word in islice(re.finditer(WORD[language], text), 100_000)]
        step = 20 if language == "en" else 3
        planted = {
            "a footer": [sentence + footer for sentence in sentences[:SENTENCES]],
            "windows": ["".join(words[i : i + 10 * step]) for i in range(0, len(words), step)],
        }
        for name, lines in planted.items():
            kept, whole = prepared(data, lines), prepared(data, lines, "--dedup", "none")
            shares = len(kept.keys() & whole.keys()) / len(whole), kept.total() / whole.total()
            rows.append([language, name, *(f"{share:.1%}" for share in shares)])

        originals = [text[i * 220 : (i + 1) * 220] for i in range(PARAGRAPHS)]
        alone, typos = prepared(data, originals), list("qxzj" if language == "en" else "甲乙丙丁")
        for rate in (0.02, 0.04):
            copies = [np.array(list(original)) for original in originals]
            for copy in copies:
                places = rng.choice(len(copy), round(rate * len(copy)), replace=False)
                copy[places] = rng.choice(typos, len(places))
            kept = prepared(data, [*originals, *map("".join, copies)])
            left = kept.total() / alone.total() - 1
            rows.append([language, f"copies, {rate:.0%} edited", "", f"{left:.1%}"])
    print_table(["Language", "Input", "Distinct words kept", "Tokens kept"], rows)
