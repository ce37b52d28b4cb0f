"""Errors that mean the input is at fault, not the program."""


class InputError(ValueError):
    """Bad input. The message gives the value, the rule and the way out."""


class DownloadError(InputError):
    """A preset's file could not be fetched."""
