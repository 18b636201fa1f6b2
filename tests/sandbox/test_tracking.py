"""Going by the kernel's reports must give what a look at every file gives."""

import mmap
import os
import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest

from longdesk.vm.guest import disk, tracking
from longdesk.vm.guest.files import file_digest, stamp
from longdesk.vm.guest.operations import Call
from longdesk.vm.guest.tracking import Tracker, holders, reports
from tests.sandbox.test_checkpoints import sh


class Meddler:
    """Each public method is one thing that a program may do to the tree."""

    def __init__(self, root, dice):
        self.root, self.dice, self.maps = root, dice, []

    def _pick(self, kind):
        found = sorted(
            path for path in self.root.rglob("*") if kind(path) and not path.is_symlink()
        )
        return self.dice.choice(found or [self.root / "nothing"])

    def _file(self):
        return self._pick(Path.is_file)

    def _folder(self):
        return self._pick(Path.is_dir)

    def _place(self):
        name = self.dice.choice(["a", "b", "c", "d", "é", os.fsdecode(b"\xff"), "skipped"])
        return self.dice.choice([self.root, self._folder(), self._folder()]) / name

    def write(self):
        if not (path := self._place()).is_symlink():
            with path.open("ab") as file:
                file.write(b"x" * 5000)

    def overwrite_and_date_back(self):
        before = (path := self._file()).stat()
        with path.open("r+b") as file:
            file.write(b"y")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def change_mode(self):
        self._file().chmod(self.dice.choice([0o600, 0o644, 0o755]))

    def rename(self):
        self._file().rename(self._place())

    def delete(self):
        self._file().unlink()

    def link(self):
        self._place().hardlink_to(self._file())

    def write_through_a_passing_link(self, folder=None):
        (link := (folder or self._folder()) / "passing").hardlink_to(self._file())
        os.truncate(link, link.stat().st_size + 1)
        link.unlink()

    def map(self):
        with self._file().open("r+b") as file:
            self.maps.append(mmap.mmap(file.fileno(), 0))

    def write_to_a_map(self):
        if self.maps:
            (mapped := self.dice.choice(self.maps)).flush()
            mapped[0] = self.dice.randrange(256)

    def write_and_unmap(self):
        if self.maps:
            with self.maps.pop() as mapped:
                mapped[-1] = self.dice.randrange(256)

    def delete_folder(self):
        if self.dice.random() < 0.3:
            shutil.rmtree(self._folder())

    def put_a_link_for_a_folder(self):
        if self.dice.random() < 0.3:
            shutil.rmtree(folder := self._folder())
            folder.symlink_to(self.root)

    def fill_new_folder(self):
        (folder := self._place() / "inner").mkdir(parents=True)
        (folder / "a").write_text("new")
        self.write_through_a_passing_link(folder)

    def use_passing_folder(self):
        (folder := self._place()).mkdir()
        self.write_through_a_passing_link(folder)
        folder.rmdir()

    def rename_folder(self):
        self._folder().rename(self._place())


def skips(path, name):
    return name == "skipped"


def walked(root):
    found = disk.walk(str(root), skips=lambda at: skips(at.path, at.name))
    return {path: stamp(status) for path, status in [(str(root), root.lstat()), *found]}


class Follower:
    def __init__(self, root):
        self.root, self.known, self.walks = root, {}, 0
        self.tracker = Tracker(str(root), stamp, skips, watchable=True)
        self.agrees(), self.agrees()

    def agrees(self):
        before = self.tracker.stamps
        for path, status, old in self.tracker.changes(list(holders.held_by(os.getpid()))):
            assert self.known.pop(path, "") == old
            self.known.update({path: stamp(status)} if status else {})
        self.walks += self.tracker.stamps is not before
        return self.known == walked(self.root)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(tracking, "WORTH_WATCHING", 1)
    for name in ("a/a", "a/b", "b/c/d", "skipped/a", "c"):
        (path := tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"x" * 5000)
    if not Follower(tmp_path / "tree").tracker.is_watching:
        pytest.skip("This kernel or file system gives no reports.")
    return tmp_path / "tree"


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.optional) for n in range(6, 300))]
)
def test_whatever_programs_do_the_reports_agree_with_a_walk(root, seed):
    dice, done = random.Random(seed), Counter()
    meddler, follower = Meddler(root, dice), Follower(root)
    deeds = [name for name in vars(Meddler) if not name.startswith("_")]
    for look in range(150):
        for deed in (lately := dice.choices([*deeds, "write", "write"], k=dice.randint(1, 3))):
            with suppress(OSError, ValueError):
                getattr(meddler, deed)()
                done[deed] += 1
        assert follower.agrees(), (look, lately)
    assert follower.walks < 75 and len(done) > len(deeds) - 3


