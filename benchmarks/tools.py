"""Times every tool of the executors and the auditor, on a small input and a large one.

    python -m benchmarks.tools [--only files|screen]

Each call is a whole turn on a sandbox, with what the role is told after it. The large inputs are a
table of 100,000 rows in each format, a document of 10,000 paragraphs, a folder of 20,000 files and
a page with a table of 2,000 rows. A call that only reads is made twice, since the first may fill a
cache. The baselines are the cheapest calls: `bash true` and `cursor_position`.
"""

import argparse
import json
import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

from benchmarks import differences
from benchmarks.timing import Figures, print_beside
from longdesk.agent.episode import Budget, Episode
from longdesk.agent.journal import Journal
from longdesk.auditors.observer import Observer
from longdesk.auditors.role import ROLE as AUDITOR
from longdesk.auditors.tools import AuditorTools
from longdesk.core.blobs import BlobStore
from longdesk.core.role import Role
from longdesk.core.tool import Toolbox, ToolCall, ToolResult
from longdesk.core.vision import Vision
from longdesk.documents.paths import PathReader
from longdesk.executors import cli, gui
from longdesk.executors.context import ExecutorContext
from longdesk.vm.computer import Computer
from tests.support.sandbox import started_sandbox
from tests.web.site import HERE, Site

COLUMNS = ["id", "customer", *"abcdefg"]
TABLES = ("rows.csv", "rows.xlsx", "rows.json", "rows.sqlite")


class Size(NamedTuple):
    rows: int
    paragraphs: int
    files: int
    page_rows: int
    fields: int


SMALL, LARGE = Size(10, 10, 10, 10, 2), Size(100_000, 10_000, 20_000, 2000, 100)


class Player:
    def __init__(self, role: Role[Any], tools: Toolbox, folder: Path, figures: Figures) -> None:
        self._name, self._figures = role.name, figures
        journal = Journal(Path(mkdtemp(dir=folder)))
        self._episode = Episode(role, tools.opening(), tools, Budget(36_000), journal)
        self.untimed = {tool.name for tool in tools.tools}

    def do(self, tool: str, about: str = "", /, **arguments: Any) -> None:
        self.untimed.discard(tool)
        with self._figures.timed(f"{self._name}: {tool} {about}"):
            [result] = self._episode.call([ToolCall(tool, arguments)])
        assert not result.is_error, (tool, about, result.text)

    def look(self, tool: str, about: str = "", /, **arguments: Any) -> None:
        for _ in range(2):
            self.do(tool, about, **arguments)


def auditor(computer: Computer, folder: Path, figures: Figures) -> Player:
    view, copies = computer.read_only, BlobStore(Path(mkdtemp(dir=folder)))
    reader = PathReader(view.files, copies, Vision(), lambda: None)
    observer = Observer(view, reader, copies, 1, lambda _: None)
    return Player(AUDITOR, AuditorTools(observer, (), lambda _: ToolResult()), folder, figures)


def write_documents(folder: Path, size: Size) -> None:
    rows = differences.table(size.rows, changed=True)
    differences.text(folder / "rows.csv", [COLUMNS, *rows])
    differences.text(folder / "lines.log", rows)
    differences.workbook(folder / "rows.xlsx", rows)
    differences.letter(folder / "letter.docx", rows[: size.paragraphs])
    (folder / "rows.json").write_text(
        json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in rows])
    )
    with closing(sqlite3.connect(folder / "rows.sqlite")) as db, db:
        db.execute(f"CREATE TABLE rows ({','.join(COLUMNS)})")
        db.executemany(f"INSERT INTO rows VALUES ({','.join('?' * len(COLUMNS))})", rows)
    with zipfile.ZipFile(folder / "notes.zip", "w") as archive:
        for number in range(size.files):
            archive.writestr(f"notes/{number}.txt", f"Note {number}\n")


def time_files(folder: Path, size: Size, figures: Figures) -> None:
    with started_sandbox(folder) as machine:
        computer = machine.start()
        write_documents(documents := Path(mkdtemp(dir=folder)), size)
        for file in documents.iterdir():
            computer.files.write(file.name, file.read_bytes())
        shell = Player(cli.ROLE, cli.TOOLS(ExecutorContext(computer, "files")), folder, figures)
        _time_writing(shell)
        shell.look("read_file", "a log", path="lines.log")
        _time_reading(partial(auditor(computer, folder, figures).look, "read_file"))
        assert not shell.untimed, shell.untimed


def _time_writing(shell: Player) -> None:
    shell.look("bash", "true", command="true")
    shell.do("bash", "with long output", command="cat rows.json")
    shell.do("bash", "making many files", command="python3 -m zipfile -e notes.zip .")
    edit = partial(shell.do, "edit_file", path="lines.log")
    edit("replace", command="str_replace", old_str=differences.MARK, new_str="edited here")
    edit("insert", command="insert", insert_line=3, insert_text="one more")
    shell.do("office", "starting", path="new.ods", script="save()")
    shell.do("office", "outline of a workbook", path="rows.xlsx", script="outline()")
    shell.do("office", "outline of a letter", path="letter.docx", script="outline()")
    shell.do("office", "PDF of a letter", path="letter.docx", script="save('letter.pdf')")
    shell.do("office", "ODT of a letter", path="letter.docx", script="save('letter.odt')")
    shell.do("office", "ODS of a workbook", path="rows.xlsx", script="save('rows.ods')")


