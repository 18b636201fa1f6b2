import os
import sys

import pytest

from longdesk.agent.cli.install import SSHD_SWITCH, install_packages
from longdesk.core.errors import UsageError


@pytest.mark.parametrize(("package", "switched_off"), [("openssh-server", True), ("xvfb", False)])
def test_setup_asks_first_and_opens_no_ssh_port(package, switched_off, monkeypatch, capsys):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: False)
    monkeypatch.delenv("CI", raising=False)
    with pytest.raises(UsageError, match="setup --yes"):
        install_packages([package])
    before_apt = capsys.readouterr().err.partition("apt-get")[0]
    assert (SSHD_SWITCH in before_apt) == switched_off


def test_the_sandbox_has_the_tools_that_it_is_said_to_have(sandbox):
    command = "python3 -c 'import uno' && pdftotext -v && zip -v && unzip -v && curl -V"
    done = sandbox.start().shell.run(command, timeout=120)
    assert done.exit_code == 0, done.stderr
    assert "`uno`" in sandbox.description and "pdftotext" in sandbox.description
