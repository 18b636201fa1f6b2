"""`office` on documents that a window shows, and what roles are told of them."""

import docx
import pptx
import pytest

from longdesk.core.errors import Stopped
from longdesk.core.secrets import Secrets
from longdesk.executors import surroundings
from tests.support.desk import eventually
from tests.support.office import deck, letter, put, run, saved, sheet, workbook
from tests.support.shell import Executor

REWRITE = """python3 -c "import openpyxl
book = openpyxl.Workbook(); book.active['A1'] = 'outside'; book.save('{}')" """


def states(cli):
    return {each.path: each.unsaved for each in cli.computer.office.documents().documents}


def test_looking_starts_nothing(cli):
    assert surroundings.describe(cli.computer) == ""
    assert cli.bash("pgrep -x 'soffice.bin|oosplash'").is_error


@pytest.fixture
def desktop(cli):
    return cli.computer.desktop()


@pytest.fixture
def book(cli, desktop):
    path = put(cli, f"{cli.tag}.xlsx", workbook())
    desktop.open(path)
    eventually(lambda: path in states(cli))
    desktop.settle()
    return path


def test_it_is_saved_only_when_the_script_says_so(cli, desktop, book):
    desktop.type("typed\n")
    desktop.settle()
    result = cli.office(book, "cells('D3').Formula = '=B3+B4'; cells('A1').String")
    assert result.text.startswith("typed") and result.needs_reading and not result.is_error
    assert states(cli)[book] and sheet(cli, book)["D3"].value is None

    assert not cli.office(book, "cells('B3').Value = 40; save()").needs_reading
    assert (sheet(cli, book)["A1"].value, sheet(cli, book)["D3"].value) == ("typed", 42)
    assert not states(cli)[book] and cli.computer.office.documents().dialogs == []
    cli.toolbox.close(finished=True)
    assert book in states(cli)


def test_one_that_was_never_saved_goes_by_its_title(cli, desktop):
    def unnamed():
        return [each.title for each in cli.computer.office.documents().documents if not each.path]

    desktop.open("calc")
    eventually(lambda: len(unnamed()), 1)
    [title], path = unnamed(), f"/home/user/{cli.tag}.xlsx"
    assert cli.office(title, "cells('A1').Value = 7; save()").is_error
    run(cli, title, f"save({path!r})")
    assert sheet(cli, path)["A1"].value == 7
    assert (unnamed(), states(cli)[path]) == ([], False)


def test_a_failed_script_can_be_taken_back(cli, desktop, book):
    both = "cells('B3:B4').DataArray"
    assert "revert()" in cli.office(book, "cells('B3').Value = 8; 1/0").text
    assert run(cli, book, f"revert(); {both}") == "((1.0,), (2.0,))" and not states(cli)[book]

    run(cli, book, "cells('B3').Value = 5; cells('B4').Value = 6")
    failed = cli.office(book, "cells('B3').Value = 7; cells('B4').Value = 8; 1/0").text
    assert "undo()" in failed and "revert()" not in failed
    assert run(cli, book, f"undo(); {both}") == "((5.0,), (6.0,))"
    assert cli.office(book, "doc.close(True)").is_error
    desktop.focus(cli.tag)
    desktop.press("ctrl+z")
    eventually(lambda: run(cli, book, both), "((1.0,), (2.0,))")


def test_a_half_typed_cell_and_a_dialog_are_not_overrun(cli, desktop, book):
    def refusal():
        result = cli.office(book, "cells('A1').Value = 1; save()")
        assert result.is_error
        return result.text

    desktop.type("half")
    desktop.settle()
    assert "A1" in refusal() and states(cli)[book]
    desktop.press("Escape")
    desktop.press("ctrl+1")
    eventually(lambda: cli.computer.office.documents().dialogs, ["Format Cells"])
    assert "Format Cells" in refusal() and "Format Cells" in surroundings.documents(cli.computer)
    desktop.press("Escape")
    eventually(lambda: cli.computer.office.documents().dialogs, [])
    assert run(cli, book, "cells('A1').String") == "Sales by region"

    result = cli.office(book, "dispatch('FormatCellDialog')")
    assert result.is_error and "Format Cells" in result.text
    eventually(lambda: cli.computer.office.documents().dialogs, [])
    assert cli.office(book, "dispatch('NoSuchCommand')").is_error


