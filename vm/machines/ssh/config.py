"""Reads an ssh:// address, and asks OpenSSH what the user's configuration makes of it."""

import getpass
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from longdesk.core.errors import UsageError

FORM = "Write it as ssh://user@host:port, where the user and the port may be left out."
CONNECT_TIMEOUT_S = 15


@dataclass(frozen=True)
class Address:
    host: str
    user: str | None = None
    port: int | None = None
    display: str = ""
    """`:N`, `none`, or empty to look for one."""

    @classmethod
    def parse(cls, text: str) -> "Address":
        # No message repeats the address, which might hold a password.
        if re.match(r"ssh://[^@/]*:.*@", text):
            raise UsageError(
                "Leave the password out of the ssh:// address, which is stored with the run. "
                "You will be asked for it."
            )
        try:
            url = urlsplit(text)
            port = url.port
        except ValueError:
            raise UsageError(f"The SSH address has a bad host or port. {FORM}") from None
        # Host names in the configuration are case-sensitive, and `hostname` is lowered.
        host = re.sub(r":\d*$", "", url.netloc.rpartition("@")[2]).strip("[]")
        if not re.fullmatch(r"[\w:][\w.:%+-]*", host) or url.path.strip("/") or port == 0:
            raise UsageError(f"That is not an SSH address. {FORM}")
        display = re.fullmatch(r"(?:display=(none|:\d+|wayland-\d+)(?:\.0)?)?", unquote(url.query))
        if not display:
            raise UsageError("An SSH address may end only in ?display= and :N, wayland-N or none.")
        return cls(host, unquote(url.username or "") or None, port, display[1] or "")


class HostConfig:
    def __init__(self, address: Address, jumps: list[str] | None = None) -> None:
        options = _ask_openssh(address, jumps)

        def option(name: str, default: str = "") -> str:
            return options.get(name, [default])[0]

        def is_on(name: str) -> bool:
            return option(name) not in ("no", "false", "")

        host, port, user = option("hostname"), int(option("port")), option("user")
        tokens = {"%": "%", "h": host, "p": str(port), "r": user, "n": address.host}
        tokens |= {"d": str(Path.home()), "k": option("hostkeyalias", address.host)}

        def expanded(text: str) -> str:
            return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)

        def files(name: str) -> list[Path]:
            words = re.split(r" (?=[/~]|\w:)", option(name, "none"))
            return [_in_home(word) for word in words if word != "none"]

        may_ask = not is_on("batchmode")
        methods = {
            "publickey": is_on("pubkeyauthentication"),
            "password": is_on("passwordauthentication") and may_ask,
            "keyboard-interactive": is_on("kbdinteractiveauthentication") and may_ask,
        }
        agent, timeout = option("identityagent", "SSH_AUTH_SOCK"), option("connecttimeout")
        self.host, self.port, self.user = host, port, user
        self.name = f"{user}@{host}" + ("" if port == 22 else f":{port}")
        self.key_name = option("hostkeyalias") or (host if port == 22 else f"[{host}]:{port}")
        """What known_hosts calls it."""
        self.known_hosts = files("userknownhostsfile")
        self.system_known_hosts = files("globalknownhostsfile")
        self.strictness = option("stricthostkeychecking")
        self.hash_known_hosts = is_on("hashknownhosts")
        self.identities = [_in_home(expanded(path)) for path in options.get("identityfile", [])]
        self.identities_only = is_on("identitiesonly")
        self.agent = None if agent == "SSH_AUTH_SOCK" else str(_in_home(os.path.expandvars(agent)))
        """A socket's path, `none`, or None for the usual agent."""
        self.methods = [method for method, allowed in methods.items() if allowed]
        self.jumps = option("proxyjump").split(",") if option("proxyjump") else []
        self.proxy_command = expanded(option("proxycommand"))
        self.timeout_s = int(timeout) if timeout.isdigit() and int(timeout) else CONNECT_TIMEOUT_S


def _ask_openssh(address: Address, jumps: list[str] | None) -> dict[str, list[str]]:
    """`ssh -G` connects to nothing, and alone knows every rule of Include and Match."""
    config = Path.home() / ".ssh" / "config"
    # Windows' own comes first, since Git's spells paths in a way that only its shell knows.
    windows_own = os.path.expandvars(r"%SYSTEMROOT%\System32\OpenSSH\ssh.exe")
    if not (ssh := shutil.which(windows_own) or shutil.which("ssh")):
        if config.exists():
            raise UsageError(f"Only the ssh command can read {config}. Install OpenSSH's client.")
        return _usual_options(address)
    command = [ssh, "-G", "-T"]
    if _account_home() != Path.home():
        command += ["-F", str(config) if config.exists() else "none"]
    for flag, value in (("-l", address.user), ("-p", address.port), ("-J", ",".join(jumps or []))):
        command += [flag, str(value)] if value else []
    done = subprocess.run(
        [*command, "--", address.host], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        cause = os.fsdecode(done.stderr).strip().partition("\n")[0].strip()
        raise UsageError(f"ssh refuses this address or your SSH configuration: {cause}")
    options: dict[str, list[str]] = {}
    shared = os.environ.get("PROGRAMDATA", "")
    for line in os.fsdecode(done.stdout).replace("__PROGRAMDATA__", shared).splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name, []).append(value)
    return options


def _usual_options(address: Address) -> dict[str, list[str]]:
    return {
        "hostname": [address.host.lower()],
        "port": [str(address.port or 22)],
        "user": [address.user or getpass.getuser()],
        "userknownhostsfile": ["~/.ssh/known_hosts"],
        "stricthostkeychecking": ["ask"],
        "identityfile": [f"~/.ssh/id_{kind}" for kind in ("rsa", "ecdsa", "ed25519")],
        **{f"{way}authentication": ["yes"] for way in ("pubkey", "password", "kbdinteractive")},
    }


def _account_home() -> Path:
    """OpenSSH goes by the account database, where all else here goes by $HOME."""
    if sys.platform == "win32":
        return Path.home()
    import pwd

    return Path(pwd.getpwuid(os.getuid()).pw_dir)


def _in_home(text: str) -> Path:
    path, usual = Path(text).expanduser(), _account_home() / ".ssh"
    return Path.home() / ".ssh" / path.relative_to(usual) if path.is_relative_to(usual) else path
