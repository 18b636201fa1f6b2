"""Each VM's own SSH keys, and connecting with them."""

from pathlib import Path

import paramiko

from longdesk.core.sockets import dial

USER_KEY, HOST_KEY, KNOWN_HOST = "key", "host_key", "known_host"
HOST_ALIAS = "longdesk-vm"


def public_line(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.get_base64()}"


def new_key(file: Path) -> paramiko.PKey:
    key = paramiko.ECDSAKey.generate()
    key.write_private_key_file(str(file))
    return key


def user_key(folder: Path) -> paramiko.PKey:
    return paramiko.ECDSAKey.from_private_key_file(str(folder / USER_KEY))


def trust(folder: Path, host_key: paramiko.PKey) -> None:
    (folder / KNOWN_HOST).write_text(f"{HOST_ALIAS} {public_line(host_key)}\n")


def log_in(
    folder: Path,
    port: int,
    user: str,
    timeout: float,
    *,
    first: bool = False,
    password: str | None = None,
) -> paramiko.Transport:
    """The `first` login to a user's own disk takes whatever host key it has."""
    _, key_type, expected = ("", "", "") if first else (folder / KNOWN_HOST).read_text().split()
    transport = paramiko.Transport(dial(("127.0.0.1", port), timeout))
    transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = timeout
    if key_type and key_type != "ssh-rsa":
        transport.get_security_options().key_types = (key_type,)
    try:
        transport.start_client()
        if not first and transport.get_remote_server_key().get_base64() != expected:
            raise paramiko.SSHException("something other than the VM answers on its port")
        if password is None:
            transport.auth_publickey(user, user_key(folder))
        else:
            transport.auth_password(user, password)
    except BaseException:
        transport.close()
        raise
    return transport


def ssh_command(port: int, user: str) -> list[str]:
    """For OpenSSH, run in the VM's folder. The user's own settings and agent stay out of it."""
    options = {
        "HostKeyAlias": HOST_ALIAS,
        "UserKnownHostsFile": KNOWN_HOST,
        "StrictHostKeyChecking": "yes",
        "UpdateHostKeys": "no",
        "IdentitiesOnly": "yes",
        "IdentityAgent": "none",
        "LogLevel": "ERROR",
    }
    settings = [f"-o{name}={value}" for name, value in options.items()]
    return ["ssh", "-F", "none", "-i", USER_KEY, "-p", str(port), *settings, "-l", user]
