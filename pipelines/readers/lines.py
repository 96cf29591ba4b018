"""Regroups decoded blocks into lines, and paragraphs into pieces of bounded size."""

from collections.abc import Iterable, Iterator

from pipelines.readers import limits
from pipelines.readers.pieces import Texts

# Where an overlong line may be cut, best first.
SENTENCE_ENDS = ("。", "！", "？", ". ")
SPACES = (" ", "\t", "\u3000")
PAUSES = ("；", "，", "、", ">", ",")


def whole_lines(blocks: Iterable[str], source: str) -> Iterator[list[str]]:
    """Yields batches of lines, for formats in which a line must not be cut."""
    unfinished: list[str] = []
    count = 0
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished, count = [], count + len(lines)
            yield lines
        unfinished.append(rest)
        if sum(map(len, unfinished)) > limits.MAX_RECORD_CHARS:
            raise limits.too_large(f"{source} {count + 1}", "Split it, or save it as plain text.")
    if last := "".join(unfinished):
        yield [last]


def passages(blocks: Iterable[str], whitespace_only: bool = False) -> Iterator[str]:
    """Yields stretches that end with a line, or between words where a line is overlong."""
    marks = SPACES if whitespace_only else SENTENCE_ENDS + SPACES + PAUSES
    pending = ""
    for block in blocks:
        pending += block
        end = pending.rfind("\n") + 1
        if not end and len(pending) > limits.PIECE_CHARS:
            ends = (at + len(mark) for mark in marks if (at := pending.rfind(mark)) > 0)
            end = next(ends, len(pending))
        if end:
            yield pending[:end]
            pending = pending[end:]
    if pending:
        yield pending


def numbered_lines(stretches: Iterable[str]) -> Iterator[tuple[range, list[str]]]:
    """Splits `passages` into lines. The parts of a line that was cut share its number."""
    number = 1
    for passage in stretches:
        lines = passage.removesuffix("\n").split("\n")
        yield range(number, number + len(lines)), lines
        number += len(lines) - (not passage.endswith("\n"))


def texts_of(
    source: str, records: Iterable[tuple[int, str]], whitespace_only: bool = False
) -> Iterator[Texts]:
    """Gathers numbered records, of any length and any number of lines, into pieces."""
    numbers: list[int] = []
    texts: list[str] = []
    size = 0
    for number, record in records:
        parts: Iterable[str] = (record,)
        if len(record) > limits.PIECE_CHARS:
            starts = range(0, len(record), limits.BLOCK_BYTES)
            blocks = (record[start : start + limits.BLOCK_BYTES] for start in starts)
            parts = passages(blocks, whitespace_only)
        for part in parts:
            lines = part.replace("\r", "\n").split("\n")
            texts += lines
            numbers += [number] * len(lines)
            size += len(part) + 1
            if size >= limits.PIECE_CHARS:
                yield Texts(source, numbers, texts)
                numbers, texts, size = [], [], 0
    if texts:
        yield Texts(source, numbers, texts)
