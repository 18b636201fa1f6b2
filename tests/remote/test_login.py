import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from longdesk.core.errors import MachineError, Stopped, UsageError
from longdesk.vm.machines.ssh.config import Address
from longdesk.vm.machines.ssh.key_files import read_key
from tests.support.hosts import PASSWORD, far_side, free_port, make_key, opened
from tests.support.stage import eventually

pytestmark = pytest.mark.slow


class User:
    """Gives prepared answers, and remembers the questions."""

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    def __call__(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else None


def log_in(address, home, **settings):
    with opened(address, home, **settings) as machine:
        machine.check()
        return machine.description


@pytest.fixture
def known(headless, home):
    (home / ".ssh/known_hosts").write_text(headless.known_hosts_line())
    return headless


@contextmanager
def ssh_agent(path, keys):
    with subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(path.exists)
            subprocess.run(["ssh-add", "-q", *keys], env={"SSH_AUTH_SOCK": path}, check=True)
            yield str(path)
        finally:
            agent.terminate()


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("ssh://Box", Address("Box")),
        ("ssh://me@box:2222/", Address("box", "me", 2222)),
        ("ssh://me%40corp@[::1]:22?display=:1.0", Address("::1", "me@corp", 22, ":1")),
        ("ssh://[::1]?display=none", Address("::1", display="none")),
    ],
)
def test_addresses(text, address):
    assert Address.parse(text) == address


