"""The signs by which a file is known to have changed, without reading it wherever possible."""

import os
import time
from datetime import UTC
from typing import Any

Info = dict[str, Any]  # what fsspec says of a file
Signs = dict[str, str]  # the surest first

# Each file system has its own names for these.
TAGS = (
    "ETag", "etag", "Content-MD5", "Digest", "md5Hash", "crc32c", "CRC", "sha", "blob_id",
    "generation", "VersionId", "version_id",
)  # fmt: skip
TIMES = ("mtime", "LastModified", "last_modified", "modificationTime", "modified")
COARSE_TIMES = ("Last-Modified", "modify")  # HTTP's and FTP's, to the second or the minute
RECENT_SECONDS = 120


def local_signs(stat: os.stat_result) -> Signs:
    """The ctime is among them because tools such as rsync restore an mtime, but cannot set that."""
    return {"times": f"{stat.st_mtime_ns} {stat.st_ctime_ns}", "inode": str(stat.st_ino)}


def remote_signs(info: Info) -> Signs:
    return {name: str(info[name]) for name in TAGS + TIMES + COARSE_TIMES if info.get(name)}


def trusted(signs: Signs, with_times: bool) -> Signs:
    """A coarse time that is recent may not move at the next edit, or may move at each request."""
    return {
        name: value
        for name, value in signs.items()
        if name in TAGS or (with_times and (name in TIMES or _is_past(value)))
    }


def _is_past(written: str) -> bool:
    from dateutil.parser import parse

    try:
        when = parse(written)
    except (ValueError, OverflowError):
        return False
    return abs(time.time() - when.replace(tzinfo=when.tzinfo or UTC).timestamp()) > RECENT_SECONDS
