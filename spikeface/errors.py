"""Errors that a user can put right. The command line prints them without a traceback."""


class SpikefaceError(ValueError):
    """Bad input. The message names the file or argument, the cause, and what to change."""


class NoFaceError(SpikefaceError):
    """No bunch graph fits the image."""
