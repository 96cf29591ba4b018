"""A document as text: decoded block by block, with every line ending made `\\n`."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from pipelines.readers import limits
from pipelines.readers.containers import Document
from pipelines.readers.pieces import Note
from pipelines.readers.ranges import read_range
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.decoding import LEGACY, detect_encoding, plausible_encodings

# Crawls are full of U+FFFD already. So that only bytes which fail here are counted, they are first
# decoded to another character.
UNDECODED = "\uffff"
codecs.register_error("w2v-mark", lambda error: (UNDECODED, getattr(error, "end")))  # noqa: B009

NAME_IT = "Name its encoding with --encoding."
# Eight Chinese characters in UTF-8. No other encoding makes these by chance, but most accept them.
UTF8_CHINESE = re.compile(rb"[\xe4-\xe9][\x80-\xbf]{2}(?:[\xe4-\xe9][\x80-\xbf]{2}){7,}")
MOST_UTF8 = 0.005  # the share of such characters that a legacy file may have, as crawls do
NULS = re.compile("\0+")
BYTE_ORDERS = {
    "utf-16": {codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-16-le"},
    "utf-32": {codecs.BOM_UTF32_BE: "utf-32-be", b"": "utf-32-le"},
}


def encoding_of(document: Document, settings: Settings) -> str | None:
    """The codec for any stretch of the document, or None if it is not text."""
    if settings.encoding:
        given = codecs.lookup(settings.encoding).name
        is_text = given.startswith(tuple(BYTE_ORDERS)) or plausible_encodings(document.head)
        encoding = given if is_text else None
    else:
        encoding = detect_encoding(document.head, document.label, NAME_IT)
    if encoding in BYTE_ORDERS:
        return next(e for bom, e in BYTE_ORDERS[encoding].items() if document.head.startswith(bom))
    return "utf-8" if encoding == "utf-8-sig" else encoding


class Text:
    """The text of a document, or of one of its ranges. It can be previewed, and then read once."""

    def __init__(self, document: Document, encoding: str, is_guess: bool = False) -> None:
        self.document, self.encoding, self._is_guess = document, encoding, is_guess
        self.label = self._origin = document.label
        self._chars = self._undecoded = self._utf8 = 0
        self._range: Iterable[bytes] | None = None
        self._previewed: list[str] = []
        self._rest = self._decode(document.blocks())

    def narrow(self, start: int, end: int) -> None:
        """Makes `blocks` give only these bytes. `preview` still starts where the file does."""
        self._range = read_range(self.document.stream, start, end)
        if start:
            self._origin = f"{self.label} from byte {start},"

    def source(self, record: str) -> str:
        return f"{self._origin} {record}"

    @property
    def head(self) -> str:
        return next(self.preview(), "")

    def preview(self) -> Iterator[str]:
        yield from self._previewed[:]
        for block in self._rest:
            self._previewed.append(block)
            yield block

    def blocks(self) -> Iterator[str]:
        if self._range is None:
            return chain(self._previewed, self._rest)
        self._chars = self._undecoded = self._utf8 = 0
        return self._decode(self._range)

    def notes(self) -> Iterator[Note]:
        if self.encoding in LEGACY:  # no file's name, so that a folder of them makes one note
            yield Note(f"Some input was read as {self.encoding}. To change that, give --encoding.")
        if self._undecoded:
            yield Note(
                f"{self.source('has')} {self._undecoded:,} characters that are not "
                f"{self.encoding}. The text around them was kept."
            )

    def _decode(self, blocks: Iterable[bytes]) -> Iterator[str]:
        decoder = self._decoder()
        for data in blocks:
            if self.encoding == "ascii" and not data.isascii():  # the first real evidence
                self.encoding = detect_encoding(data, self.label, NAME_IT) or "utf-8"
                pending_cr = decoder.getstate()[1] & 1
                decoder = self._decoder()
                decoder.setstate((b"", pending_cr))
            if self._is_guess and self.encoding in LEGACY:
                self._utf8 += sum(map(len, UTF8_CHINESE.findall(data))) // 3
            if block := self._tidy(decoder.decode(data)):
                yield block
        if block := self._tidy(decoder.decode(b"", final=True)):
            yield block

    def _decoder(self) -> io.IncrementalNewlineDecoder:
        decoder = codecs.getincrementaldecoder(self.encoding)("w2v-mark")
        return io.IncrementalNewlineDecoder(decoder, translate=True)

    def _tidy(self, block: str) -> str:
        self._chars += len(block)
        if UNDECODED in block:
            self._undecoded += block.count(UNDECODED)
            block = block.replace(UNDECODED, "\ufffd")
        if self._undecoded > max(limits.ALWAYS_TOLERATED, limits.MAX_DAMAGED_SHARE * self._chars):
            raise UserError(
                f"{self.label} is not {self.encoding}: {self._undecoded:,} of {self._chars:,} "
                f"characters cannot be decoded. {NAME_IT}"
            )
        if self._utf8 > MOST_UTF8 * self._chars:
            raise UserError(
                f"{self.label} mixes UTF-8 with {self.encoding}, so either would garble part of "
                "it. Split it where the encoding changes, or choose one with --encoding."
            )
        if "\0" in block:
            block = NULS.sub(" ", block)
        if "\ufeff" in block:  # files joined end to end have byte order marks inside
            block = block.replace("\ufeff", "")
        return block.removesuffix("\x1a")  # with which DOS ends a file
