import pytest
from playwright.sync_api import expect

from tests.support.serving import PATIENCE_S, chromium, idle_server


@pytest.fixture
def api(state_home):
    with idle_server() as api:
        yield api


@pytest.fixture(scope="module")
def browser(no_real_models):
    expect.set_options(timeout=PATIENCE_S * 1000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or if the page asks anything of another server."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        ours = ("http://127.0.0.1:", "blob:", "data:", "file:")
        page.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
        yield page
    assert faults == []
