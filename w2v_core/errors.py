"""Failures that a user can act on. The command line prints them without a traceback."""

from w2v_core.system.urls import flaw_of, masked

MISTAKE, HELD_BACK = 2, 4  # exit statuses


class UserError(ValueError):
    """A mistake in a setting or an input. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))


class DamagedError(UserError):
    """A stored file is missing, or differs from what was committed."""


class DivergedError(UserError):
    """Training blew up, so there are no vectors worth keeping."""


class HeldReleaseError(UserError):
    """An update trained a release, and did not publish it. The message says why.

    Attributes:
        release: The folder of that release, which `KeyedVectors.load` opens.
    """

    def __init__(self, message: str, release: str = "") -> None:
        super().__init__(message)
        self.release = release


class StoppedError(Exception):
    """A signal stopped training. The same command resumes it."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped, with a checkpoint written. Run the same command to resume.")
        self.signal_number = signal_number


class ExitedError(Exception):
    """The command ends with this exit status. The reason has already been printed."""

    def __init__(self, status: int) -> None:
        super().__init__(f"exit status {status}")
        self.status = status


def require_whole(url: str) -> str:
    """`url`, unless its secret was left out when it was remembered, or cannot be parsed."""
    if flaw := flaw_of(url):
        raise UserError(flaw)
    return url


def http_refusal(error: BaseException) -> BaseException | None:
    """The real cause, if `error` says that a file is missing and its server said something else.

    fsspec reports every failed HTTP request as a missing file, even one whose signature expired.
    """
    cause = error.__cause__
    is_http = isinstance(error, FileNotFoundError) and "aiohttp" in type(cause).__module__
    return cause if is_http and getattr(cause, "status", None) != 404 else None


def is_storage_failure(error: BaseException) -> bool:
    """Whether a disk or an object store failed.

    Not all such errors are `OSError`s: fsspec passes on whatever a store's client library raises.
    """
    clients = (
        "botocore", "aiobotocore", "aiohttp", "gcsfs", "azure", "ftplib", "paramiko", "smbprotocol",
    )  # fmt: skip
    return isinstance(error, OSError) or type(error).__module__.partition(".")[0] in clients
