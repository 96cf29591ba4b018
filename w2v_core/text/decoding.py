"""Bytes to text."""

import codecs
import io
import re
from typing import NamedTuple

import fsspec
from fsspec.utils import infer_compression

from w2v_core.errors import UserError, http_refusal, is_storage_failure, require_whole
from w2v_core.system.urls import file_name, masked

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
MULTIBYTE = ("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949")
SINGLE_BYTE = (
    "cp850", "cp866", "cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255",
    "cp1256", "cp1257", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "mac-roman",
)  # fmt: skip
LEGACY = MULTIBYTE + SINGLE_BYTE  # these have no signature, and are known from statistics alone
CHINESE = ("gb18030", "big5hkscs")
USUAL = (*CHINESE, "cp1252")  # the legacy encodings of Chinese and English

# The evidence is the bytes that are not ASCII, since only those tell encodings apart.
ENOUGH_EVIDENCE = 128
FEWEST_DISTINCT = 3  # bytes of evidence: a no-break space proves nothing, however often it recurs
SPARSE = 0.02  # evidence as a share of all bytes: English with the odd dash or accent has less
POOR, WEAK, FAIR, CONFIDENT = 0.06, 0.12, 0.25, 0.5  # on chardet's scale of confidence

NUL_PADDING = re.compile(rb"(?:\0\0\0\0)+")  # in fours, so that wide encodings stay aligned
NON_ASCII_WORD = re.compile(
    rb"[A-Za-z]{0,8}[\x80-\xff](?:[\x80-\xff]|[0-~]{1,8}(?=[\x80-\xff]))*[0-~]{0,8}"
)
ASCII = bytes(range(128))
CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})


class Guess(NamedTuple):
    confidence: float  # first, so that the greater of two guesses is the surer
    encoding: str  # empty if the bytes are not text


def detect_encoding(sample: bytes, name: str, remedy: str = "Save it as UTF-8.") -> str | None:
    """The codec for a file that starts with `sample`, or None if it is not text.

    Raises:
        UserError: Two encodings fit. The message gives the file's `name`, and ends with `remedy`.
    """
    encodings = plausible_encodings(sample)
    if len(encodings) > 1:
        words = NON_ASCII_WORD.findall(sample)
        word = next((word for word in words if not _read_alike(word, *encodings)), words[0])
        readings = (f"{word.decode(one, 'replace')[:12]!r} in {one}" for one in encodings)
        raise UserError(
            f"The encoding of {name} is ambiguous: it may say {' or '.join(readings)}. {remedy}"
        )
    return encodings[0] if encodings else None


def plausible_encodings(sample: bytes) -> list[str]:
    """No codec if `sample` is not text, two if it does not settle which, and otherwise one.

    chardet does the guessing, but three traits of scraped text mislead it, so it is shown the
    sample without them: control characters, of which 1% make a file binary; ASCII, which
    outweighs a little of any other script; and stray bytes, of which one rules out an encoding.
    """
    sample = NUL_PADDING.sub(b"", sample) if b"\0" in sample else sample
    whole = _ask_chardet(sample, LEGACY)
    if not whole.encoding:
        printable = sample.translate(None, CONTROLS)
        whole = _ask_chardet(printable, LEGACY)
        if (
            not whole.encoding
            or whole.confidence < CONFIDENT
            or len(printable) < 0.75 * len(sample)
        ):
            return []
    return [whole.encoding] if whole.encoding in UNICODE else _legacy_encodings(sample, whole)


def _legacy_encodings(sample: bytes, whole: Guess) -> list[str]:
    """One or two codecs for text that is not Unicode, given chardet's guess for all of it."""
    # Between spaces, so that chardet takes no word for a file's signature, nor for a cut-off end.
    words = b" ".join([b"", *NON_ASCII_WORD.findall(sample), b""])
    evidence = _evidence(sample)
    is_varied = len(set(evidence)) >= FEWEST_DISTINCT
    best = _ask_without_strays(words, LEGACY)
    if best.confidence > FAIR and is_varied:
        return [best.encoding]

    # A few accented letters pass for almost any code page, and a few Chinese characters for
    # Japanese or Korean. So a doubtful guess is weighed against the best of the usual encodings.
    usual = _ask_without_strays(words, USUAL)
    if usual.confidence < POOR:
        usual = max(usual, _ask_chardet(sample.translate(None, CONTROLS), USUAL))
    seems_usual = whole.encoding == usual.encoding or len(evidence) < SPARSE * len(sample)
    if (
        not is_varied
        or (seems_usual and best.confidence < WEAK)
        or (usual.encoding in CHINESE and best.confidence < 2 * usual.confidence)
        or _read_alike(words, best.encoding, usual.encoding)
    ):
        return [usual.encoding]
    rivals = [usual.encoding, best.encoding]
    is_settled = whole.encoding in rivals and len(evidence) >= ENOUGH_EVIDENCE
    return [whole.encoding] if is_settled else rivals


