"""Failures that a user can act on. The command line prints them without a traceback."""

MISTAKE, DAMAGE = 2, 3  # exit statuses; only the trainer tells its parent about damage apart


class UserError(ValueError):
    """A mistake in a setting or an input. The message names the cause and the remedy."""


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


def is_storage_failure(error: BaseException) -> bool:
    """fsspec lets through what an object store's client raises once its own retries are spent."""
    clients = ("botocore", "aiobotocore", "aiohttp", "gcsfs")
    return isinstance(error, OSError) or type(error).__module__.partition(".")[0] in clients
