import pytest

from tests.support.containers import use_engine

BUILD_LIMIT_S = 3600


def pytest_collection_modifyitems(items):
    """Whichever test first needs an image may have to build it."""
    for item in items:
        if "podman" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.timeout(BUILD_LIMIT_S))


@pytest.fixture(scope="module")
def podman(no_real_models):
    with pytest.MonkeyPatch.context() as patch:
        use_engine(patch)
        yield