def test_a_write_behind_the_window_is_pointed_out_and_then_shown(cli, desktop, book):
    result = cli.bash(REWRITE.format(book))
    assert result.needs_reading and "LibreOffice" in result.text
    assert run(cli, book, "cells('A1').String") == "outside"

    run(cli, book, "cells('A1').String = 'unsaved'")
    cli.bash(REWRITE.format(book))
    assert run(cli, book, "cells('A1').String") == "unsaved"
    assert cli.office(book, "save()").is_error and sheet(cli, book)["A1"].value == "outside"

    cli.output("echo one > note.txt")
    desktop.open(f"{cli.output('pwd')}/note.txt", "writer")
    eventually(lambda: any(path.endswith("note.txt") for path in states(cli)))
    assert cli.edit("create", "note.txt", file_text="two").needs_reading
    assert not cli.edit("create", "other.txt", file_text="two").needs_reading


def test_a_stop_ends_the_script_and_frees_the_document(cli, book):
    def check():
        with cli.computer.unwatched():
            if cli.computer.files.stat("/tmp/running").kind == "file":
                raise Stopped

    with cli.computer.watch(check), pytest.raises(Stopped):
        cli.office(book, "open('/tmp/running', 'w')\nwhile True: cells('A1').Value += 1")
    assert run(cli, book, "cells('A1').Value") == run(cli, book, "cells('A1').Value")
    assert run(cli, book, "doc.unlockControllers(); doc.hasControllersLocked()") == "False"


def test_the_opening_outlines_what_is_open_and_changes_nothing(computer):
    key = "Zq7Xw-Kp9Vj-Hs8Ly"
    cli, desktop = Executor(computer, Secrets({"KEY": key})), computer.desktop()
    table = workbook()
    table.create_sheet("Keys").append(["x" * 255 + key])
    paths = [put(cli, *each) for each in (("a.xlsx", table), ("b.docx", letter()))]
    for path in (*paths, put(cli, "c.pptx", deck()), "xterm"):
        desktop.open(path)
    desktop.type("cd /srv; sleep 900\n")
    eventually(lambda: "/srv" in surroundings.terminals(computer))

    [opening] = cli.toolbox.opening()
    facts = [*paths, "A1:C5", '"Region", "Amount"', '## "Delay"', '2. "Costs"', "/srv"]
    assert [fact for fact in facts if fact not in opening] == [] and "Zq7" not in opening
    assert list(states(cli).values()) == [False] * 3

    run(cli, "b.docx", "doc.StyleFamilies['ParagraphStyles']['Standard'].CharHeight = 20")
    assert [path for path, unsaved in states(cli).items() if unsaved] == paths[1:]
    run(cli, "b.docx", "doc.Text.End.String = '!'; save()")
    assert docx.Document(saved(cli, paths[1])).paragraphs[-1].text == "Delay!"
    assert not any(states(cli).values())

    cli.output(f"kill -STOP {desktop.window('a.xlsx').pid}")
    assert len(computer.office.documents().busy) == 3


def test_a_text_box_that_is_being_typed_in_neither_hides_nor_overwrites(cli, desktop):
    def type_in_the_body(text):
        desktop.click((640, 400))
        desktop.type(text)
        desktop.settle()

    desktop.open(path := put(cli, "typed.pptx", deck()))
    eventually(lambda: states(cli).get(path), False)
    type_in_the_body("typed")
    assert states(cli)[path]
    run(cli, path, "body = doc.DrawPages[0][1]; body.String += ' scripted'; save()")
    text = pptx.Presentation(saved(cli, path)).slides[0].shapes[1].text
    assert "typed" in text and text.endswith(" scripted") and not states(cli)[path]

    type_in_the_body("more")
    assert states(cli)[path]
    desktop.press("ctrl+s")
    desktop.settle()
    if cli.computer.office.documents().dialogs:  # About the format.
        desktop.press("Return")
    eventually(lambda: states(cli)[path], False)
