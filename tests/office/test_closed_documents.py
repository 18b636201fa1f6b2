"""`office` on documents that no window shows."""

import re
import zipfile

import docx
import openpyxl
import pptx
import pytest

from longdesk.core.secrets import Secrets
from longdesk.executors.cli.session import SHOWN_BYTES
from tests.support.office import deck, letter, put, run, saved, sheet, workbook
from tests.support.shell import Executor

CHART = """
charts = doc.Sheets[0].Charts
charts.addNewByName("c", css.awt.Rectangle(0, 0, 9000, 7000), [cells("A2:B5").RangeAddress], 1, 1)
chart = charts["c"].EmbeddedObject
chart.HasMainTitle, chart.Title.String = True, "By region"
"""
PIVOT = """
tables = doc.Sheets[0].DataPilotTables
plan = tables.createDataPilotDescriptor()
plan.SourceRange = cells("'Q 1'!A2:B5").RangeAddress
plan.DataPilotFields[0].Orientation = css.sheet.DataPilotFieldOrientation.ROW
plan.DataPilotFields[1].Orientation = css.sheet.DataPilotFieldOrientation.DATA
tables.insertNewByName("p", cells("F1").CellAddress, plan)
"""
MACRO = """
doc.BasicLibraries.getByName("Standard").insertByName("M", '''Sub Go
Open "/tmp/macro-ran" For Output As #1
Close #1
End Sub''')
action = props(EventType="Script", Script="vnd.sun.star.script:Standard.M.Go?language=Basic"
    "&location=document")
for event in ("OnLoad", "OnSave"):
    uno.invoke(doc.Events, "replaceByName",
        (event, uno.Any("[]com.sun.star.beans.PropertyValue", action)))
save()
"""


def test_formulas_charts_and_pivot_tables_are_real(cli):
    path = put(cli, "é #1.xlsx", workbook())
    result = cli.office("é #1.xlsx", f"{CHART}{PIVOT}cells('Q 1.D1').Formula = '=SUM(B3:B5)'")
    assert not (result.is_error or result.needs_reading) and path in result.text
    values = sheet(cli, path)
    assert values["D1"].value == 7
    assert ("N", 5) in values.iter_rows(min_col=6, max_col=7, values_only=True)
    assert (len(values._charts), len(values._pivots)) == (1, 1)
    assert cli.output("ls -A") == "é #1.xlsx" and cli.computer.desktop().windows() == []


def test_a_script_that_only_reads_leaves_every_byte(cli):
    path = put(cli, "a.xlsx", workbook([[1, "=NOW()"], ["a", "b"], ["c", 1], ["d", "=A1+1"]]))
    assert run(cli, path, "cells('B4').Value") == "2.0"
    run(cli, path, CHART)
    reading = {
        path: "doc.CurrentController.select(cells('B2'))\n"
        "doc.Sheets[0].Charts[0].EmbeddedObject.Title.String",
        put(cli, "a.docx", letter()): "search = doc.createSearchDescriptor()\n"
        "search.SearchString = 'month'; doc.findAll(search)[0].String",
        put(cli, "a.pptx", deck()): "sorted(page[0].String for page in doc.DrawPages)[0]",
    }
    before = cli.output("md5sum *")
    assert [run(cli, *each) for each in reading.items()] == ["By region", "month", "Costs"]
    assert cli.output("md5sum *") == before


def test_edits_that_libreoffice_does_not_count_are_saved_too(cli):
    text, slides = put(cli, "a.docx", letter()), put(cli, "a.pptx", deck())
    run(cli, text, "setattr(doc.StyleFamilies['ParagraphStyles']['Standard'], 'CharHeight', 20)")
    run(cli, slides, "list(list(doc.DrawPages[0][0])[0])[0].CharWeight = css.awt.FontWeight.BOLD")
    assert docx.Document(saved(cli, text)).styles["Normal"].font.size.pt == 20
    title = pptx.Presentation(saved(cli, slides)).slides[0].shapes[0]
    assert title.text_frame.paragraphs[0].runs[0].font.bold


def test_edits_by_code_from_a_file_are_saved_too(cli):
    path = put(cli, "a.xlsx", workbook())
    cli.edit("create", "steps.py", file_text="cells('A1').Value = 3")
    run(cli, path, "exec(open('steps.py').read())")
    assert sheet(cli, path)["A1"].value == 3


