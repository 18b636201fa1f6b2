import pytest

from longdesk.vm.computer import shell
from longdesk.vm.computer.desktop import Desktop
from tests.support.desk import eventually


@pytest.mark.slow
def test_chromium_runs_under_the_default_caps_and_its_starts_leave_no_metrics(computer):
    def shows(title):
        return any(title in window.title for window in Desktop(computer).windows())

    shell.launch(computer, "chromium 'data:text/html,<title>first</title>'")
    eventually(lambda: shows("first - "))
    for title in ("second", "third"):
        shell.run(computer, f"chromium 'data:text/html,<title>{title}</title>'", timeout=60)
        eventually(lambda title=title: shows(f"{title} - "))
    assert shell.run(computer, "find .config -type f -name '*.pma'", timeout=60).stdout == ""
