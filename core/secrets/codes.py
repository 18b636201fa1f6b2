"""One-time codes (RFC 6238) from a seed that stays on the host."""

import base64
import hashlib
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

SEED_NAME = re.compile(r"OTP|2FA|MFA|SEED|FACTOR|AUTHENTICATOR", re.I)
"""Under another name, a seed with no site is a plain secret until its first code is asked for."""
ALGORITHMS = ("SHA1", "SHA256", "SHA512")
LEAST_LEFT = 1 / 3
"""Of its period, since the form has yet to be sent."""


def is_address(value: str) -> bool:
    return value.strip().lower().startswith("otpauth")


@dataclass
class Seed:
    text: str = field(repr=False)
    key: bytes = field(repr=False)
    algorithm: str
    digits: int
    period: int
    _last: int = -1

    @classmethod
    def read(cls, value: str) -> "Seed | None":
        """As sites show it, in groups and in either case, or as the address in their QR code."""
        with suppress(ValueError):
            given, kind = {"secret": value}, "totp"
            if is_address(value):
                parts = urlsplit(value.strip().replace("&amp;", "&"))
                given, kind = dict(parse_qsl(parts.query)), parts.netloc.lower()
            letters = re.sub(r"[\s=-]", "", text := given.get("secret", ""))
            key = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
            algorithm = given.get("algorithm", "SHA1").upper()
            digits, period = int(given.get("digits", 6)), int(given.get("period", 30))
            usual = algorithm in ALGORITHMS and 6 <= digits <= 8 and 0 < period <= 300
            if kind == "totp" and len(key) >= 10 and usual:
                return cls(text, key, algorithm, digits, period)
        return None

    def code_at(self, moment: float) -> str:
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.twofactor.totp import TOTP

        algorithm = getattr(hashes, self.algorithm)()
        maker = TOTP(self.key, self.digits, algorithm, self.period, enforce_key_length=False)
        return maker.generate(moment).decode()

    def fresh_code(self, state: Path | None, check: Callable[[], None]) -> str:
        """Waits for one with time left that no run has had, since sites take each only once."""
        while True:
            turn, gone = divmod(now := time.time(), self.period)
            if gone <= self.period * (1 - LEAST_LEFT) and self._claim(int(turn), state):
                return self.code_at(now)
            check()
            time.sleep(0.1)

    def _claim(self, turn: int, state: Path | None) -> bool:
        last, self._last = self._last, turn
        if state and turn != last:
            folder, own = state / "codes", hashlib.sha256(self.key).hexdigest()[:12]
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                (mark := folder / f"{own}-{turn}").touch(exist_ok=False)
            except FileExistsError:
                return False
            for old in {*folder.glob(f"{own}-*")} - {mark}:
                old.unlink(missing_ok=True)
        return turn != last
