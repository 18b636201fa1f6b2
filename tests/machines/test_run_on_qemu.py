"""The whole loop on a VM."""

from longdesk.agent.demo.playbook import call
from tests.support.parts import checks, executes, requirements
from tests.support.stage import Stage
from tests.support.vms import processes_in, qemu_in


def test_a_run_outlives_a_killed_qemu(image, server, state_home, monkeypatch):
    def writes_then_loses_the_machine(request):
        yield call("bash", command="echo kept > note; sync")
        qemu_in(state_home).kill()
        yield call("bash", command="true")
        yield call("report", summary="I wrote the note.")

    monkeypatch.setenv("LONGDESK_MACHINE", "qemu")
    stage = Stage(server)
    summary = stage.play(
        manager=[executes(ids=["r1"], new=requirements(r1="The note is written"), last=True)],
        cli=[writes_then_loses_the_machine],
        auditor=[checks(r1=("note", "kept"))],
    )
    stage.run.close()
    assert (summary.status, stage.outputs()) == ("done", {"note": "kept\n"})
    assert processes_in(state_home) == []
