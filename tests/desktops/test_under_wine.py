"""Runs `on_this_system.py` in Windows' Python under Wine, with the real PowerShell 7."""

import os
import subprocess

import pytest

from tests.support import wine as support
from tests.support.hosts import own_desktop
from tests.support.wine import CACHE, ROOT, UV, windows, windows_path

pytestmark = [pytest.mark.optional, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def tools(no_real_models):
    folder, environment = CACHE / "desktop-tools", os.environ | {"HOME": support.REAL_HOME}
    if not (folder / "Lib/pytest").exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--platform", "win-64", "--prefix"]
        install = [UV, "pip", "install", "--quiet", "--python-platform", "windows", "--target"]
        for command in (
            [*create, folder, "--channel", "conda-forge", "powershell=7.5.4"],
            [*install, folder / "Lib", "--constraints", ROOT / "constraints.txt", "pytest"],
        ):
            subprocess.run(command, env=environment, cwd=ROOT, check=True)
    return folder


@pytest.mark.parametrize(("dpi", "only"), [(96, ""), (144, "screen")])
def test_windows_as_wine_has_it(tools, tmp_path, dpi, only):
    with own_desktop(tmp_path, "1920x1080"), windows(os.environ["DISPLAY"]) as wine:
        wine.install_wheel()
        setting = ("/v", "LogPixels", "/t", "REG_DWORD", "/d", dpi, "/f")
        wine.output_of("reg", "add", r"HKCU\Control Panel\Desktop", *setting)
        wine.stop()
        wine.boot()
        variables = {
            "WINEPATH": f"{wine.environment['WINEPATH']};{windows_path(tools / 'powershell')}",
            # .NET's libraries load only with mscoree.
            "WINEDLLOVERRIDES": wine.environment["WINEDLLOVERRIDES"].replace("mscoree,", ""),
            "PYTHONPATH": windows_path(tools / "Lib"),
            "PYTHONIOENCODING": "utf-8",
        }
        scale = "import ctypes; w = ctypes.windll; w.shcore.SetProcessDpiAwareness(2)"
        assert (
            int(wine.output_of("python", "-c", f"{scale}; print(w.user32.GetDpiForSystem())"))
            == dpi
        )
        options = ("--noconftest", "--confcutdir=.", "-o", "addopts=", "-p", "no:cacheprovider")
        trial = ("-m", "pytest", *options, "-k", only, "tests/desktops/on_this_system.py")
        print(wine.output_of("python", *trial, env=variables, cwd=ROOT, timeout=1500))
