import pytest

from tests.support.desk import Desk, eventually
from tests.support.hosts import opened
from tests.support.portals import consenting, far_gnome
from tests.support.wayland import far_sway

PORTALS = {"gnome": (far_gnome, ())}
OPTIONAL = [pytest.param(name, marks=pytest.mark.optional) for name in PORTALS]


@pytest.fixture(scope="module")
def far(no_real_models, tmp_path_factory):
    with far_sway(tmp_path_factory.mktemp("sway")) as far:
        yield far


@pytest.fixture(scope="module")
def sway(far):
    with opened(far.address, far.folder.parent) as machine:
        yield Desk(machine.start(), far.folder.parent)


@pytest.fixture(scope="module", params=["sway", *OPTIONAL])
def any_desktop(request, no_real_models, tmp_path_factory):
    if request.param == "sway":
        yield request.getfixturevalue("sway")
        return
    folder = tmp_path_factory.mktemp(request.param)
    start, controls = PORTALS[request.param]
    with start(folder) as far, opened(far.address, folder) as machine:
        yield Desk(consenting(far, machine, *controls), folder)


@pytest.fixture
def desk(any_desktop):
    """With no window left from another test."""
    yield any_desktop.but()
    any_desktop.desktop.release_all()
    pids = " ".join(str(window.pid) for window in any_desktop.desktop.windows() if window.pid)
    any_desktop.sh(f"kill -KILL {pids} $(cat ~/.wev); rm -rf ~/.wev ~/.events ~/.config/dconf")
    eventually(any_desktop.titles, [])
