"""The example in the documentation, installed through its entry point."""

import re
import tomllib
from pathlib import Path

import pytest

from longdesk.core.errors import UsageError
from tests.backends.contract import BackendContract

PAGE = (Path(__file__).parents[2] / "docs/contributing/backends.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(group, points):
        info = tmp_path / "site" / "tiny_backend-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: tiny-backend\nVersion: 1.0\n")
        lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        (info.parent / "tiny_backend.py").write_text(block("python"))
        monkeypatch.syspath_prepend(info.parent)

    return install


class TestTheExample(BackendContract):
    @pytest.fixture
    def adapter(self, install, connect):
        ((group, points),) = tomllib.loads(block("toml"))["project"]["entry-points"].items()
        install(group, points)
        return connect("tiny:qwen3-vl")


def test_the_example_is_short():
    assert len(block("python").splitlines()) < 60


@pytest.mark.parametrize(
    ("target", "expected"),
    [("gone:Thing", "gone"), ("tiny_backend:part", "AgentAdapter")],
)
def test_a_broken_backend_is_named_and_harms_no_other(install, connect, target, expected):
    install("longdesk.backends", {"broken": target, "anthropic": target})
    with pytest.raises(UsageError, match=expected):
        connect("broken")
    connect("anthropic:claude-opus-5-6").check()
