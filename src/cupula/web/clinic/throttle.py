"""Rate limiting for sign-in. Wrong passwords slow the sender, and never lock out the owner.

Attempts are counted for a name at an address, for the address, and for the name. The last two
limits do not apply at an address where that account has signed in. A browser where it has signed
in has a device cookie, as OWASP describes, and is counted alone. A new password resets the counts.
"""

import hmac
import math
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address, IPv6Network
from time import monotonic

from cupula.registry.accounts import digest, plain_name

FREE_FOR_A_GUESSER, FREE_FOR_AN_ADDRESS, FREE_FOR_A_NAME = 5, 30, 30
FIRST_WAIT, LONGEST_WAIT = 5, 15 * 60
ONE_FORGIVEN_AFTER, ALL_FORGOTTEN_AFTER = 60 * 60, 24 * 60 * 60


@dataclass(frozen=True)
class SignInAttempt:
    name: str
    address: str
    password_hash: str = ""
    """The account's, if there is one."""
    device_cookie: str = ""

    @property
    def account(self) -> str:
        return digest(f"{plain_name(self.name)} {self.password_hash}")

    @property
    def network(self) -> str:
        """The address, or its /64 for IPv6, since one subscriber has a whole /64."""
        with suppress(ValueError):
            address = IPv6Address(self.address)
            return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
        return self.address

    @property
    def is_from_known_device(self) -> bool:
        genuine = device_cookie(self.password_hash, self.device_cookie.partition(".")[0])
        matches = hmac.compare_digest(digest(genuine), digest(self.device_cookie))
        return matches and bool(self.password_hash)

    @property
    def guesser(self) -> str:
        return f"{self.account} {self.device_cookie if self.is_from_known_device else self.network}"


def device_cookie(password_hash: str, device: str = "") -> str:
    device = device or secrets.token_hex(8)
    return f"{device}.{hmac.digest(password_hash.encode(), device.encode(), 'sha256').hex()}"


class SignInThrottle:
    """In memory only, since a name that was tried is sometimes a password in the wrong box."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tries: dict[str, tuple[float, float]] = {}
        """For each key, the count and the time of the last attempt. The oldest comes first."""
        self._trusted: set[str] = set()

    def wait(self, attempt: SignInAttempt) -> int:
        """The seconds to wait. At 0 the attempt is counted at once, so parallel ones count too."""
        now, guesser = monotonic(), attempt.guesser
        with self._lock:
            while self._tries and now - next(iter(self._tries.values()))[1] > ALL_FORGOTTEN_AFTER:
                del self._tries[next(iter(self._tries))]
            allowed = {guesser: FREE_FOR_A_GUESSER} | self._shared_allowances(attempt)
            wait = max(self._until(key, free) - now for key, free in allowed.items())
            if wait <= 0:
                # A sender who is already slowed does not use up the shared allowances.
                for key in [guesser] if self._until(guesser, FREE_FOR_A_GUESSER) else allowed:
                    count, last = self._tries.pop(key, (0, now))
                    self._tries[key] = max(0, count - (now - last) / ONE_FORGIVEN_AFTER) + 1, now
        return max(0, math.ceil(wait))

    def succeeded(self, attempt: SignInAttempt) -> None:
        """Forget this sender's own failed attempts, and nobody else's."""
        with self._lock:
            own, _ = self._tries.pop(attempt.guesser, (0, 0))
            for key in self._shared_allowances(attempt).keys() & self._tries.keys():
                count, last = self._tries[key]
                self._tries[key] = max(0, count - min(own, FREE_FOR_A_GUESSER)), last
            self._trusted.add(f"{attempt.account} {attempt.network}")

    def _shared_allowances(self, attempt: SignInAttempt) -> dict[str, int]:
        if attempt.is_from_known_device or attempt.guesser in self._trusted:
            return {}
        return {attempt.network: FREE_FOR_AN_ADDRESS, attempt.account: FREE_FOR_A_NAME}

    def _until(self, key: str, free: int) -> float:
        count, last = self._tries.get(key, (0, 0))
        beyond = math.ceil(count) - free
        return last + min(LONGEST_WAIT, FIRST_WAIT << min(beyond, 20)) if beyond >= 0 else 0
