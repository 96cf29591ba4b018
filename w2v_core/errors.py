"""Failures that a user can act on. The command line prints them without a traceback."""

from w2v_core.system.urls import flaw_of, masked

# Exit statuses. Only the trainer tells its parent about damage apart.
MISTAKE, DAMAGE, HELD_BACK = 2, 3, 4


class UserError(ValueError):
    """A mistake in a setting or an input. The message names the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))


class DamagedError(UserError):
    """A stored file is missing, or differs from what was committed."""


class DivergedError(UserError):
    """Training blew up, so there are no vectors worth keeping."""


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
    """fsspec reports any failure of an HTTP request as a missing file, an expired signature too."""
    cause = error.__cause__
    is_http = isinstance(error, FileNotFoundError) and "aiohttp" in type(cause).__module__
    return cause if is_http and getattr(cause, "status", None) != 404 else None


def is_storage_failure(error: BaseException) -> bool:
    """fsspec lets through what a store's client raises once its own retries are spent."""
    clients = (
        "botocore", "aiobotocore", "aiohttp", "gcsfs", "azure", "ftplib", "paramiko", "smbprotocol",
    )  # fmt: skip
    return isinstance(error, OSError) or type(error).__module__.partition(".")[0] in clients
