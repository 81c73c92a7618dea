"""The kinds of failure that a command reports."""


class InputError(ValueError):
    """The user's input is wrong. The message names the file, the key and what was expected.

    Code that does not know the file can blame one of its own settings as `key`, for its caller to locate.
    """

    exit_code = 2

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class UnknownKeyError(InputError):
    """A setting does not exist. `key` is its full dotted name."""


class RunError(RuntimeError):
    """The input was acceptable, but the work failed."""

    exit_code = 1