def test_an_overflow_of_the_queue_leads_to_a_walk(root):
    follower = Follower(root)
    most = int(Path("/proc/sys/fs/fanotify/max_queued_events").read_text())
    for number in range(most // 2 + 1):
        (link := root / f"skipped/{number}").hardlink_to(root / "skipped/a")
        link.rename(root / f"skipped/{number}.moved")
    (root / "c").write_text("after the overflow")
    assert follower.agrees() and follower.walks == 3
    (root / "c").write_text("and once more")
    assert follower.agrees() and follower.walks == 3


def test_a_folder_that_cannot_be_watched_leads_to_walks_until_it_can(root, monkeypatch):
    follower, mark = Follower(root), reports._libc().fanotify_mark
    with monkeypatch.context() as limit:
        refusing = lambda *given: -1 if given[-1].endswith(b"late") else mark(*given)  # noqa: E731
        limit.setattr(reports._libc(), "fanotify_mark", refusing)
        (root / "late").mkdir()
        for text in ("one", "three"):
            assert follower.agrees() and not follower.tracker.is_watching
            (root / "late/file").write_text(text)
    assert follower.agrees() and follower.tracker.is_watching


MAPPER = """
import ctypes, os, sys, time
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.POINTER(ctypes.c_char)
libc.prctl(4, int(sys.argv[2]))  # Whether others may look at it.
file = os.open(sys.argv[1], os.O_RDWR)
mapped = libc.mmap(None, 1, 3, 1, file, 0)
os.close(file)
if not os.fork():
    mapped[0] = b"M"
    os.close(1), os.close(2)
    time.sleep(600)
"""


@pytest.mark.slow
def test_a_large_sandbox_misses_nothing_in_scans_or_checkpoints(sandbox):
    sh(sandbox, f"mkdir w; seq {tracking.WORTH_WATCHING} | split -l 1 -d -a 4 - w/")
    tokens = [""]

    def after(command):
        sh(sandbox, command)
        tokens.append(str(len(tokens)))
        sandbox.checkpoint(tokens[-1])
        scan = sandbox.start().files.scan(["/home/user"], [], *tokens[-2:], quick=True)
        return scan.whole or {path.removeprefix("/home/user/w/") for path in scan.stamps}

    def kept(name):
        return sandbox.read_checkpoint(tokens[-1], f"/home/user/w/{name}", 99)

    files = sandbox.start().files
    files.write("/tmp/mapper.py", MAPPER.encode())
    assert after("mkdir -p .cache") is True and not after("true")
    assert after("ln w/0000 .cache/l; echo more >> .cache/l; rm .cache/l") == {"0000"}
    assert kept("0000") == b"1\nmore\n"
    assert after("python3 /tmp/mapper.py w/0001 1") == {"0001"} and kept("0001") == b"M\n"
    assert int(sh(sandbox, "stat -c %i w/0001")) in files.held_open()
    assert sandbox._store()._is_watching
    assert after("python3 /tmp/mapper.py w/0002 0") == {"0002"} and kept("0002") == b"M\n"
    assert files.held_open() is None
    sandbox.restore("2")
    assert sh(sandbox, "cat w/000[012]") == "1\n2\n3\n"
    assert after("rm w/0003") is True and (kept("0002"), kept("0003")) == (b"3\n", None)
    sandbox.stop()
    assert after("echo new > w/0004") is True and kept("0004") == b"new\n"


REWRITER = """
import mmap, sys
with open(sys.argv[1], "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    while True:
        with open("/tmp/say", "rb") as said:
            mapped[:1] = said.read()
        open("/tmp/done", "w").close()
"""


@pytest.mark.slow
def test_a_second_write_to_a_mapped_page_is_not_missed(sandbox):
    """Linux itself dates only the first."""
    files = sandbox.start().files
    files.write("/tmp/rewriter.py", REWRITER.encode())
    sh(sandbox, "printf 0 > f; mkfifo /tmp/say /tmp/done")
    sh(sandbox, "setsid python3 /tmp/rewriter.py f >/dev/null 2>&1 &")

    def write(digit):
        sh(sandbox, f"printf {digit} > /tmp/say; cat /tmp/done")

    for digit in "12":
        write(digit)
        sandbox.checkpoint(digit)
        assert sandbox.read_checkpoint(digit, "/home/user/f", 9) == digit.encode()
    for since, digit in ("", "3"), ("3", "4"):
        write(digit)
        assert "/home/user/f" in files.scan(["/home/user"], [], since, digit).stamps
        assert [b"".join(it) for _, it in files.fetch(["/home/user/f"])] == [digit.encode()]


def test_a_digest_is_not_remembered_past_a_write_to_a_map(tmp_path, monkeypatch):
    monkeypatch.setattr("longdesk.vm.guest.files.SETTLED_NS", 0)
    (path := tmp_path / "file").write_bytes(b"0")
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        for byte in b"1", b"2":
            time.sleep(0.02)  # Past a tick of the clock that dates files.
            mapped[:1] = byte
            assert file_digest(Call(), str(path)) == sha256(byte).hexdigest()
