"""Each task gets the first machine that has what it needs, and OSWorld's get its profile."""

import json

import pytest

from longdesk.agent.jobs.osworld.actions import GuestActions
from longdesk.agent.jobs.running import placing
from longdesk.agent.jobs.running.job import JobSettings
from longdesk.agent.jobs.running.suites import Needs
from longdesk.agent.loop.control import Operator
from longdesk.core.errors import UsageError
from longdesk.vm.machines import open_machine
from longdesk.vm.machines.machine import MachineSettings
from tests.support.jobs import longdesk, note_task, roles, write_index

pytestmark = pytest.mark.slow
NEEDS = {
    "plain": Needs(frozenset({"sh"})),
    "nowhere": Needs(frozenset({"nosuch"}), root=True),
}


def placement(tmp_path, **settings):
    return placing.Placement(JobSettings(cache=tmp_path, **settings), Operator())


def test_a_task_moves_on_only_for_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(placing, "FASTEST_FIRST", ["sandbox", "qemu:@absent", "sandbox:@osworld"])
    needs = NEEDS | {"files": Needs(frozenset({"/usr/local/bin/sudo"})), "x": NEEDS["nowhere"]}
    chooser = placement(tmp_path, options={}, machine_named=False)
    places = chooser.place(needs, hopeless={"x"})
    assert (places["plain"], places["files"]) == (("sandbox", []), ("sandbox:@osworld", []))
    assert places["x"] == ("sandbox", [])
    root, program = places["nowhere"][1]
    assert "root" in root and "nosuch" in program
    assert [note.split()[0] for note in chooser.notes] == ["qemu:@absent"]


def test_a_named_machine_is_the_only_one_tried(tmp_path):
    needs = {"a": Needs(root=True, profile="osworld")}
    machine, lacks = placement(tmp_path, options={"machine": "sandbox"}).place(needs, set())["a"]
    assert (machine, len(lacks)) == ("sandbox:@osworld", 1)
    with pytest.raises(UsageError, match="absent"):
        placement(tmp_path, options={"machine": "qemu:@absent"}).place(needs, set())


@pytest.mark.parametrize(
    ("spec", "needs", "named", "root"),
    [
        ("container", Needs(), False, False),
        ("container", Needs(root=True), False, True),
        ("container", Needs(root=True), True, False),
        ("container:@osworld", Needs(profile="osworld"), True, True),
        ("sandbox:@osworld", Needs(root=True, profile="osworld"), False, False),
    ],
)
def test_a_container_gets_root_only_for_a_task_written_for_it(tmp_path, spec, needs, named, root):
    settings = JobSettings(options={}, cache=tmp_path, machine_named=named)
    assert placing.options_on(spec, [needs], settings).get("root", False) == root


def test_a_job_records_its_machine_and_is_refused_for_what_it_meets_there(server, tmp_path):
    theirs = {"snapshot": "os", "trajectory": ""}
    listed, hidden = note_task("listed", "run touch ~/Music/{a,B,c}", **theirs), note_task("h", "")
    listed["evaluator"]["result"]["command"] = "ls ~/Music"
    listed["evaluator"]["expected"]["rules"]["expected"] = "a\nB\nc\n"
    hidden["config"] = [{"type": "execute", "parameters": {"command": ["sh", "-c", "p=nosuch;$p"]}}]
    server.script = roles
    index = write_index(tmp_path, {"os": [listed, hidden]})
    done = longdesk("run", index, "--results", tmp_path / "out", "--scorer", "builtin", "--json")
    results = {it["id"]: it for it in json.loads(done.stdout)["results"]}
    assert (results["listed"]["score"], results["listed"]["machine"]) == (1, "sandbox:@osworld")
    assert (results["h"]["score"], results["h"]["stage"]) == (None, "check")
    assert "nosuch" in results["h"]["error"]


def test_the_profiles_stand_ins_do_what_tasks_ask_of_them(tmp_path):
    machine = open_machine("sandbox:@osworld", MachineSettings(tmp_path / "machine", tmp_path))
    try:
        guest = GuestActions(machine.start())

        def succeeds(command):
            return guest.execute(command, shell=True).exit_code == 0

        assert succeeds("echo x | sudo -S apt-get update -y && sudo -S apt-get install -y curl")
        assert not succeeds("sudo apt install nosuch") and not succeeds("sudo true")
        guest.launch(["google-chrome"])
        guest.launch(["socat", "tcp-listen:9222,fork", "tcp:localhost:1337"])
        assert guest.wait_until(lambda: guest.find_window("Google Chrome"), 120)
        assert guest.wait_until(lambda: succeeds("curl -sf localhost:9222/json/version"), 120)
        guest.launch(["pkill", "chrome"])
        assert guest.wait_until(lambda: not succeeds("pgrep 'chrom|^tail'"), 120)
        written = json.loads(guest.fetch("~/.config/google-chrome/Default/Preferences"))
        assert "default_content_setting_values" not in written["profile"]
    finally:
        machine.discard()
