"""Agrees on encryption with a VNC server and logs in, up to its account of its screen."""

import hashlib
import re
import secrets
import ssl
from typing import NamedTuple

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives.ciphers import BlockCipherAlgorithm, Cipher, algorithms, modes

from longdesk.core.errors import MachineError, UsageError
from longdesk.core.secrets import keychain
from longdesk.core.text import one_line
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.vnc import PASSWORD, Address
from longdesk.vm.machines.vnc.wire import Garbled, Wire

VENCRYPT, APPLE = 19, 30
CLEAR, ANONYMOUS, CERTIFIED = "clear", "anonymous", "certified"
# By the protocol's numbers, the best first: the encryption, and what it asks for.
METHODS = {
    260: (CERTIFIED, ""),
    261: (CERTIFIED, "password"),
    262: (CERTIFIED, "account"),
    257: (ANONYMOUS, ""),
    258: (ANONYMOUS, "password"),
    259: (ANONYMOUS, "account"),
    1: (CLEAR, ""),
    2: (CLEAR, "password"),
    APPLE: (CLEAR, "account"),
    256: (CLEAR, "account"),
}


class Greeting(NamedTuple):
    width: int
    height: int
    name: str


class Login:
    """Remembers the user's answers, so that a reconnection asks nothing."""

    def __init__(self, address: Address, settings: MachineSettings) -> None:
        self._address, self._settings, self._password = address, settings, ""
        self._server = f"The VNC server at {address.name}"
        self._accepted = {CLEAR, ANONYMOUS} if address.unencrypted else set()
        name = hashlib.sha256(address.name.encode()).hexdigest()[:16]
        self._pin = settings.state_home / "vnc-certificates" / name

    def __call__(self, wire: Wire, *, private: bool) -> Greeting | None:
        """`private` says that no network carries the connection bare.

        None if the user had to be asked: servers hang up on those who are slow, so connect again.
        """
        try:
            minor, method = self._choose(wire)
            encryption, asks = METHODS[method]
            proof = encryption if encryption == CLEAR else _start_tls(wire, encryption)
            if not private and self._asks_for_trust(proof, asks):
                return None
            if asks and self._asks_for_password(asks):
                return None
            self._prove(wire, method)
            if (method != 1 or minor == 8) and wire.take("I")[0]:
                said = f": {_text(wire)}" if minor == 8 else ""
                raise UsageError(f"{self._server} refused the login{said}.")
            wire.put("?", True)  # Other viewers may stay.
            width, height = wire.take("HH16x")
            return Greeting(width, height, _text(wire))
        except Garbled as error:
            raise MachineError(f"{self._server} sent {error}.") from error

    def _choose(self, wire: Wire) -> tuple[int, int]:
        if not (version := re.fullmatch(rb"RFB (\d{3})\.(\d{3})\n", wire.read(12))):
            raise UsageError(f"What answers at {self._address.name} is not a VNC server.")
        newest = int(version[1]), int(version[2])
        minor = 8 if newest >= (3, 8) else 7 if newest == (3, 7) else 3
        wire.put("12s", b"RFB 003.%03d\n" % minor)
        offered = list(wire.take("I") if minor == 3 else wire.read(*wire.take("B")))
        if not any(offered):
            raise UsageError(f"{self._server} turned us away: {_text(wire)}.")
        if VENCRYPT not in offered:
            method = self._best(offered)
            wire.put("B", method) if minor > 3 else None
            return minor, method
        wire.put("B", VENCRYPT)
        wire.read(2)
        wire.put("BB", 0, 2)
        if wire.take("B")[0]:
            raise Garbled("a version of VeNCrypt other than 0.2")
        method = self._best(list(wire.take("{}I".format(*wire.take("B")))))
        wire.put("I", method)
        return minor, method

    def _best(self, offered: list[int]) -> int:
        if not (known := [method for method in METHODS if method in offered]):
            raise UsageError(
                f"{self._server} offers only the security types {offered}, which longdesk lacks. "
                "Have it offer a VNC password or VeNCrypt."
            )
        alike = [method for method in known if METHODS[method][0] == METHODS[known[0]][0]]
        return min(alike, key=lambda it: (METHODS[it][1] == "account") != bool(self._address.user))

    def _asks_for_trust(self, proof: str, asks: str) -> bool:
        pinned = self._pin.read_text() if self._pin.exists() else ""
        if pinned and proof != pinned:
            raise UsageError(
                f"{self._server} no longer shows the certificate that you trusted, so it may be "
                f"an impostor. If you have changed it yourself, delete {self._pin}."
            )
        if pinned or proof in self._accepted or (proof == ANONYMOUS and asks != "account"):
            return False
        risk = {
            CLEAR: "does not encrypt: the network can read the screen and all that is typed",
            ANONYMOUS: "wants your account's password, and has no certificate to prove who it is",
        }.get(proof)
        unknown = f"shows an unknown certificate, with the SHA-256 fingerprint {proof}"
        if not self._settings.confirm(f"{self._server} {risk or unknown}. Go on?"):
            remedy = "add unencrypted=yes" if risk else "trust it once from a terminal"
            raise UsageError(
                f"{self._server} {risk or unknown}. Go through SSH, as in "
                f"vnc://localhost:{self._address.port}?via=user@{self._address.host}, or {remedy}."
            )
        self._accepted.add(proof)
        if not risk:
            self._pin.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._pin.write_text(proof)
        return True

    def _asks_for_password(self, asks: str) -> bool:
        if asks == "account" and not self._address.user:
            raise UsageError(f"{self._server} wants a user's name: write vnc://user@host:port.")
        self._password = self._password or keychain.value_of(PASSWORD)
        if self._password:
            return False
        self._password = self._settings.ask_password(f"Password for {self._address.name}: ") or ""
        if not self._password:
            raise UsageError(
                f"{self._server} wants a password. Set the variable {PASSWORD}, or run "
                f"`longdesk secret set {PASSWORD}`."
            )
        return True

    def _prove(self, wire: Wire, method: int) -> None:
        user, password = self._address.user.encode(), self._password.encode()
        if method == APPLE:
            generator, size = wire.take("HH")
            prime, theirs = (int.from_bytes(wire.read(size, 1024)) for _ in range(2))
            if prime.bit_length() < 1000 or not 1 < theirs < prime - 1:
                raise Garbled("a key that is too weak to protect a password")
            ours = secrets.randbits(512)
            key = hashlib.md5(pow(theirs, ours, prime).to_bytes(size)).digest()
            fields = (
                (each[:63] + b"\0" + secrets.token_bytes(64))[:64] for each in (user, password)
            )
            sealed = _encrypted(algorithms.AES(key), b"".join(fields))
            wire.socket.sendall(sealed + pow(generator, ours, prime).to_bytes(size))
        elif METHODS[method][1] == "account":
            wire.put(f"II{len(user)}s{len(password)}s", len(user), len(password), user, password)
        elif METHODS[method][1] == "password":
            # Its DES key is eight bytes, each with its bits reversed. The same key thrice is DES.
            key = bytes(int(f"{byte:08b}"[::-1], 2) for byte in password.ljust(8, b"\0")[:8])
            wire.put("16s", _encrypted(TripleDES(key * 3), wire.read(16)))


def _start_tls(wire: Wire, encryption: str) -> str:
    """Gives the certificate's fingerprint, which is trusted as SSH trusts a host's key."""
    if wire.take("B")[0] != 1:
        raise Garbled("word that it could not start TLS")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if encryption == ANONYMOUS:  # TLS 1.3 has no anonymous ciphers.
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers("aNULL+AES:@SECLEVEL=0")
    wire.socket = secured = context.wrap_socket(wire.socket)
    if encryption == ANONYMOUS:
        return ANONYMOUS
    return hashlib.sha256(secured.getpeercert(binary_form=True) or b"").digest().hex(":").upper()


def _encrypted(algorithm: BlockCipherAlgorithm, data: bytes) -> bytes:
    return Cipher(algorithm, modes.ECB()).encryptor().update(data)


def _text(wire: Wire) -> str:
    return one_line(wire.read(*wire.take("I")).decode(errors="replace").strip("\0."))
