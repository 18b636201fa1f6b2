"""Guest names on a disk that cannot store them. Windows' own behaviour is in test_wine.py."""

import os
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdesk.agent.delivery import names
from longdesk.agent.delivery.inputs import Manifest, pack_inputs
from longdesk.agent.delivery.names import MACOS, WINDOWS, Places, folded, respelt, spellings
from longdesk.core.blobs import BlobStore
from longdesk.vm.paths import carried
from tests.support.tasks import AWKWARD, make_tree, one_step, texts

PIECES = [*'aA.:\\ *?"<|\n', "CON", "nul", "COM1", "é", "e\u0301", "\udce9", "日", "~link~"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).map(carried)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.sets(NAMES.filter(lambda name: name not in (".", "..")), max_size=12), st.booleans())
def test_every_name_gets_one_of_its_own_that_can_be_stored_and_changed_back(wanted, link):
    for disk in (WINDOWS, MACOS):
        places = Places(disk, lambda *_: True)
        stored = {places.give(f"/{name}", "", link=link): name for name in wanted}
        assert len(set(map(folded, stored))) == len(wanted)
        for place, name in stored.items():
            assert respelt(place, link=link and not disk.links) == name
            place.encode()
            if disk is WINDOWS:
                path = PureWindowsPath(place)
                assert path.parts == (place,) and not (path.is_reserved() or path.drive)
                assert place == place.rstrip(". ") and not set(place) & set('*?"<>|:\n')


def test_a_name_that_grows_too_long_is_cut_but_keeps_its_kind():
    cut = {next(spellings(":" * 200 + f"{n}.pdf", WINDOWS)) for n in range(2)}
    assert len(cut) == 2 and all(len(name) <= 255 and name.endswith(".pdf") for name in cut)


@pytest.mark.parametrize("name", ["~2E~~2E~", "..~2F~x", "a~00~", "~#2~", "report~41~", "PROGRA~1"])
def test_no_mark_makes_a_name_lead_elsewhere(name):
    assert respelt(name) == name


@pytest.mark.parametrize(("machine", "wanted"), [("sandbox", "a:b"), ("local", "a~3A~b")])
def test_a_name_is_changed_back_only_if_the_guest_has_room_for_it(machine, wanted, tmp_path):
    folder = make_tree(tmp_path / "in", dict.fromkeys(["a~3A~b", "x", "x~#2~"], ""))
    blobs = BlobStore(tmp_path / "blobs")
    added = pack_inputs([folder], blobs, tmp_path / "state", machine)
    packed = Manifest.load(blobs, added.manifest).entries
    assert packed.keys() == {"in", f"in/{wanted}", "in/x", "in/x~#2~"}


def test_they_are_delivered_told_applied_given_back_and_undone(stage, tmp_path, monkeypatch):
    usb_stick = SimpleNamespace(mountpoint="/", fstype="exfat")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [usb_stick])
    assert names.disk_of(str(tmp_path)) is WINDOWS
    folder = make_tree(tmp_path / "in", {"Kept": "0", "turns": "t"})
    work = f"cd Desktop/in; {AWKWARD}; echo 00 > kept; ln -sf Kept turns; cp -a . /opt/first"
    summary = stage.play(inputs=[folder], **one_step(work, "Desktop/in"))
    made, delivered = texts(stage.home / "Desktop/in"), texts(stage.run.outputs / "Desktop/in")
    assert (summary.status, summary.undelivered) == ("done", ())
    assert set(delivered.values()) >= set(made.values()) - {"0"}
    assert len(set(map(folded, delivered))) == len(delivered) == len(made) - 1 + 3
    assert delivered["to-file~link~"] == "a~3A~b" and "CON~#1~" in summary.reply
    assert os.listdir(stage.run.outputs) == ["Desktop"]

    assert stage.run.apply(lambda _: True).status == "applied"
    applied = texts(folder)
    assert (applied["Kept"], applied["kept~#2~"], applied["turns~link~"]) == ("0", "00\n", "Kept")
    assert "turns" not in applied and len(applied) == len(delivered) + 1
    assert stage.run.apply(lambda _: True).status == "unchanged"

    again = folder.with_name("again")
    os.rename(folder, again)
    work = "cd Desktop/again; diff -r --no-dereference -x 'xxx*' /opt/first . && echo + >> ../same"
    stage.resume("Compare", inputs=[again], **one_step(work))
    assert (stage.run.outputs / "Desktop/same").exists()
    os.rename(again, folder)
    assert stage.run.apply(lambda _: True, undo=True).status == "undone"
    assert texts(folder) == {"Kept": "0", "turns": "t"}
