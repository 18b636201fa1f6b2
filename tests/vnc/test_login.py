"""Addresses, passwords and encryption."""

import hashlib
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from paramiko.kex_group14 import KexGroup14SHA256

from longdesk.agent.settings import load_options
from longdesk.core.errors import GuestFault, MachineError, UsageError
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.vnc import Address
from longdesk.vm.machines.vnc.login import Login
from longdesk.vm.machines.vnc.wire import Wire
from tests.support.hosts import free_port, opened
from tests.support.vnc import PASSWORD, password_file, qemu_display, tigervnc

pytestmark = pytest.mark.slow


@pytest.fixture
def password(monkeypatch):
    monkeypatch.setenv("VNC_PASSWORD", PASSWORD)


@contextmanager
def serving(folder, types, *options):
    secret = password_file(folder / "passwd", PASSWORD, "onlylook")
    options = "-SecurityTypes", types, "-PasswordFile", secret, *options
    with tigervnc(folder / "server", *options, terminal=False) as screen:
        yield screen


def as_if_far(address, folder, **settings):
    """Logs in as over a network, and gives the screen's width."""
    login = Login(parsed := Address.parse(address), MachineSettings(folder, folder, **settings))
    while True:
        wire = Wire(socket.create_connection((parsed.host, parsed.port)))
        try:
            if greeting := login(wire, private=False):
                return greeting.width
        finally:
            wire.socket.close()


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("vnc://box", ("box", 5900, "", "", "")),
        ("vnc://box:1/", ("box", 5901, "", "", "")),
        ("vnc://ann@[::1]:5999?ssh=me@box:22", ("::1", 5999, "ann", "me@box:22", "")),
        ("vnc://localhost:5901?via=ssh://me@box", ("localhost", 5901, "", "", "me@box")),
        ("vnc://[::1]?via=me@box", ("::1", 5900, "", "", "me@box")),
        ("vnc://box:5901?ssh=me@box", ("box", 5901, "", "me@box", "")),
    ],
)
def test_addresses(text, fields):
    assert Address.parse(text)[:5] == fields


