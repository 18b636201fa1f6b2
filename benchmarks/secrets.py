"""What a secret adds to a screenshot, and how fast text is cleaned beside a plain replacement.

python -m benchmarks.secrets
"""

import statistics
import sysconfig
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.stage import new_machine
from longdesk.core.secrets import Secrets
from longdesk.core.vision import Vision
from longdesk.executors.gui.tracker import ScreenTracker
from longdesk.vm.computer import Computer

VALUE = "Tr0ub4dor-horse"
SECRETS = Secrets({"PW": VALUE})
APPS = {"xterm": "", "mousepad": "a.txt", "browser": "a.txt", "Writer": "a.txt", "Calc": ""}


def milliseconds(work: Callable[[], object]) -> str:
    return f"{statistics.median(timeit.repeat(work, number=1, repeat=9)) * 1000:.0f} ms"


def screenshot(computer: Computer) -> str:
    tracker = ScreenTracker(computer.desktop(), Vision())
    return milliseconds(lambda: tracker.show(tracker.shot()))


def main() -> None:
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = "".join(path.read_text(encoding="utf-8") for path in sources)[: 10**6] + VALUE
    ours, plain = partial(SECRETS.hide, text), partial(text.replace, VALUE, "")
    print(f"1 MB of source code: {milliseconds(ours)}; str.replace {milliseconds(plain)}")
    for app, file in APPS.items():
        with new_machine() as machine:
            computer = machine.start()
            computer.files.write(file or "unused", f"The key is {VALUE}.\n".encode())
            desktop = computer.desktop()
            desktop.open(file or app, app if file else None)
            desktop.type("" if file else VALUE)
            desktop.settle()
            hidden, clear = map(screenshot, (computer.with_secrets(SECRETS), computer))
            print(f"{app}: {hidden}; no secret {clear}")


if __name__ == "__main__":
    main()