def _ask_without_strays(words: bytes, legacy: tuple[str, ...]) -> Guess:
    """The best guess for `words` as they are, or less the few bytes that some codec rejects."""
    guesses = [_ask_chardet(words, legacy)]
    for codec in ("utf-8", *MULTIBYTE, "cp1252"):
        if max(guesses).confidence > CONFIDENT:
            break
        intact = words.decode(codec, "ignore").encode(codec, "ignore")
        # A few words of GBK are often half valid as UTF-8, so they must lose less to count as that.
        intact_per_stray = 5 if guesses[0].encoding in MULTIBYTE else 2
        if 0 < intact_per_stray * (len(words) - len(intact)) <= len(_evidence(intact)):
            guess = _ask_chardet(intact, legacy)
            guesses += [guess] if guess.encoding == codec else []
    return max(guesses)


def _ask_chardet(sample: bytes, legacy: tuple[str, ...]) -> Guess:
    import chardet  # here, since training does without it

    guess = chardet.detect(sample, include_encodings=UNICODE + legacy, compat_names=False)
    name = guess["encoding"]
    return Guess(guess["confidence"], codecs.lookup(name).name if name else "")


def _evidence(sample: bytes) -> bytes:
    return sample.translate(None, ASCII)


def _read_alike(sample: bytes, *encodings: str) -> bool:
    return len({sample.decode(one, "replace").removeprefix("\ufeff") for one in encodings}) == 1


def contradicts(sample: bytes, encoding: str) -> bool:
    """Whether a file that starts with `sample` is plainly in some other encoding."""

    def undecodable(codec: str) -> int:
        return sample.decode(codec, "replace").count("\ufffd")

    def is_plainly(detected: str) -> bool:
        if _read_alike(sample, encoding, detected):
            return False
        if detected in UNICODE or undecodable(encoding) > 1 + undecodable(detected):
            return True
        # Single-byte code pages are mistaken for each other, which is why people name theirs.
        are_both_gb = detected == "gb18030" and codecs.lookup(encoding).name.startswith("gb")
        is_sure = detected in MULTIBYTE and len(_evidence(sample)) >= ENOUGH_EVIDENCE
        return is_sure and not are_both_gb

    plausible = plausible_encodings(sample)
    return bool(plausible) and all(map(is_plainly, plausible))


def encoding_for_all(start: bytes, name: str) -> str:
    """For reading the file `name` in one go. What starts as ASCII may go on as UTF-8."""
    encoding = detect_encoding(start, name)
    return encoding if encoding and encoding != "ascii" else "utf-8"


def read_text(url: str) -> str:
    """Reads a whole side file, such as a dictionary, in any encoding and line ending."""
    compression = infer_compression(file_name(require_whole(url)))
    try:
        # A new connection: a server may have closed the last one during hours of training.
        with fsspec.open(url, "rb", compression, expand=False, skip_instance_cache=True) as file:
            data: bytes = file.read()
        return io.TextIOWrapper(io.BytesIO(data), encoding_for_all(data, url)).read()
    except UserError:
        raise
    except UnicodeDecodeError as error:
        raise UserError(f"{url} is not text at byte {error.start}. Save it as UTF-8.") from error
    except Exception as error:
        if not (is_storage_failure(error) or isinstance(error, ImportError | ValueError)):
            raise
        reason = getattr(error, "strerror", None) or error
        if isinstance(error, FileNotFoundError):
            reason = http_refusal(error) or "No such file or directory"
        raise UserError(masked(f"Cannot read {url}: {reason}. Check the path.", [url])) from error
