"""Has LibreOffice save a copy of a file in a format that we read, with macros and links off."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from longdesk.core.errors import ToolError
from longdesk.documents import programs

APPS = {
    **dict.fromkeys(("xlsx", "xls", "xlsb", "ods"), "calc"),
    **dict.fromkeys(("docx", "doc", "rtf", "odt"), "writer"),
    **dict.fromkeys(("pptx", "ppt", "odp"), "impress"),
}
ALWAYS, NEVER = 0, 1
SETTINGS = {
    ("Common/Security/Scripting", "DisableMacrosExecution"): "true",
    ("Common/Security/Scripting", "MacroSecurityLevel"): "3",
    ("Common/Security/Scripting", "BlockUntrustedRefererLinks"): "true",
    ("Common/Filter/PDF/Export", "ExportHiddenSlides"): "true",  # so that a slide keeps its number
    ("Calc/Content/Update", "Link"): "1",  # never, as is Writer's 0
    ("Writer/Content/Update", "Link"): "0",
    ("Writer/Content/Update", "Field"): "false",
    ("Writer/Content/Update", "Chart"): "false",
}


def converted(path: Path, suffix: str, into: str, *, recalculate: bool = False) -> Path:
    """In the temporary folder of the capped process, which its parent removes."""
    folder = Path(mkdtemp())
    shutil.copyfile(path, folder / f"file.{suffix}")
    mode = str(ALWAYS if recalculate else NEVER)
    modes = {("Calc/Formula/Load", f"{kind}RecalcMode"): mode for kind in ("OOXML", "ODF")}
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.{group}"><prop oor:name="{name}">'
        f"<value>{value}</value></prop></item>"
        for (group, name), value in (SETTINGS | modes).items()
    )
    (profile := folder / "profile" / "user").mkdir(parents=True)
    (profile / "registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>'
    )
    app = APPS[suffix]
    command = [f"lo{app}", f"-env:UserInstallation=file://{programs.WORK}/profile", "--headless"]
    command += ["--norestore", "--convert-to", into, "--outdir", "out", f"file.{suffix}"]
    programs.run(command, f"libreoffice-{app}", folder)
    result = folder.resolve() / "out" / f"file.{into}"
    # The file may have taken the program over, and a link would lead to any file of the host's.
    if not result.is_file() or result.resolve() != result:
        raise ToolError("it is corrupt or locked with a password: LibreOffice cannot open it")
    return result
