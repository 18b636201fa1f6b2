"""How long a click takes over VNC, until a settled screenshot, beside the xdotool baseline.

    python -m benchmarks.vnc [--openings 10] [--baseline-samples 1]

Both click the menus and dialogs of `benchmarks.desktop` on one TigerVNC server. Ours goes through
its default security, a password inside TLS. The baseline runs on the server's own display.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.desktop import OPENINGS, Bench, Row
from longdesk.vm.computer import Computer
from longdesk.vm.computer.desktop import Point
from longdesk.vm.machines.skeleton import default_files
from tests.support.hosts import free_port, opened, own_desktop
from tests.support.vnc import PASSWORD, XVNC, password_file


class VncBench(Bench):
    """The display itself serves only to open the apps, to find their menus, and the baseline."""

    def __init__(self, local: Computer, remote: Computer) -> None:
        super().__init__(remote)
        self.computer, self.direct = local, Bench(local)
        self.desktop.open = self.direct.desktop.open  # type: ignore[method-assign]
        self.desktop.focus = self.direct.desktop.focus  # type: ignore[method-assign]

    def place_of(self, app: str, name: str) -> Point:
        self.direct.desktop.settle()
        return self.direct.place_of(app, name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--openings", type=int, default=10)
    parser.add_argument("--baseline-samples", type=int, default=1)
    options, row, port = parser.parse_args(), Row(), free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        secret = password_file(folder / "passwd", PASSWORD)
        with (
            own_desktop(folder, server=[*XVNC, "-rfbport", str(port), "-PasswordFile", secret]),
            opened("local", folder, confirm=lambda _: True) as local,
            opened(f"vnc://127.0.0.1:{port}", folder, ask_password=lambda _: PASSWORD) as remote,
        ):
            for path, text in default_files().items():
                (file := folder / "home" / path).parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text)
            bench = VncBench(local.start(), remote.start())
            for app in OPENINGS:
                bench.clicks(app, options.openings // len(OPENINGS), options.baseline_samples, row)
    found = row.summary()
    print(f"Median: {found['ours_ms']:.0f} ms, baseline {found['baseline_ms']:.0f} ms", end=", ")
    print(f"{1 / found['ratio']:.1f} times faster (target 5)")
    print(f"Stale frames: {len(bench.stale)} in {len(row.ours)}", *bench.stale, sep="\n  ")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
