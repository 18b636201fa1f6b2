"""The software that our machines have for work on documents, and how to get what one lacks."""

from __future__ import annotations

import os
import shutil
import sys

from .environments import SEALED_FOLDER
from .operations import Call, operation
from .process_table import read_proc

DOCUMENT_PROGRAMS = {"pdftotext": "poppler-utils", "qpdf": "qpdf", "tesseract": "tesseract-ocr"}
DOCUMENT_MODULES = {
    "PIL": "python3-pil",
    "lxml": "python3-lxml",
    "odf": "python3-odf",
    "openpyxl": "python3-openpyxl",
    "pandas": "python3-pandas",
    "pypdf": "python3-pypdf",
    "typing_extensions": "python3-typing-extensions",
    "uno": "python3-uno",
    "xlrd": "python3-xlrd",
    "xlsxwriter": "python3-xlsxwriter",
}
DOCUMENT_PACKAGES = (*DOCUMENT_PROGRAMS.values(), *DOCUMENT_MODULES.values())
BROUGHT_MODULES = {"docx": "python-docx", "pptx": "python-pptx"}
"""Debian 12 has one of these in an old version and lacks the other, so the host's are used."""

OTHER_MODULES = {
    **{name: f"python3-{name}" for name in "bs4 fitz matplotlib numpy pdfminer pytest".split()},
    **{name: f"python3-{name}" for name in "reportlab requests scipy sklearn yaml".split()},
    "cv2": "python3-opencv",
    "tkinter": "python3-tk",
}
PROGRAMS_OF = {
    **{name: name for name in "chromium curl evince ffmpeg file gcc gimp git inkscape".split()},
    **{name: name for name in "jq make mousepad npm pandoc pcmanfm rsync sqlite3 unzip".split()},
    **{name: name for name in "bc qpdf thunderbird tree vim vlc wget xterm zip".split()},
    "firefox-esr": "firefox firefox-esr",
    "ffmpeg": "ffmpeg ffprobe",
    "ghostscript": "gs",
    "imagemagick": "convert identify mogrify",
    "libimage-exiftool-perl": "exiftool",
    "libreoffice": "libreoffice soffice",
    **{f"libreoffice-{app}": f"{app} lo{app}" for app in "calc draw impress writer".split()},
    "nodejs": "node",
    "p7zip-full": "7z",
    "poppler-utils": "pdfimages pdfinfo pdfseparate pdftoppm pdftotext pdfunite",
    "python-is-python3": "python",
    "python3-pip": "pip pip3",
    "ripgrep": "rg",
    "tesseract-ocr": "tesseract",
}


def install_command(package: str) -> str:
    if os.path.isdir(SEALED_FOLDER) and b"NoNewPrivs:\t1" in read_proc("self", "status"):
        machine = "--machine container " * os.path.isdir("/etc/longdesk")
        return f"`longdesk setup {machine}--package {package}` on the host (only the user can)"
    if shutil.which("apt-get"):
        return f"`{'sudo ' * bool(os.getuid())}apt-get install -y {package}`"
    return f"this system's equivalent of Debian's package {package}"


def missing_program(name: str) -> str:
    """One sentence on a program or an app that is not there. Empty if we know no package for it."""
    wanted = name.lower().removeprefix("libreoffice ").strip()
    for package, programs in PROGRAMS_OF.items():
        if wanted in programs.split():
            return f"{name} is not installed. To install it: {install_command(package)}."
    return ""


def missing_module(name: str) -> str:
    if package := {**DOCUMENT_MODULES, **OTHER_MODULES}.get(name):
        command = install_command(package)
    elif name in BROUGHT_MODULES:
        command = f"`python3 -m pip install {BROUGHT_MODULES[name]}`"
    else:
        return ""
    return f"To install {name} for the system's python3: {command}."


@operation(repeatable=True)
def advice(call: Call, programs: list[str], modules: list[str]) -> list[str]:
    if sys.platform != "linux":
        return []
    absent = [name for name in programs if not shutil.which(name)]
    return list(filter(None, [*map(missing_program, absent), *map(missing_module, modules)]))