@pytest.mark.parametrize(
    ("name", "script", "member"),
    [
        ("a.xlsx", "cells('A1').String = 'made'", "xl/sharedStrings.xml"),
        ("a.docx", "doc.Text.String = 'made'; doc.store(); doc.close(True)", "word/document.xml"),
        ("a.pptx", "doc.DrawPages[0][0].String = 'made'; save()", "ppt/slides/slide1.xml"),
        ("a.ods", "cells('A1').String = 'made'; dispatch('Save')", "content.xml"),
    ],
)
def test_a_new_path_makes_a_document_of_its_kind(cli, name, script, member):
    run(cli, f"new/{name}", script)
    assert b"made" in zipfile.ZipFile(saved(cli, f"{cli.output('pwd')}/new/{name}")).read(member)


@pytest.mark.parametrize("script", ["doc.Text.String", "doc.Text.String = 'x'; 1/0"])
def test_a_mistyped_path_leaves_nothing_behind(cli, script):
    assert cli.office("typo/a.docx", script).needs_reading
    assert cli.output("ls -A") == ""


def test_a_failure_names_its_line_and_leaves_the_file(cli):
    path = put(cli, "a.xlsx", workbook())
    before = cli.output("md5sum *")
    script = "cells('A1').Value = 1\nprint('so far')\ndef f():\n    cells('A1').getValeu()\nf()"
    result = cli.office(path, script)
    assert result.is_error and result.text.startswith("so far\n")
    assert re.findall(r"line (\d)", result.text) == ["5", "4"] and "getValue" in result.text
    assert "line 2" in cli.office(path, "cells('A1').Value = 1\nx = (").text
    assert "python3-scipy" in cli.office(path, "raise ImportError('No module named scipy')").text
    assert cli.office(path, "cells('A1').Value = 1; doc.close(True)").is_error
    assert cli.output("md5sum *") == before


def test_edits_for_a_copy_spare_the_original(cli):
    path = put(cli, "a.xlsx", workbook())
    result = cli.office(path, "cells('A1').String = 'Copied'; save('b.ods'); save('b.pdf')")
    assert result.needs_reading and not result.is_error
    assert "Copied" in cli.output("pdftotext b.pdf -")
    assert run(cli, path, "load('b.ods').Sheets[0][0, 0].String") == "Copied"
    assert sheet(cli, path)["A1"].value == "Sales by region"
    assert "b.ods" in cli.office(path, "load('b.ods').Sheets[0].Name = 'lost'").text
    assert run(cli, path, "len(list(desktop.Components))") == "1"


def test_a_table_in_text_keeps_its_separator_encoding_and_codes(cli):
    cli.output(r"printf 'id;name\n007;caf\xe9\n' > a.csv")
    assert cli.office("a.csv", "cells('C1').String = 'new'").is_error
    run(cli, "a.csv", "cells('C1').String = 'new'; save()")
    assert cli.output("iconv -f cp1252 a.csv") == "id;name;new\n007;café;"


def test_what_cannot_be_opened_or_written_is_refused_by_its_cause(cli):
    put(cli, "fixed.xlsx", workbook())
    run(cli, "fixed.xlsx", "save('closed.ods', Password='x')")
    cli.output("chmod 444 fixed.xlsx; seq 900 | gzip | tail -c 900 > junk.xlsx; mkfifo pipe.ods")
    before = cli.output("md5sum *.xlsx closed.ods")
    causes = {
        "fixed.xlsx": "read-only",
        "closed.ods": "password",
        "junk.xlsx": "damaged",
        "pipe.ods": "not a file",
        "new.foo": "docx",
        "/usr/new.ods": "written",
    }
    for name, cause in causes.items():
        result = cli.office(name, "cells('A1').Value = 1")
        assert result.is_error and cause in result.text, result.text
    assert cli.output("md5sum *.xlsx closed.ods") == before


def test_macros_and_links_stay_off(cli):
    cli.output("echo first > source.csv")
    link = f"doc.Sheets[0].link('file://{cli.output('pwd')}/source.csv', '', "
    link += "'Text - txt - csv (StarCalc)', '44,34,76', css.sheet.SheetLinkMode.VALUE)"
    run(cli, "a.ods", f"{link}\ndoc.BasicLibraries.loadLibrary('Standard'){MACRO}")
    cli.output("echo second > source.csv; rm -f /tmp/macro-ran")
    script = "save(); cells('A1').String, doc.AllowMacroExecution"
    assert run(cli, "a.ods", script) == "('first', False)"
    cli.output("test ! -e /tmp/macro-ran; unzip -p a.ods Basic/Standard/M.xml | grep -q macro-ran")


