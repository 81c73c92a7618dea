"""What can go wrong between a learner and a simulator."""


class BridgeError(RuntimeError):
    """A failure on either side of the bridge. `exit_code` is 2 if the user's input is at fault, otherwise 1."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class PeerLost(BridgeError):
    """The simulator died, froze or forgot this client. Its worlds are gone."""
