"""The error that means the input is at fault, not the program."""


class InputError(ValueError):
    """Bad input. The message gives the value, the rule and the way out."""
