import hashlib
import os
import re
import resource
from contextlib import contextmanager

import pytest

from longdesk.vm.guest import rewrite
from longdesk.vm.guest.operations import Call, Refusal

OLD = b"old content"


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("names", [["f"], ["f", "hard link"]])
def test_a_write_that_fails_half_way_loses_nothing(tmp_path, names):
    (tmp_path / "f").write_bytes(OLD)
    for name in names[1:]:
        os.link(tmp_path / "f", tmp_path / name)
    with pytest.raises(OSError, match="too large"), room_for(100):
        rewrite.save(Call(b"x" * 50_000), str(tmp_path / "f"), hashlib.sha256(OLD).hexdigest())
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == dict.fromkeys(
        names, OLD
    )


def test_another_programs_change_is_not_overwritten(tmp_path):
    (tmp_path / "f").write_bytes(b"newer")
    with pytest.raises(Refusal, match=re.escape(str(tmp_path / "f"))):
        rewrite.save(Call(b"ours"), str(tmp_path / "f"), hashlib.sha256(OLD).hexdigest())
    assert (tmp_path / "f").read_bytes() == b"newer"
