"""Bytes to text."""

import chardet
import fsspec

from w2v_core.errors import UserError


def detect_encoding(sample: bytes) -> str:
    return chardet.detect(sample)["encoding"] or "utf-8"


def read_text(url: str) -> str:
    """Reads a whole side file, such as a dictionary, in whatever encoding it was saved."""
    try:
        with fsspec.open(url, compression="infer", expand=False) as file:
            data: bytes = file.read()
        return data.decode(detect_encoding(data))
    except OSError as error:
        raise UserError(f"Cannot read {url}: {error.strerror or error}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{url} is not text at byte {error.start}. Save it as UTF-8.") from error
