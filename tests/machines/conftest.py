import pytest

from longdesk.vm.machines.qemu.images import Progress
from longdesk.vm.machines.qemu.named import NamedVms
from tests.support.vms import Vm, ensure_image

BUILD_LIMIT_S = 3600


def pytest_collection_modifyitems(items):
    """Whichever test first needs the image may have to build it."""
    for item in items:
        if "image" in item.fixturenames or item.name.endswith(("qemu]", "container]")):
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.timeout(BUILD_LIMIT_S))


@pytest.fixture(scope="session")
def image(no_real_models):
    ensure_image()


@pytest.fixture
def vm(state_home):
    yield Vm(state_home)
    named = NamedVms(state_home, Progress())
    for name in named.names():
        named.slot(name).remove()
