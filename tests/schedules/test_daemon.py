import json
import os
import plistlib
import stat
import subprocess
from pathlib import Path

import pytest

from longdesk.agent.daemon import service
from longdesk.agent.daemon.client import stop_daemon
from longdesk.agent.routines.schedules import api
from longdesk.core.errors import LongdeskError, UsageError
from tests.support import parts
from tests.support.receivers import PASSWORD, webhook
from tests.support.routines import A_FILE, store_routine
from tests.support.serving import until
from tests.support.stage import longdesk


def test_a_dropped_file_is_worked_on_and_told_of(stage, tmp_path, state_home):
    store_routine(more=A_FILE)
    stage.script(auditor=[parts.checks(r1=("count.txt", "3"))])
    with webhook() as hook:
        try:
            flags = "--watch", tmp_path, "--quiet-seconds", 1, "--output", tmp_path
            made = longdesk("routine", "schedule", "count", *flags, "--notify", hook.url)
            assert made.returncode == 0, made.stderr
            (tmp_path / "notes.txt").write_text("a\nb\nc\n")
            [post] = until(lambda: hook.posts)
        finally:
            stop_daemon(state_home)
    shown = longdesk("schedule", "show", "count", "--json").stdout
    [turn] = json.loads(shown)["history"]
    assert turn["status"] == "done" and turn["run"] in post["title"]
    assert json.loads(shown)["spent_usd"] == turn["cost_usd"] > 0
    assert Path(turn["results"], "count.txt").read_text() == "3\n"
    assert PASSWORD not in made.stdout + made.stderr + shown
    assert PASSWORD not in (state_home / "daemon.log").read_text()


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """Stands in for a user's service manager, and notes what it is asked."""
    program = tmp_path / "systemctl"
    program.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return program


@pytest.mark.slow
def test_the_service_is_valid_keeps_its_keys_private_and_goes(systemctl, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGDESK_HOME", str(home := tmp_path / 'my "é" $HOME 100%'))
    store_routine()
    api.schedule_routine("count", "mon 9:00", secrets=["PIN"])
    installed = longdesk("serve", "--install", environment={"PIN": "4711-pin", "OTHER": "x"})
    assert installed.returncode == 0, installed.stderr
    unit = service.Systemd().file
    assert "enable --now longdesk.service" in (tmp_path / "asked").read_text()
    verified = subprocess.run(
        ["systemd-analyze", "--user", "--man=no", "verify", unit],
        env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert verified.returncode == 0 and "longdesk" not in verified.stderr, verified.stderr
    for secret in ("4711-pin", "dummy-key"):
        assert secret not in installed.stdout + unit.read_text()
    assert stat.S_IMODE((home / service.VARIABLES_FILE).stat().st_mode) == 0o600
    service.install(home, [], ["PIN"])
    stored = service.stored_variables(home)
    assert stored["PIN"] == "4711-pin" and "OTHER" not in stored
    assert service.uninstall(home)
    assert not unit.exists() and service.stored_variables(home) is None


def test_a_service_that_cannot_start_leaves_no_key_behind(systemctl, state_home):
    with pytest.raises(UsageError, match="PIN"):
        service.install(state_home, [], ["PIN"])
    systemctl.write_text("#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
    with pytest.raises(LongdeskError, match="connect to bus"):
        service.install(state_home, [], [])
    assert not service.Systemd().file.exists() and service.stored_variables(state_home) is None


def test_the_launchd_agent_keeps_its_arguments_whole(tmp_path):
    command, launchd = ["/opt/a b/python", "<&>"], service.Launchd()
    launchd.file = tmp_path / "agent.plist"
    launchd.write(command)
    assert plistlib.loads(launchd.file.read_bytes())["ProgramArguments"] == command
