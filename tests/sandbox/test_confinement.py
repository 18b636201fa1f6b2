import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from longdesk.core.errors import UsageError
from longdesk.vm.isolation import jail, packages
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.namespaced import lease
from longdesk.vm.machines.sandbox import layout
from longdesk.vm.machines.sandbox import machine as sandbox_module
from tests.support.sandbox import started_sandbox

pytestmark = pytest.mark.slow


def sh(computer, command):
    return computer.shell.run(command, timeout=60)


def test_the_guest_sees_nothing_of_the_hosts_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "PRIVATE")
    (tmp_path / "note").write_text("PRIVATE")
    with started_sandbox(tmp_path) as machine:
        computer = machine.start()
        hidden = (tmp_path, __file__, "/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/apt")
        for path in (*hidden, "/root", "/var/log", "/sys/class"):
            assert computer.files.stat(str(path)).kind == "missing", path
        assert "PRIVATE" not in sh(computer, "cat /proc/[0-9]*/environ").stdout
        assert "pytest" not in sh(computer, "ps ax").stdout
        assert sh(computer, "id -un; ls /home").stdout == "user\nuser\n"
        assert sh(computer, "touch /usr/bin/x").exit_code != 0
        assert sh(computer, "test -O /dev/null").exit_code != 0, (
            "it could change the host's devices"
        )


def test_the_guest_can_write_only_to_its_own_folders(computer):
    own = [f"/{name}" for name in layout.WRITABLE] + ["/dev/shm", "/run/user/1000", "/run/longdesk"]
    # Of /usr, only the tops are looked at: all below is one read-only mount.
    kernels = ("/proc", "/dev/fd", "/dev/pts")
    passed = " -o ".join(f"-path '{path}'" for path in (*own, *kernels, "/usr/*/*/*"))
    search = f"find / \\( {passed} \\) -prune -o -writable ! -xtype c ! -xtype p -print"
    assert sh(computer, search).stdout == ""
    for folder in ("/", "/usr/local", "/usr/local/bin", "/etc", "/run", "/var", "/dev", "/home"):
        assert sh(computer, f"chmod u+w {folder}; mkdir {folder}/planted").exit_code, folder
    assert sh(computer, f"touch {' '.join(f'{path}/mine' for path in own)}").exit_code == 0


@pytest.mark.parametrize("network", [False, True])
def test_the_hosts_loopback_is_closed(tmp_path, network):
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        with started_sandbox(tmp_path, network=network) as machine:
            computer = machine.start()
            assert ("tap0" in sh(computer, "cat /proc/net/route").stdout) == network
            # The second is the address by which slirp4netns would offer the host's loopback.
            for address in ("127.0.0.1", "10.0.2.2"):
                assert sh(computer, f"timeout 2 bash -c ': > /dev/tcp/{address}/{port}'").exit_code
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()


OUTBOUND = """
import socket, sys
from pathlib import Path
from longdesk.vm.computer import shell
from tests.support.sandbox import started_sandbox

with socket.create_server(("192.0.2.1", 8080)):
    for network in (False, True):
        with started_sandbox(Path(sys.argv[1]), network=network) as machine:
            print(machine.start().shell.run(": > /dev/tcp/192.0.2.1/8080", timeout=9).exit_code)
"""


def test_there_is_outbound_access_only_when_asked_for(tmp_path):
    """In a network namespace of the test's own, where that address is the test's own server."""
    unshare = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
    script = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    command = [*unshare, "sh", "-c", script, "sh", sys.executable, "-c", OUTBOUND, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0"], done.stderr


def test_several_run_at_once_and_leave_nothing_behind(tmp_path):
    before = set(psutil.Process().children(recursive=True))
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        starting = [started_sandbox(tmp_path / name) for name in "abc"]
        computers = [machine.start() for machine in pool.map(stack.enter_context, starting)]
        for number, computer in enumerate(computers):
            sh(computer, f"echo {number} > /tmp/mine; setsid sleep 999 &")
        assert [sh(each, "cat /tmp/mine").stdout for each in computers] == ["0\n", "1\n", "2\n"]
        started = set(psutil.Process().children(recursive=True)) - before
    assert len(started) > 15 and not [each for each in started if each.is_running()]


def test_a_named_sandbox_keeps_its_home_and_has_one_user_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "LOCK_WAIT_S", 0.1)
    with started_sandbox(tmp_path, "work") as machine:
        machine.start().files.write(".config/login", b"kept")
        rival = sandbox_module.Sandbox("work", MachineSettings(tmp_path / "other", tmp_path))
        with pytest.raises(UsageError, match=r"using.* work"):
            rival.start()
    with started_sandbox(tmp_path, "work") as machine:
        assert machine.start().files.read(".config/login") == b"kept"


def test_a_checkpoint_keeps_links_modes_and_unreadable_files(sandbox, tmp_path):
    (tmp_path / "host").write_text("PRIVATE")
    make = f"mkdir -p a/b; echo x > a/b/f; ln -s {tmp_path} a/l; chmod 0 a/b/f; chmod 500 a/b"
    describe = "find a -printf '%p %y %m %l %u %T@\\n' | grep -v ' l ' | sort; readlink a/l"
    sh(sandbox.start(), make)
    before = sh(sandbox.start(), describe).stdout
    sandbox.checkpoint("one")
    sh(sandbox.start(), f"chmod -R u+rwx a; rm -r a; ln -s {tmp_path} a")
    computer = sandbox.restore("one")
    assert sh(computer, describe).stdout == before
    assert sh(computer, "chmod 600 a/b/f; cat a/b/f").stdout == "x\n"
    assert os.listdir(tmp_path) == ["host"]


def test_a_host_without_user_namespaces_is_told_what_to_do(tmp_path):
    trial = (
        "from pathlib import Path; from longdesk.vm.machines.machine import MachineSettings as S; "
        "from longdesk.vm.machines import open_machine; "
        "open_machine('sandbox', S(Path(), Path())).check()"
    )
    forbid = ["bwrap", "--unshare-user", "--disable-userns", "--dev-bind", "/", "/"]
    done = subprocess.run([*forbid, sys.executable, "-c", trial], capture_output=True, text=True)
    assert "UsageError" in done.stderr and "user namespaces" in done.stderr
    assert "--machine container" in done.stderr and "sudo" not in done.stderr


@pytest.mark.parametrize(
    ("setting", "value", "remedy"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "abi/4.0.*apparmor_parser -r"),
        ("kernel/apparmor_restrict_unprivileged_userns", "0", "outside"),
        ("kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0", "max_user_namespaces=1"),
    ],
)
def test_the_remedy_is_that_of_the_setting_at_fault(tmp_path, monkeypatch, setting, value, remedy):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    monkeypatch.setattr(jail, "SETTINGS", tmp_path)
    monkeypatch.setattr(jail, "namespace_fault", lambda: "setting up uid map: Permission denied")
    with pytest.raises(UsageError, match=remedy):
        jail.check_namespaces()


def test_a_missing_package_is_named_and_a_snap_is_no_browser(tmp_path, monkeypatch):
    (firefox := tmp_path / "firefox").write_text('#!/bin/sh\nexec /snap/bin/firefox "$@"\n')
    firefox.chmod(0o755)
    monkeypatch.setattr(packages, "SYSTEM_PATH", str(tmp_path))
    assert packages.find_browser() is None
    with pytest.raises(UsageError, match=r"bubblewrap, xvfb.*longdesk setup"):
        sandbox_module.Sandbox("", MachineSettings(tmp_path, tmp_path)).check()
