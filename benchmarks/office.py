"""Times `office`, the opening and the list of changed files: `python -m benchmarks.office`.

The baselines are a script in a Python of its own that calls LibreOffice over a pipe, which is the
usual way, and `find -newer`.
"""

import io
from functools import partial

import openpyxl

from benchmarks.shell import call, measure, toolbox
from benchmarks.stage import new_machine
from longdesk.executors import surroundings
from longdesk.vm.computer import Computer
from longdesk.vm.machines.machine import Machine

CLEAR = "doc.Sheets[0].getCellRangeByName('A1:J10000').clearContents(31)"
LOOP = """
sheet = doc.Sheets[0]
for row in range({rows}):
    for column in range(10):
        cell = sheet.getCellByPosition(column, row)
        if column == 9:
            cell.Formula = f"=SUM(B{{row + 1}}:I{{row + 1}})"
        elif column == 0:
            cell.String = f"item {{row}}"
        else:
            cell.Value = row * column
doc.store()
"""
FROM_OUTSIDE = """python3 - <<'END'
import uno
local = uno.getComponentContext()
resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
manager = resolver.resolve("uno:pipe,name=longdesk;urp;StarOffice.ServiceManager")
[doc] = manager.createInstance("com.sun.star.frame.Desktop").Components
doc.lockControllers()
{loop}
doc.unlockControllers()
END"""
FILES = """python3 -c "
import os
for folder in range({first}, {last}):
    os.makedirs(f'files/{{folder // 100}}/{{folder}}')
    for file in range(20):
        open(f'files/{{folder // 100}}/{{folder}}/{{file}}', 'w').close()
" """


def measure_documents(computer: Computer) -> None:
    tools = toolbox(computer)

    def script(name: str, path: str, text: str, times: int) -> None:
        measure(name, lambda: call(tools, "office", path=path, script=text), times)

    script("the first script, which starts LibreOffice", "closed.xlsx", "save()", 1)
    script("10,000 cells one by one and saved, not open", "closed.xlsx", LOOP.format(rows=1000), 5)
    openpyxl.Workbook().save(empty := io.BytesIO())
    computer.files.write("open.xlsx", empty.getvalue())
    computer.desktop().open("open.xlsx")
    script("one cell read, open", "open.xlsx", "cells('A1').Value", 20)
    script(
        "10,000 cells one by one and saved, open", "open.xlsx", CLEAR + LOOP.format(rows=1000), 5
    )
    script("the same, over the formulas just entered", "open.xlsx", LOOP.format(rows=1000), 1)
    outside = FROM_OUTSIDE.format(loop=CLEAR + LOOP.format(rows=1000))
    measure("baseline: 10,000 cells over a pipe", partial(call, tools, "bash", command=outside), 1)
    script("100,000 cells", "open.xlsx", CLEAR + LOOP.format(rows=10_000), 1)
    measure("the opening, with its outline", lambda: surroundings.describe(computer), 20)
    measure("paths and unsaved states alone", computer.office.documents, 20)


def measure_changed_files(machine: Machine) -> None:
    for first, last in ((0, 0), (0, 1000), (1000, 10_000)):
        machine.start().shell.run(FILES.format(first=first, last=last), timeout=600)
        machine.stop()
        bash = partial(call, toolbox(machine.start()), "bash")
        for name, command, times in (
            ("the first command", "true", 1),
            ("true", "true", 100),
            ("one file written", "echo > /tmp/a", 100),
            ("baseline: find -newer", "find ~ /tmp -newer /tmp/a", 5),
        ):
            measure(f"{last * 20:,} files: {name}", partial(bash, command=command), times)


def main() -> None:
    print(f"{'':<52}{'median ms':>10}{'worst ms':>10}{'times':>7}")
    with new_machine() as machine:
        measure_documents(machine.start())
        measure_changed_files(machine)


if __name__ == "__main__":
    main()