@pytest.mark.parametrize(
    "text",
    [
        *("vnc://:hunter2@box", "vnc://me:hunter2@box", "vnc://me:hunter2?/#@box"),
        *("vnc://box?password=hunter2", "vnc://box?ssh=me:hunter2@box", "vnc://box?pw=hunter2"),
        *("vnc://box:hunter2", "vnc://box/hunter2", "vnc://", "vnc://box?ssh=a&via=b"),
        "vnc://box?ssh=me@box&via=me:hunter2@box",
    ],
)
def test_a_bad_address_is_refused_before_it_is_stored_and_not_repeated(text):
    with pytest.raises(UsageError) as refusal:
        load_options(machine=text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("types", ["VncAuth", "TLSVnc,VncAuth", "TLSNone"])
def test_a_password_is_asked_for_once_and_only_if_needed(tmp_path, types):
    asked = []
    with (
        serving(tmp_path, types) as screen,
        opened(
            screen.address, tmp_path, ask_password=lambda it: asked.append(it) or PASSWORD
        ) as it,
    ):
        for _ in range(2):
            assert it.start().desktop().shot().size == (1280, 800)
            it.stop()
    assert len(asked) == (types != "TLSNone")


def test_a_missing_a_wrong_and_a_view_only_password(tmp_path, monkeypatch):
    told = []
    with serving(tmp_path, "TLSVnc,VncAuth") as screen:
        with opened(screen.address, tmp_path) as machine:
            with pytest.raises(UsageError, match="VNC_PASSWORD"):
                machine.check()
            monkeypatch.setenv("VNC_PASSWORD", "wrong")
            with pytest.raises(UsageError, match="refused"):
                machine.check()
        monkeypatch.setenv("VNC_PASSWORD", "onlylook")
        with opened(screen.address, tmp_path, notify=told.append) as machine:
            desktop = machine.start().desktop()
            assert "view-only" in machine.description and "view-only" in told[-1]
            assert desktop.shot().size == (1280, 800)
            for action in (lambda: desktop.click((5, 5)), lambda: desktop.type("a")):
                with pytest.raises(GuestFault, match="view-only"):
                    action()


def test_qemus_password(tmp_path, password):
    secret = ("-object", f"secret,id=it,data={PASSWORD}")
    with (
        qemu_display(tmp_path / "vm", *secret, vnc=",password-secret=it") as screen,
        opened(screen.address, tmp_path) as machine,
    ):
        assert machine.start().desktop().shot().size == (720, 400)


def test_nothing_crosses_a_network_in_the_clear_without_a_yes(tmp_path, password):
    with serving(tmp_path, "VncAuth") as screen:
        with pytest.raises(UsageError, match="does not encrypt"):
            as_if_far(screen.address, tmp_path)
        assert as_if_far(screen.address, tmp_path, confirm=lambda _: True) == 1280
        assert as_if_far(f"{screen.address}?unencrypted=yes", tmp_path) == 1280
    with serving(tmp_path, "VncAuth,TLSVnc") as screen:
        assert as_if_far(screen.address, tmp_path) == 1280


def test_an_accounts_password_goes_to_no_nameless_server_without_a_yes(tmp_path, password):
    with serving(tmp_path, "TLSPlain") as screen:
        address = f"vnc://nobody@127.0.0.1:{screen.port}"
        with pytest.raises(UsageError, match="no certificate"):
            as_if_far(address, tmp_path)
        with pytest.raises(UsageError, match="refused the login"):
            as_if_far(address, tmp_path, confirm=lambda _: True)


def test_a_certificate_is_trusted_once_and_then_required(tmp_path, password):
    key, certificate, asked = tmp_path / "key", tmp_path / "certificate", []
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=box"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    shown = ["openssl", "x509", "-noout", "-sha256", "-fingerprint", "-in", certificate]
    fingerprint = subprocess.check_output(shown, text=True).strip().partition("=")[2]
    with serving(tmp_path, "X509Vnc", "-X509Key", key, "-X509Cert", certificate) as screen:
        with pytest.raises(UsageError, match=fingerprint):
            as_if_far(screen.address, tmp_path)
        assert as_if_far(screen.address, tmp_path, confirm=lambda it: not asked.append(it))
        assert as_if_far(screen.address, tmp_path) and len(asked) == 1
        with opened(screen.address, tmp_path) as machine:
            assert machine.start().desktop().shot().size == (1280, 800)
    nameless = "-SecurityTypes", "TLSNone"
    with (
        tigervnc(tmp_path / "other", *nameless, port=screen.port, terminal=False),
        pytest.raises(UsageError, match="impostor"),
    ):
        as_if_far(screen.address, tmp_path, confirm=lambda _: True)


@contextmanager
def scripted_server(script):
    """For what no server here would say."""

    def serve():
        with suppress(OSError, EOFError), listener.accept()[0] as connection:
            script(Wire(connection))
            while connection.recv(2**16):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"vnc://ann@127.0.0.1:{listener.getsockname()[1]}"


def test_apples_login_as_the_protocol_describes_it(tmp_path, password):
    heard, prime = [], KexGroup14SHA256.P

    def script(wire):
        wire.put("12s", b"RFB 003.889\n")
        heard.append(wire.read(12))
        wire.put("5B", 4, 30, 33, 36, 2)
        heard.append(wire.read(1))
        wire.put("HH256s256s", 2, 256, prime.to_bytes(256), pow(2, 12345, prime).to_bytes(256))
        sealed, shared = wire.read(128), pow(int.from_bytes(wire.read(256)), 12345, prime)
        cipher = Cipher(algorithms.AES(hashlib.md5(shared.to_bytes(256)).digest()), modes.ECB())
        plain = cipher.decryptor().update(sealed)
        heard.extend(field.partition(b"\0")[0].decode() for field in (plain[:64], plain[64:]))
        wire.put("IHH16xI", 0, 1440, 900, 0)

    with scripted_server(script) as address:
        assert as_if_far(f"{address}?unencrypted=yes", tmp_path) == 1440
    assert heard == [b"RFB 003.008\n", b"\x1e", "ann", PASSWORD]


def greeting(width=64, height=64):
    """In the protocol's oldest version."""
    return b"RFB 003.003\n" + struct.pack("!IHH16xI", 1, width, height, 0)


def update(*rectangle, data=b""):
    return struct.pack("!BxHHHHHi", 0, 1, *rectangle) + data


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (b"SSH-2.0-OpenSSH_9.2\r\n", "not a VNC server"),
        (b"RFB 003.008\n\0\0\0\0\x0aToo\x1b many.", "Too.{0,2} many"),
        (b"RFB 003.008\n\0\xff\xff\xff\xff", "4,294,967,295 bytes"),
        (b"RFB 003.008\n\1\x05", r"\[5\]"),
        (greeting(65535, 65535) + update(0, 0, 1, 1, 0), "65535x65535"),
        (greeting() + update(0, 0, 65, 64, 0), "out of bounds"),
        (greeting() + update(0, 0, 65535, 65535, -239), "bytes"),
        (greeting() + update(0, 0, 64, 64, 16, data=b"\xff" * 4), "bytes"),
        (greeting() + update(0, 0, 64, 64, 16, data=b"\0\0\0\4junk"), "sent"),
        (greeting() + update(0, 0, 64, 64, 7), "encoding 7"),
        (greeting() + b"\3\0\0\0\x7f\xff\xff\xff", "bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_server_that_breaks_the_rules_gets_a_clear_error(tmp_path, said, cause):
    with (
        scripted_server(lambda wire: wire.socket.sendall(said)) as address,
        opened(address, tmp_path) as machine,
        pytest.raises((UsageError, MachineError), match=cause),
    ):
        machine.start()


def test_nobody_listening(tmp_path):
    with (
        opened(f"vnc://127.0.0.1:{free_port()}", tmp_path) as machine,
        pytest.raises(MachineError, match="cannot be reached"),
    ):
        machine.check()
