"""Addresses of the form tcp://HOST:PORT."""

import ipaddress
import re
import socket
from dataclasses import dataclass

from bridge.errors import BridgeError

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5757"
_FORM = re.compile(r"tcp://(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/\s]+)):(?P<port>[0-9]{1,5}|\*)")


@dataclass(frozen=True)
class Endpoint:
    """A resolved address, so that the one that is checked is the one that is used."""

    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int  # 0 lets the system choose

    @classmethod
    def resolve(cls, url: str) -> "Endpoint":
        match = _FORM.fullmatch(url)
        if not match or (port := int(match["port"].replace("*", "0"))) > 65535:
            raise BridgeError(f"{url!r} is not an endpoint: expected tcp://HOST:PORT, such as {DEFAULT_ENDPOINT}", 2)
        host = "0.0.0.0" if match["host"] == "*" else match["host"]
        try:
            return cls(ipaddress.ip_address(match["ipv6"] or socket.gethostbyname(host)), port)
        except (OSError, ValueError) as error:
            raise BridgeError(f"cannot find the host of {url}: {error}", 2) from None

    @property
    def ipv6(self) -> bool:
        return self.address.version == 6

    def __str__(self) -> str:
        return f"tcp://[{self.address}]:{self.port}" if self.ipv6 else f"tcp://{self.address}:{self.port}"
