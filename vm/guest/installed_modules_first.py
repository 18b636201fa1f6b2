"""The `sitecustomize` of a check, for whichever Python that runs.

Python looks in the current or the script's folder first, where anyone can leave a `json.py`.
"""

# mypy: ignore-errors
# ruff: noqa: UP036, RUF012
import sys

if sys.version_info[0] > 2:
    from importlib.machinery import PathFinder

    class InstalledModulesFirst:
        folders = list(sys.path)

        @classmethod
        def find_spec(cls, name, path=None, target=None):
            if path is None and name not in ("test", "tests"):
                spec = PathFinder.find_spec(name, cls.folders)
                return spec if spec and spec.loader else None
            return None

    sys.meta_path.insert(sys.meta_path.index(PathFinder), InstalledModulesFirst)
