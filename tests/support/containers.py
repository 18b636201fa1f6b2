"""Points longdesk at the tests' own Podman, and at an image with little more than xterm."""

from functools import cache
from pathlib import Path

from longdesk.vm.machines.container.engine import Engine
from longdesk.vm.machines.container.images import Image
from longdesk.vm.machines.machine import MachineSettings
from tests.support import engine


def variables(image=engine.BASE):
    """Podman's default is the host's network here, so a container without our flag would show."""
    ours = {"LONGDESK_CONTAINER_ENGINE": "podman", "LONGDESK_CONTAINER_IMAGE": image}
    return engine.environment("host") | ours


def use_engine(patch, image=engine.BASE):
    """The image is built on a new computer, and from then on found in the cache."""
    for name, value in variables(image).items():
        patch.setenv(name, value)
    _build(image)


@cache
def _build(image):
    nowhere = Path("/nonexistent")
    Image(image, MachineSettings(nowhere, nowhere)).install(Engine("podman"), agreed=True)
