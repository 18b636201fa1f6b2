"""`longdesk vm`, as a user runs it."""

import errno
import os
import platform
import socket

import pytest
from PIL import Image

from longdesk.core.errors import UsageError
from longdesk.vm.machines.qemu import disks
from longdesk.vm.machines.qemu.config import parse_forward, parse_label, parse_memory, parse_screen
from longdesk.vm.machines.qemu.recipe import Recipe
from tests.network.world import Site
from tests.support.hosts import free_port
from tests.support.vms import clock_error, machine_in, opened, processes_in, sh

pytestmark = pytest.mark.slow


def test_the_life_of_a_named_vm(image, vm, state_home, tmp_path):
    vm("create", "work")
    assert "already" in vm.refusal("create", "work")
    assert "not running" in vm.refusal("ssh", "work", "true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        busy = vm.refusal("start", "work", "--forward", f"{port}:22")
    assert str(port) in busy and os.strerror(errno.EADDRINUSE) in busy
    assert processes_in(state_home) == []

    port = free_port()
    vm("start", "work", "--forward", f"{port}:22")
    with socket.create_connection(("127.0.0.1", port), 300) as forwarded:
        assert forwarded.recv(7) == b"SSH-2.0"
    vm("ssh", "work", "echo early > note; setsid sleep 4321 >/dev/null 2>&1 &")
    vm("snapshot", "work", "clean")
    assert "--replace" in vm.refusal("snapshot", "work", "clean")
    vm("ssh", "work", "echo late > note; pkill -x sleep")
    assert "clean" in vm.refusal("restore", "work", "clear")

    vm("restore", "work", "clean")
    assert vm("ssh", "work", "cat note; pgrep -cfx 'sleep 4321'") == "early\n1"
    assert clock_error(lambda: vm("ssh", "work", "date", "+%s.%N")) < 3
    assert vm.attempt("ssh", "work", "exit 7").returncode == 7
    vm("screenshot", "work", "-o", tmp_path / "a b.png")
    with Image.open(tmp_path / "a b.png") as picture:
        assert (picture.size, picture.getpixel((9, 9))) == ((1280, 800), (0x35, 0x48, 0x5E))

    with Site("127.0.0.1", free_port()) as site:
        place = f"localhost:{site.server_address[1]}"
        with opened(state_home, "qemu:work", allow=(place,)) as machine:
            assert sh(machine.start(), f"cat note; curl -s {place}") == "early\nhello"
        assert vm.attempt("ssh", "work", f"curl -s {place}").returncode and site.connections == 1
        site.shutdown()
    with pytest.raises(UsageError, match=r"network.*longdesk vm stop work"):
        machine_in(state_home, "qemu:work", network=True).start()
    row = vm.listed()["work"]
    assert (row["state"], row["snapshots"]) == ("running", ["clean"]), "a run stopped it"

    vm("stop", "work")
    assert processes_in(state_home) == []
    vm("restore", "work", "clean")
    assert vm("ssh", "work", "cat note") == "early"
    assert "--yes" in vm.refusal("rm", "work")
    vm("rm", "work", "--yes")
    assert vm.listed() == {} and processes_in(state_home) == []
    assert not list(state_home.rglob("*.qcow2"))


def test_a_vm_whose_disk_is_damaged_says_so_and_can_be_removed(image, vm, state_home):
    vm("create", "work")
    (state_home / "vms/work/disk.qcow2").write_bytes(b"QFI\xfb" + bytes(500))
    assert "damaged" in vm.refusal("start", "work", code=1)
    assert vm.listed()["work"]["state"] == "damaged" and processes_in(state_home) == []
    vm("rm", "work", "--yes")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["start", "nobody"], "vm create nobody"),
        (["create", "../up"], "'../up'"),
        (["create", "osworld"], "image"),
        (["create", "a", "--user", "me"], "--from"),
        (["create", "a", "--from", "missing.qcow2"], "missing.qcow2"),
        (["build", "--profile", "kde"], "osworld"),
        (["build", "--package", "x;reboot"], "'x;reboot'"),
    ],
)
def test_wrong_usage_is_one_clear_line(vm, arguments, words):
    assert words in vm.refusal(*arguments)
    assert not list(vm.home.rglob("vm.json"))


def test_sizes_are_read_as_people_type_them():
    assert {parse_memory(text) for text in ("1G", "1 gb", "1024", "1024MiB", " 1.0g")} == {1024}
    assert {parse_screen(text) for text in ("800x600", "800 X 600", "800×600")} == {(800, 600)}
    assert (parse_forward("8080:80"), parse_forward("9222")) == ((8080, 80), (9222, 9222))
    wrong = {
        parse_memory: ["4", "lots", "99999G", ""],
        parse_screen: ["800", "0x0", "99999x600"],
        parse_forward: ["0", "70000:1", "0.0.0.0:80:80", "80,restrict=off"],
        parse_label: ["1", "a b", "-a", "a\nquit", "checkpoint:x"],
    }
    for parse, texts in wrong.items():
        for text in texts:
            with pytest.raises(UsageError):
                parse(text)


def test_an_image_is_cached_by_what_goes_into_it():
    folders = [Recipe().folder, Recipe("osworld").folder, Recipe(further=("sl",)).folder]
    assert len(set(folders)) == 3 and Recipe(further=("sudo",)).folder == folders[0]


def test_images_that_users_have_built_are_still_found(monkeypatch):
    """A new name costs every user a build, so it must never come of moving a file."""
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    names = [Recipe(profile).folder.name for profile in ("desktop", "osworld")]
    assert names == ["desktop-ec29feea57a8", "osworld-abe077cc1679"]


def test_a_disk_that_is_none_or_names_a_file_of_the_host_is_refused(tmp_path):
    (tmp_path / "private").write_text("not a disk\n" * 100)
    disks.make_overlay(tmp_path / "leaky.qcow2", tmp_path / "private", "raw")
    disks.qemu_img("create", "-f", "qcow2", tmp_path / "whole.qcow2", "1G")
    (tmp_path / "cut.qcow2").write_bytes((tmp_path / "whole.qcow2").read_bytes()[:9000])
    assert disks.examine_foreign(tmp_path / "whole.qcow2") == ("qcow2", 1 << 30)
    refusals = {
        "private": "not a disk image",
        "leaky.qcow2": "self-contained",
        "cut.qcow2": "damaged",
    }
    for name, words in refusals.items():
        with pytest.raises(UsageError, match=words):
            disks.examine_foreign(tmp_path / name)