@pytest.mark.parametrize(
    "endless", ["while True:\n  try: n = 1\n  except BaseException: pass", "time.sleep(1.5)"]
)
def test_a_script_is_stopped_at_its_limit_and_goes_no_further(cli, endless):
    path = put(cli, "a.xlsx", workbook())
    run(cli, path, "")
    script = f"import time; cells('A1').Value = 1\n{endless}\nopen('after', 'w')"
    result = cli.office(path, script, timeout_s=1)
    assert result.is_error and "timed out" in result.text
    assert run(cli, path, "cells('A1').String") == "Sales by region"
    assert cli.output("ls -A") == "a.xlsx"


def test_secrets_are_variables_and_never_shown(cli):
    value, path = "Zq7Xw-Kp9Vj-Hs8Ly", put(cli, "a.xlsx", workbook())
    told = Executor(cli.computer, Secrets({"KEY": value}))
    script = f"""import os; key = cells('A1').String = os.environ['KEY']; save()
print('.' * {SHOWN_BYTES - 9} + key.encode().hex() + '.' * 30000); raise ValueError(key)"""
    shown = told.office(path, script).text
    assert "ValueError: ${KEY}" in shown and "Zq7" not in shown and b"Zq7".hex() not in shown
    assert openpyxl.load_workbook(saved(cli, path)).active["A1"].value == value
    assert "os.environ" in told.office(path, "cells('A1').String = '${KEY}'").text
    assert run(cli, path, "import os; 'KEY' in os.environ") == "False"


def test_a_libreoffice_that_only_scripts_used_ends_with_the_episode(cli):
    run(cli, put(cli, "a.xlsx", workbook()), "")
    cli.output("pgrep -x soffice.bin")
    cli.toolbox.close(finished=True)
    assert cli.bash("pgrep -x soffice.bin").is_error


AT_WORK = """
import time, uno, unohelper
from com.sun.star.awt import XCallback
make = uno.getComponentContext().ServiceManager.createInstance
class Work(unohelper.Base, XCallback):
    def notify(self, _):
        toolkit, end = make("com.sun.star.awt.Toolkit"), time.monotonic() + 1
        began.append(True)
        while time.monotonic() < end:
            toolkit.processEventsToIdle()
        is_open = doc in list(make("com.sun.star.frame.Desktop").getComponents())
        open("/tmp/was-open", "w").write(str(is_open))
began = []
make("com.sun.star.awt.AsyncCallback").addCallback(Work(), None)
while not began:
    time.sleep(0.01)
"""


def test_a_document_is_not_closed_under_work_that_waits_in_a_loop_of_its_own(cli):
    """So does a menu, as it asks the clipboard. LibreOffice would then crash."""
    cli.office("waiting.odt", AT_WORK)
    assert cli.output("until [ -s /tmp/was-open ]; do sleep 0.1; done; cat /tmp/was-open") == "True"


def test_edits_while_a_text_is_laid_out_do_not_freeze_libreoffice(cli):
    script = """import time
for page in range(2):  # With the word Page, the view is not locked.
    methods = [doc.Text.createTextCursor().getString for _ in range(1000)]
    doc.Text.End.String = 'line\\r' * 300
    while methods:
        methods.pop()
        sum(range(20_000))
"""
    assert not cli.office(put(cli, "a.docx", letter()), script, timeout_s=60).is_error


def test_a_frozen_libreoffice_that_only_scripts_used_is_replaced(cli):
    path = put(cli, "a.xlsx", workbook())
    result = cli.office(
        path, "import os; cells('A1').Value = 1; os.kill(os.getpid(), 19)", timeout_s=1
    )
    assert result.is_error and "was ended" in result.text
    assert run(cli, path, "cells('A2').Value = 2; cells('A1').String") == "Sales by region"
    assert sheet(cli, path)["A2"].value == 2 and cli.output("ls -A") == "a.xlsx"


@pytest.mark.parametrize(
    "copying",
    ["doc.storeToURL(*to)", "getattr(doc, 'storeToURL')(*to)", "eval('doc.storeToURL')(*to)"],
)
def test_a_copy_by_libreoffices_own_method_leaves_the_original(cli, copying):
    path = put(cli, "a.xlsx", workbook())
    run(cli, path, f"cells('A1').Value = 1; to = doc.URL + '.ods', ()\n{copying}")
    assert sheet(cli, path)["A1"].value == "Sales by region"
    assert run(cli, "a.xlsx.ods", "cells('A1').String") == "1"