@pytest.mark.parametrize(
    "text",
    [
        *("ssh", "ssh://", "ssh:box", "ssh://box:port", "ssh://box:99999", "ssh://box/home"),
        *("ssh://-oX=y", "ssh://a b", "ssh://box?screen=1", "ssh://me:hunter2@box"),
        "ssh://me:hunter2/#@box",
    ],
)
def test_a_bad_address_is_refused_and_not_repeated(text):
    with pytest.raises(UsageError) as refusal:
        Address.parse(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_the_usual_key_files_work(known, home, kind):
    known.authorize(make_key(home / f".ssh/id_{kind}", kind))
    assert f"as user@127.0.0.1:{known.port}" in log_in(known.address, home)


def test_a_locked_key_asks_for_its_passphrase(known, home):
    known.authorize(make_key(home / ".ssh/id_ed25519", passphrase="open sésame"))
    user = User("wrong", "open sésame")
    log_in(known.address, home, ask_password=user)
    assert user.questions == [f"Passphrase for {home}/.ssh/id_ed25519"] * 2


def test_an_agent_works_with_more_keys_than_a_server_lets_one_try(known, home, monkeypatch):
    keys = [home / f"key{number}" for number in range(9)]
    known.authorize([make_key(key) for key in keys][-1])
    with ssh_agent(home / "a", keys) as agent:
        monkeypatch.setenv("SSH_AUTH_SOCK", agent)
        log_in(known.address, home)
        (home / ".ssh/config").write_text("IdentitiesOnly yes\n")
        with pytest.raises(UsageError, match="ssh-copy-id"):
            log_in(known.address, home)
        monkeypatch.delenv("SSH_AUTH_SOCK")
        (home / ".ssh/config").write_text(f"IdentityAgent {agent}\n")
        log_in(known.address, home)


def test_a_password_is_asked_for_again_if_wrong_but_not_to_reconnect(known, home):
    user = User("wrong", PASSWORD)
    with opened(known.address, home, ask_password=user) as machine:
        machine.check()
        machine.start()
        machine.stop()
        assert machine.start().shell.run("whoami", timeout=60).stdout == "user\n"
    assert len(user.questions) == 2
    assert "try again" in user.questions[1]


@pytest.mark.parametrize(
    ("answers", "message"),
    [(["a", "b", "c", PASSWORD], "refused"), ([], "terminal")],
)
def test_a_wrong_or_missing_password_is_one_clear_line(known, home, answers, message, capfd):
    with pytest.raises(UsageError, match=f"^user@127.0.0.1:{known.port} .*{message}"):
        log_in(known.address, home, ask_password=User(*answers))
    assert capfd.readouterr() == ("", "")


def test_a_server_may_want_both_a_key_and_a_password(home, tmp_path):
    with far_side(tmp_path, 0, "AuthenticationMethods publickey,password") as far:
        far.befriend(home)
        log_in(far.address, home, ask_password=User(PASSWORD))
        assert "Accepted password" in far.log


def test_a_server_may_ask_for_the_password_through_pam(home, tmp_path):
    with far_side(tmp_path, 0, "UsePAM yes\nAuthenticationMethods keyboard-interactive") as far:
        (far.folder / "etc/pam.d").mkdir()
        (far.folder / "etc/pam.d/sshd").write_text(
            "auth required pam_unix.so nodelay\n"
            "account required pam_permit.so\nsession required pam_permit.so\n"
        )
        far.befriend(home)
        with pytest.raises(UsageError, match="terminal"):
            log_in(far.address, home)
        user = User("wrong", PASSWORD)
        log_in(far.address, home, ask_password=user)
        assert user.questions[0] == f"(user@127.0.0.1:{far.port}) Password"


def test_the_configuration_is_honoured(known, home):
    known.authorize(make_key(home / "my keys/box.user"))
    (home / ".ssh/more").write_text(
        f"Host Box\n HostName 127.0.0.1\n Port {known.port}\n User user\n"
        'Match user user\n IdentityFile "~/my keys/box.%r"\n'
    )
    (home / ".ssh/more").chmod(0o600)
    (home / ".ssh/config").write_text(f"Include {home}/.ssh/more\n")
    assert f"as user@127.0.0.1:{known.port}" in log_in("ssh://Box", home)
    with pytest.raises(UsageError, match=r"^other@127\.0\.0\.1"):
        log_in("ssh://other@Box", home)


def test_a_broken_configuration_names_its_line(known, home):
    (home / ".ssh/config").write_text("Host *\n Prot 22\n")
    with pytest.raises(UsageError, match="config: line 2"):
        log_in(known.address, home)


@pytest.mark.parametrize("proxy", ["ProxyJump gate", "ProxyCommand ssh -F {config} -W %h:%p gate"])
def test_proxies(headless, home, tmp_path, proxy):
    config = home / ".ssh/config"
    with far_side(tmp_path, desktops=0) as gate:
        headless.befriend(home)
        gate.authorize((home / ".ssh/id_ed25519.pub").read_text())
        (home / "gate").write_text(gate.known_hosts_line())
        config.write_text(
            f"Host gate\n HostName 127.0.0.1\n Port {gate.port}\n User user\n"
            f" IdentityFile {home}/.ssh/id_ed25519\n UserKnownHostsFile {home}/gate\n"
            f"Host 127.0.0.1\n {proxy.format(config=config)}\n"
        )
        with opened(headless.address, home) as machine:
            assert machine.start().shell.run("echo far", timeout=60).stdout == "far\n"
        assert "Accepted publickey" in gate.log


def test_an_unknown_host_key_is_refused_before_any_password(headless, home):
    user = User(PASSWORD)
    with pytest.raises(UsageError, match=r"unknown.*ssh-ed25519 SHA256:"):
        log_in(headless.address, home, ask_password=user)
    assert not user.questions
    assert not (home / ".ssh/known_hosts").exists()


@pytest.mark.parametrize("hashed", ["yes", "no"])
def test_a_confirmed_host_key_is_remembered_as_ssh_would(headless, home, hashed):
    headless.befriend(home)
    known_hosts, theirs = home / ".ssh/known_hosts", "# mine\n@cert-authority *.test ssh-rsa AAAA"
    known_hosts.write_text(theirs)
    (home / ".ssh/config").write_text(f"HashKnownHosts {hashed}\n")
    user = User(True)
    for _ in range(2):
        log_in(headless.address, home, confirm=user)
    find = ["ssh-keygen", "-l", "-f", known_hosts, "-F", f"[127.0.0.1]:{headless.port}"]
    (question,) = user.questions
    assert subprocess.check_output(find, text=True).split()[-1] in question
    assert known_hosts.read_text().startswith(theirs + ("\n|1|" if hashed == "yes" else "\n[127"))


@pytest.mark.parametrize("strictness", ["ask", "no"])
def test_a_changed_host_key_is_refused_without_asking(headless, home, strictness):
    headless.befriend(home)
    old = f"\n[127.0.0.1]:{headless.port} {make_key(home / 'old')}\n"
    (home / ".ssh/known_hosts").write_text(old)
    (home / ".ssh/config").write_text(f"StrictHostKeyChecking {strictness}\n")
    with pytest.raises(UsageError, match=r"changed.*line 2 .*ssh-keygen -f"):
        log_in(headless.address, home, confirm=lambda _: True)
    assert (home / ".ssh/known_hosts").read_text() == old


@pytest.mark.parametrize(
    ("lines", "config", "refusal"),
    [
        ("{name} {ecdsa}", "", None),
        ("\ufeffother,[127.0.0.?]:* {key} comment\r", "", None),
        ("box {key}", "HostKeyAlias box", None),
        ("", "StrictHostKeyChecking accept-new", None),
        ("*,!{name} {key}", "", "unknown"),
        ("#,{name} {key}", "", "unknown"),
        ("127.0.0.1 {key}", "", "unknown"),
        ("{name} {key}\n@revoked * {key}", "", "revoked"),
    ],
)
def test_known_hosts_is_read_as_ssh_reads_it(headless, home, lines, config, refusal):
    headless.befriend(home)
    keys = {"key": headless.host_key(), "ecdsa": headless.host_key("ecdsa")}
    name = f"[127.0.0.1]:{headless.port}"
    (home / ".ssh/known_hosts").write_text(lines.format(name=name, **keys) + "\n")
    (home / ".ssh/config").write_text(config)
    if refusal:
        with pytest.raises(UsageError, match=refusal):
            log_in(headless.address, home)
    else:
        assert f"user@127.0.0.1:{headless.port}" in log_in(headless.address, home)


def test_nobody_listening_is_one_clear_line(home):
    with pytest.raises(MachineError, match=r"user@127.0.0.1.*Connection refused"):
        log_in(f"ssh://user@127.0.0.1:{free_port()}", home)


def test_a_server_that_is_not_ssh_is_one_clear_line(home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=lambda: listener.accept()[0].close(), daemon=True).start()
        code = (
            "import sys, pathlib; from tests.remote.test_login import *\n"
            "try: log_in(sys.argv[1], pathlib.Path.home())\n"
            "except MachineError as error: sys.exit(str(error))"
        )
        address = f"ssh://user@127.0.0.1:{listener.getsockname()[1]}"
        done = subprocess.run([sys.executable, "-c", code, address], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert address.removeprefix("ssh://") in line and "SSH session" in line


def test_a_silent_server_holds_up_neither_a_stop_nor_the_timeout(home):
    def stopped():
        raise Stopped

    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"ssh://user@127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(Stopped):
            log_in(address, home, check_stop=stopped)
        (home / ".ssh/config").write_text("ConnectTimeout 1\n")
        with pytest.raises(MachineError, match=address.removeprefix("ssh://")):
            log_in(address, home)


def test_a_key_that_needs_no_padding_is_read(tmp_path):
    """About every other ECDSA key without a comment is one."""
    for number in range(20):
        public = make_key(path := tmp_path / str(number), "ecdsa")
        assert read_key(path).get_base64() == public.split()[1]


def test_the_ssh_command_is_needed_only_to_read_a_configuration(headless, home, monkeypatch):
    headless.befriend(home)
    monkeypatch.setenv("PATH", "/nonexistent")
    assert log_in(headless.address, home)
    (home / ".ssh/config").write_text("Host *\n  ProxyJump gate\n")
    with pytest.raises(UsageError, match="OpenSSH"):
        log_in(headless.address, home)
