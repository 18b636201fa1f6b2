"""Reads a private key file."""

from pathlib import Path

import paramiko
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_ssh_private_key


def read_key(file: Path, passphrase: bytes | None = None) -> paramiko.PKey:
    """Raises `TypeError` if it needs a passphrase."""
    try:
        # Annotated as text, but handed to a function that takes only bytes.
        return paramiko.PKey.from_path(file, passphrase)  # type: ignore[arg-type]
    except paramiko.SSHException:
        # paramiko misreads a key that happens to need no padding and has no ASCII comment.
        loaded = load_ssh_private_key(file.read_bytes(), passphrase)
        if isinstance(loaded, ec.EllipticCurvePrivateKey):
            key: paramiko.PKey = paramiko.ECDSAKey(vals=(loaded, loaded.public_key()))
        elif isinstance(loaded, rsa.RSAPrivateKey):
            key = paramiko.RSAKey(key=loaded)
        else:
            raise
    if (certificate := Path(f"{file}-cert.pub")).exists():
        key.load_certificate(str(certificate))
    return key