def _time_reading(read: Callable[..., None]) -> None:
    for path in (*TABLES, "rows.ods"):
        read(f"{path}, a query", path=path, sql="SELECT count(*) FROM rows")
    for path in (*TABLES, "rows.ods", "lines.log", "letter.docx", "letter.odt", "letter.pdf"):
        read(path, path=path)
        read(f"{path}, searched", path=path, pattern="customer 4[0-9]7 ")
    for path in "rows.xlsx", "rows.ods", "letter.docx":
        read(f"{path}, its end", path=path, start=-5)
        read(f"{path}, its formatting", path=path, view="formatting")
    read("letter.pdf, a picture", path="letter.pdf", picture=1)
    read("notes.zip", path="notes.zip")
    read("notes.zip, a member", path="notes.zip", member="notes/7.txt")
    read("a folder", path="notes")
    read("a folder's checksums", path="notes", checksum=True)
    read("files by a wildcard", path="*.log")


def page(size: Size) -> str:
    inputs = "".join(f"<label>Field {n} <input></label> " for n in range(size.fields))
    cells = "<td>Order {0}<td>customer {1}<td><a href=#{0}>Open {0}</a><td><input type=checkbox>"
    rows = "".join("<tr>" + cells.format(n, n * 7 % 500) for n in range(size.page_rows))
    save = "<button onclick='said.textContent++'>Save</button><p id=said role=status>0</p>"
    return f"<title>Orders</title>{save}<p>{inputs}</p><table>{rows}</table>"


def time_screen(folder: Path, size: Size, figures: Figures) -> None:
    with Site.started(folder) as site:
        context = ExecutorContext(site.computer, "screen")
        hand = Player(gui.ROLE, gui.TOOLS(context), folder, figures)
        eye = auditor(site.computer, folder, figures)
        hand.do("open", "a page", target=f"{HERE}/{site.put(page(size))}")
        _time_looking(hand, eye, "a page")
        hand.do("click", target="Save")
        hand.do("fill", fields=[{"target": f"Field {n}", "value": n} for n in range(size.fields)])
        site.desk.write("five.csv", "Word\nAsh\nElm\nFir\nOak\nYew\n")
        enter = {"fields": [{"target": "Field 1", "value": "{Word}"}]}
        steps = [{"tool": "fill", "arguments": enter}]
        steps.append({"tool": "click", "arguments": {"target": "Save"}})
        hand.do("for_each", "of five rows", table="/home/user/five.csv", steps=steps)
        _time_pointer_and_keys(hand)
        rows = differences.table(size.rows // 10, changed=False)
        for name, write in ("a.txt", differences.text), ("a.xlsx", differences.workbook):
            write(folder / name, rows)
            site.computer.files.write(name, (folder / name).read_bytes())
            hand.do("open", name, target=f"/home/user/{name}")
            _time_looking(hand, eye, name)
            hand.do("key", f"in {name}", text="ctrl+End")
            hand.do("type", f"in {name}", text="word " * size.fields + "\n")
            hand.do("menu", f"in {name}", path="Edit > Select All")
        hand.do("focus_window", window="Orders")
        hand.do("close_window", window="Orders")
        eye.look("list_processes")
        assert hand.untimed | eye.untimed == {"read_file"}, hand.untimed | eye.untimed


def _time_looking(hand: Player, eye: Player, at: str) -> None:
    for tool in "screenshot", "list_windows", "read_window", "find_controls":
        hand.look(tool, f"at {at}")
    hand.look("find_controls", f"at {at}, by a word", query="Save")
    hand.look("zoom", f"at {at}", region=[0, 0, 400, 300])
    eye.look("screenshot", f"at {at}")
    eye.look("screenshot", f"at {at}, as text", text=True)


def _time_pointer_and_keys(hand: Player) -> None:
    blank = [1100, 600]
    hand.look("cursor_position")
    for tool in "mouse_move", "left_click", "double_click", "triple_click", "middle_click":
        hand.do(tool, coordinate=blank)
    hand.do("right_click", coordinate=blank)
    hand.do("key", text="Escape")
    hand.do("left_click_drag", start_coordinate=blank, coordinate=[1000, 500])
    hand.do("left_mouse_down")
    hand.do("left_mouse_up")
    hand.do("scroll", coordinate=blank, scroll_direction="down", scroll_amount=10)
    hand.do("hold_key", text="shift", duration=0)
    hand.do("wait", duration=0)


def main() -> None:
    parts = {"files": time_files, "screen": time_screen}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts)
    only, small, large = parser.parse_args().only, Figures(), Figures()
    try:
        for size, figures in (SMALL, small), (LARGE, large):
            for part in [parts[only]] if only else parts.values():
                with TemporaryDirectory() as folder:
                    part(Path(folder), size, figures)
    finally:
        print_beside(small, large)


if __name__ == "__main__":
    main()
