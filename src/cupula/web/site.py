"""Where the app is reached, and whether it is safe to serve there."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address

from cupula.errors import InputError

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"
LOOPBACK_NAMES = (LOOPBACK, "localhost", "[::1]")


@dataclass(frozen=True)
class Site:
    host: str = LOOPBACK
    """The name that a browser asks for."""
    cert: str | None = None
    key: str | None = None
    proxy: str | None = None
    """The IP address of a proxy that does the TLS. Only its X-Forwarded headers are trusted."""

    def __post_init__(self) -> None:
        if bool(self.cert) != bool(self.key):
            raise InputError("Give --cert and --key together.")
        if self.proxy is not None and not _is_one_machine(self.proxy):
            raise InputError("--proxy takes the proxy’s own IP address, such as 127.0.0.1.")

    @property
    def name(self) -> str:
        """The host as it is written in a URL."""
        return f"[{self.host}]" if isinstance(_ip(self.host), IPv6Address) else self.host.lower()

    @property
    def is_local(self) -> bool:
        return self.name in LOOPBACK_NAMES

    @property
    def is_encrypted(self) -> bool:
        return bool(self.cert or self.proxy)

    @property
    def listens_at(self) -> str:
        """The address to bind to: loopback, unless other machines must reach it."""
        if self.proxy:
            proxy = ip_address(self.proxy)
            if proxy.is_loopback:
                return self.proxy
            return EVERYWHERE if proxy.version == 4 else "::"
        if _ip(self.host):
            return self.host
        return LOOPBACK if self.is_local else EVERYWHERE

    def answers_to(self, host_header: str) -> bool:
        return re.sub(r":\d+\Z", "", host_header.lower()) in (self.name, *LOOPBACK_NAMES)

    def require_safe(self, has_accounts: bool) -> None:
        if (self.proxy or not self.is_local) and not (has_accounts and self.is_encrypted):
            raise InputError(
                "To serve beyond this computer, Cupula needs sign-in and TLS. Give --clinic, and "
                "either --cert and --key, or --proxy with the address of a proxy that does the TLS."
            )
        is_name = re.fullmatch(r"[a-z0-9.-]+", self.name) and not _ip(self.host)
        if not (is_name or _is_one_machine(self.host)):
            raise InputError(
                "--host takes the name that people will type, as it is on the certificate, such "
                "as dizzy.hospital.example. Give any port with --port."
            )


def _ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _is_one_machine(text: str) -> bool:
    return (address := _ip(text)) is not None and not address.is_unspecified


LOCAL = Site()
