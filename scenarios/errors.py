"""The two kinds of failure that a command reports."""


class InputError(ValueError):
    """The user's input is wrong. The message names the file, the key and what was expected."""

    exit_code = 2


class RunError(RuntimeError):
    """The input was acceptable, but the work failed."""

    exit_code = 1
