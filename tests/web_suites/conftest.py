"""With LONGDESK_TEST_MACHINE=container, these run in the desktop image."""

import pytest

from tests.support.web_suites import MACHINE


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    if MACHINE == "container":
        from tests.support.containers import use_engine

        use_engine(monkeypatch, "desktop")
        monkeypatch.setenv("LONGDESK_MACHINE", MACHINE)
