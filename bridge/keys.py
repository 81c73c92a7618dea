"""CURVE keys: each side proves who it is, and the traffic is encrypted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import zmq

from bridge.errors import BridgeError

Side = Literal["server", "client"]
_DOMAIN = "channelsim"
_FILES = ("server.key", "server.key_secret", "client.key", "client.key_secret")


def make_keys(folder: Path) -> None:
    """Write a key pair for each side, readable only by their owner."""
    from zmq.auth import create_certificates  # zmq.auth imports asyncio, which would slow every start

    if taken := [name for name in _FILES if os.path.lexists(folder / name)]:
        raise BridgeError(f"{folder} already holds {taken[0]}, and keys are never overwritten: name a new folder", 2)
    umask = os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        create_certificates(folder, "server")
        create_certificates(folder, "client")
    except OSError as error:
        raise BridgeError(f"cannot write keys to {folder}: {error.strerror}", 2) from None
    finally:
        os.umask(umask)


@dataclass(frozen=True)
class Keys:
    """One side's key pair, and the other side's public key."""

    public: bytes
    secret: bytes = field(repr=False)
    peer: bytes

    @classmethod
    def read(cls, folder: str | Path, side: Side) -> "Keys":
        secret = _read_key(Path(folder, f"{side}.key_secret"))
        peer = _read_key(Path(folder, "client.key" if side == "server" else "server.key"))
        return cls(zmq.curve_public(secret), secret, peer)

    def secure_client(self, socket: zmq.Socket) -> None:
        socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = self.public, self.secret, self.peer

    @contextmanager
    def secure_server(self, socket: zmq.Socket) -> Iterator[None]:
        """Admit only the holder of the peer's secret. CURVE alone admits all who know the server's public key."""
        from zmq.auth.thread import ThreadAuthenticator

        authenticator = ThreadAuthenticator(socket.context)
        authenticator.configure_curve_callback(_DOMAIN, self)
        authenticator.start()
        socket.curve_secretkey, socket.curve_server = self.secret, True
        socket.zap_domain = _DOMAIN.encode()
        try:
            yield
        finally:
            socket.close()
            authenticator.stop()

    def callback(self, domain: str, key: bytes) -> bool:
        """Whether to admit a client. The authenticator calls this by name."""
        return key == self.peer


def _read_key(path: Path) -> bytes:
    """The secret key of a .key_secret file, or the public key of a .key file."""
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(path)
        key = (secret if path.suffix == ".key_secret" else public) or b""
        if len(key) != 40:
            raise ValueError(key)
        zmq.curve_public(key)  # refuses text that is not Z85
    except (OSError, ValueError, zmq.ZMQError):
        raise BridgeError(f"cannot read a key from {path}: expected a file made by `channelsim keys DIR`", 2) from None
    return key
