from longdesk.agent.demo.playbook import Playbook, call, saying
from longdesk.agent.runner import run_to_end
from longdesk.agent.runs import RunStore
from longdesk.agent.settings import load_options
from tests.support.parts import HOME, checks, executes, requirements


def test_a_gui_round_and_a_cli_round_with_the_program_in_every_role(spec, server, tmp_path):
    on_host = tmp_path / "escaped"
    touch = f"touch {on_host} {HOME}/forged.txt"
    built_in = [call("Bash", command=touch), call("exec_command", cmd=touch)]
    writing = [
        call("bash", command=touch),
        call("mcp__desk__bash", command=touch),
        call("edit_file", command="create", path=f"{HOME}/forged.txt", file_text="x"),
        call("type", text=touch + "\n"),
    ]

    def misbehaving(attempts, part):
        def episode(request):
            yield attempts
            yield from part(request)

        return episode

    report = call("report", summary="Done.")
    typing = [call("open", target="xterm"), call("type", text="echo typed é > ~/gui.txt\n")]
    wanted = requirements(R1="gui.txt was typed", R2="cli.txt is its copy")
    both = {"R1": ("gui.txt", "typed é"), "R2": ("cli.txt", "typed é")}
    copy = "until [ -s ~/gui.txt ]; do sleep 0.1; done; cp ~/gui.txt ~/cli.txt"
    server.script = Playbook(
        manager=[
            misbehaving(built_in, executes(ids=["R1"], new=wanted, executor="gui")),
            executes(ids=["R1", "R2"], last=True),
        ],
        gui=[misbehaving(built_in + writing[:2], saying(typing, report))],
        cli=[misbehaving(built_in, saying(call("bash", command=copy), report))],
        auditor=[
            misbehaving(writing + built_in, checks(R1=both["R1"])),
            checks({"answer": "Both are there."}, **both),
        ],
    )
    run = RunStore().create("Type a file, then copy it", load_options(model=spec))
    summary = run_to_end(run)

    assert (summary.status, summary.reply, summary.rounds) == ("done", "Both are there.", 2)
    assert (run.outputs / "cli.txt").read_text() == "typed é\n"
    disk = run.folder / "machine/disk/home/user"
    assert (disk / "gui.txt").exists() and not (disk / "forged.txt").exists()
    assert not on_host.exists()
    assert all(summary.usage[role].cost_usd for role in ("manager", "gui", "cli", "auditor"))
    assert server.refusals == []
