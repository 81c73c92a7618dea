"""What can go wrong between a learner and a simulator."""


class BridgeError(RuntimeError):
    """A failure on either side of the bridge. `exit_code` is 2 if the user's input is at fault, otherwise 1."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class PeerLost(BridgeError):
    """The simulator died, froze or forgot this client. Its worlds are gone."""


def explain(error: BaseException) -> tuple[str, int]:
    """A simulator's error as a message and exit code for the learner. One without a code needs its type to be clear."""
    text = str(error) if hasattr(error, "exit_code") else f"the simulator failed: {type(error).__name__}: {error}"
    return text.encode(errors="backslashreplace").decode(), getattr(error, "exit_code", 1)
