"""Settings that a new guest home starts with, so that apps open without first-run dialogs."""

from pathlib import Path


def default_files() -> dict[str, str]:
    """By path under the home folder. Top-level names gain a dot, which wheels would leave out."""
    root = Path(__file__).parent
    return {
        f".{file.relative_to(root).as_posix()}": file.read_text(encoding="utf-8")
        for file in root.rglob("*")
        if file.is_file() and file.suffix not in (".py", ".pyc")
    }
