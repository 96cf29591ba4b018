"""Bytes to text."""

import codecs
import re
from collections import defaultdict

import chardet
import fsspec

from w2v_core.errors import UserError

# Among all of chardet's code pages, a few accented letters pass for almost any of them.
CANDIDATES = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "gb18030", "big5hkscs", "cp1252",
)  # fmt: skip
CATCH_ALL = "cp1252"  # it decodes almost anything, and English words make chardet sure of it
CONFIDENT = 0.5
NUL_PADDING = re.compile(rb"(?:\0\0\0\0)+")  # in fours, so that wide encodings stay aligned
ASCII = bytes(range(128))
CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


def detect_encoding(sample: bytes) -> str | None:
    """The name of the codec for a file that starts with `sample`, or None if it is not text."""
    sample = NUL_PADDING.sub(b"", sample)
    encoding, confidence = _guess(sample)
    if encoding is None:  # chardet takes 1% of control characters for binary; scraped text has more
        printable = sample.translate(None, CONTROLS)
        encoding, confidence = _guess(printable)
        is_text = confidence >= CONFIDENT and len(printable) >= 0.75 * len(sample)
        return encoding if is_text else None
    if confidence >= CONFIDENT and encoding != CATCH_ALL:
        return encoding
    # One bad byte rules out the true encoding for the sample, but not for its other stretches.
    votes: dict[str | None, float] = defaultdict(float, {encoding: 0.01})
    longest = min(max(len(sample) // 8, 24), 400)
    for stretch in re.findall(rb"[\x80-\xff][ -\xff]{0,%d}" % longest, sample)[:64]:
        vote, confidence = _guess(stretch)
        if vote != CATCH_ALL or encoding == CATCH_ALL:
            votes[vote] += confidence * len(stretch.translate(None, ASCII))
    return max(votes, key=votes.__getitem__)


def _guess(sample: bytes) -> tuple[str | None, float]:
    guess = chardet.detect(sample, include_encodings=CANDIDATES, compat_names=False)
    name = guess["encoding"]
    return name and codecs.lookup(name).name, guess["confidence"]


def encoding_for_all(start: bytes) -> str:
    """For reading a file in one go. What starts as ASCII may go on as UTF-8."""
    encoding = detect_encoding(start)
    return encoding if encoding and encoding != "ascii" else "utf-8"


def read_text(url: str) -> str:
    """Reads a whole side file, such as a dictionary, in whatever encoding it was saved."""
    try:
        with fsspec.open(url, compression="infer", expand=False) as file:
            data: bytes = file.read()
        return data.decode(encoding_for_all(data))
    except OSError as error:
        raise UserError(f"Cannot read {url}: {error.strerror or error}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{url} is not text at byte {error.start}. Save it as UTF-8.") from error
