"""Bytes to text."""

import codecs
import io
import re

import chardet
import fsspec
from fsspec.utils import infer_compression

from w2v_core.errors import UserError, http_refusal, is_storage_failure, require_whole
from w2v_core.system.urls import file_name, masked

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
MULTIBYTE = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
SINGLE_BYTE = (
    "cp866", "cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp1257", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "mac-roman",
)  # fmt: skip
# A few accented letters pass for almost any code page, so only these compete on little evidence.
LIKELIEST = ("gb18030", "big5hkscs", "cp1252")
ENOUGH_EVIDENCE = 128  # bytes that are not ASCII
POOR, CONFIDENT = 0.06, 0.5
NUL_PADDING = re.compile(rb"(?:\0\0\0\0)+")  # in fours, so that wide encodings stay aligned
TELLING_WORD = re.compile(
    rb"[A-Za-z]{0,8}[\x80-\xff](?:[\x80-\xff]|[0-~]{1,8}(?=[\x80-\xff]))*[0-~]{0,8}"
)
ASCII = bytes(range(128))
CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


def detect_encoding(sample: bytes) -> str | None:
    """The name of the codec for a file that starts with `sample`, or None if it is not text.

    chardet decides, but has no option for three traits of scraped text, so they are cut from what
    it sees: control characters, of which 1% make a file binary; ASCII, which outweighs a little
    Chinese; and stray bytes, of which one rules out the true encoding.
    """
    sample = NUL_PADDING.sub(b"", sample)
    confidence, encoding = _guess(sample)
    if encoding is None:
        printable = sample.translate(None, CONTROLS)
        confidence, encoding = _guess(printable)
        if confidence < CONFIDENT or len(printable) < 0.75 * len(sample):
            return None
    if encoding is None or encoding in UNICODE:
        return encoding
    # English alone makes chardet sure of cp1252, so that answer only beats a poor one.
    guesses = {encoding: POOR if encoding == "cp1252" else confidence}
    words = b" ".join([*TELLING_WORD.findall(sample), b""])
    # Intact bytes for each stray one. A few words of GBK are often half valid as UTF-8.
    least = 5 if encoding in MULTIBYTE else 2
    for codec in ("utf-8", *MULTIBYTE, "cp1252"):
        intact = words.decode(codec, "ignore").encode(codec, "ignore")
        if least * (len(words) - len(intact)) <= _evidence(intact):
            confidence, guess = _guess(intact)
            if guess == codec and confidence > CONFIDENT:
                return codec
            if guess == codec:
                guesses[codec] = max(confidence, guesses.get(codec, 0))
    return max(guesses, key=guesses.__getitem__)


def _guess(sample: bytes) -> tuple[float, str | None]:
    legacy = MULTIBYTE + SINGLE_BYTE if _evidence(sample) >= ENOUGH_EVIDENCE else LIKELIEST
    guess = chardet.detect(sample, include_encodings=UNICODE + legacy, compat_names=False)
    name = guess["encoding"]
    return guess["confidence"], name and codecs.lookup(name).name


def _evidence(sample: bytes) -> int:
    return len(sample.translate(None, ASCII))


def contradicts(sample: bytes, encoding: str) -> bool:
    """Whether a file that starts with `sample` is plainly in some other encoding."""
    detected = detect_encoding(sample)
    if detected is None:
        return False
    as_given = sample.decode(encoding, "replace").removeprefix("\ufeff")
    as_detected = sample.decode(detected, "replace").removeprefix("\ufeff")
    if as_given == as_detected:
        return False
    if detected in UNICODE or as_given.count("\ufffd") > 1 + as_detected.count("\ufffd"):
        return True
    # Code pages are mistaken for each other, which is why people name theirs.
    is_chinese_twice = detected == "gb18030" and codecs.lookup(encoding).name.startswith("gb")
    return detected in MULTIBYTE and _evidence(sample) >= ENOUGH_EVIDENCE and not is_chinese_twice


def encoding_for_all(start: bytes) -> str:
    """For reading a file in one go. What starts as ASCII may go on as UTF-8."""
    encoding = detect_encoding(start)
    return encoding if encoding and encoding != "ascii" else "utf-8"


def read_text(url: str) -> str:
    """Reads a whole side file, such as a dictionary, in any encoding and line ending."""
    compression = infer_compression(file_name(require_whole(url)))
    try:
        # A new connection: a server may have closed the last one during hours of training.
        with fsspec.open(url, "rb", compression, expand=False, skip_instance_cache=True) as file:
            data: bytes = file.read()
        return io.TextIOWrapper(io.BytesIO(data), encoding_for_all(data)).read()
    except UnicodeDecodeError as error:
        raise UserError(f"{url} is not text at byte {error.start}. Save it as UTF-8.") from error
    except Exception as error:
        if not (is_storage_failure(error) or isinstance(error, ImportError | ValueError)):
            raise
        reason = getattr(error, "strerror", None) or error
        if isinstance(error, FileNotFoundError):
            reason = http_refusal(error) or "No such file or directory"
        raise UserError(masked(f"Cannot read {url}: {reason}. Check the path.", [url])) from error
