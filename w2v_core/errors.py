"""Failures that a user can act on. The command line prints them without a traceback."""


class UserError(ValueError):
    """A mistake in a setting or an input. The message names the cause and the remedy."""


class DamagedError(UserError):
    """A stored file is missing, or differs from what was committed."""


class DivergedError(UserError):
    """Training blew up, so there are no vectors worth keeping."""
