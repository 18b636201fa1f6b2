"""Points longdesk at the tests' own Podman, and at an image with little more than xterm."""

import os
from functools import cache
from pathlib import Path

from longdesk.vm.machines.container.engine import Engine
from longdesk.vm.machines.container.images import Image
from longdesk.vm.machines.machine import MachineSettings
from tests.support import engine


def variables(image=engine.BASE):
    """LONGDESK_TEST_ENGINE names another engine, which the environment leads to already."""
    other = os.environ.get("LONGDESK_TEST_ENGINE")
    ours = {"LONGDESK_CONTAINER_ENGINE": other or "podman", "LONGDESK_CONTAINER_IMAGE": image}
    # Podman's default is the host's network here, so a container without our flag would show.
    return ours if other else engine.environment("host") | ours


def use_engine(patch, image=engine.BASE):
    """The image is built on a new computer, and from then on found in the cache."""
    for name, value in variables(image).items():
        patch.setenv(name, value)
    installed(image)


@cache
def installed(image):
    nowhere = Path("/nonexistent")
    return Image(image, MachineSettings(nowhere, nowhere)).install(Engine.find(), agreed=True)
