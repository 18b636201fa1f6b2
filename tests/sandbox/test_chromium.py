import pytest

from tests.support.desk import eventually


@pytest.mark.slow
def test_chromium_runs_under_the_default_caps_and_its_starts_leave_no_metrics(computer):
    def shows(title):
        return any(title in window.title for window in computer.desktop().windows())

    computer.shell.launch("chromium 'data:text/html,<title>first</title>'")
    eventually(lambda: shows("first - "))
    for title in ("second", "third"):
        computer.shell.run(f"chromium 'data:text/html,<title>{title}</title>'", timeout=60)
        eventually(lambda title=title: shows(f"{title} - "))
    assert computer.shell.run("find .config -type f -name '*.pma'", timeout=60).stdout == ""
