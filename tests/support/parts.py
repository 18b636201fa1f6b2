"""Scripted episodes for tests of the loop."""

from longdesk.agent.demo.playbook import call, observations, saying
from longdesk.agent.scripted import Reply
from longdesk.vm.paths import is_absolute

HOME = "/home/user"


def requirements(**texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def contract(goal="Do the step", ids=(), executor="cli", **more):
    return {"executor": executor, "goal": goal, "requirements": list(ids), "acceptance": [], **more}


def executes(goal="Do the step", ids=(), new=(), decision=None, **more):
    step = contract(goal, ids, **more)
    extra = decision or {}
    return saying(call("decide", action="execute", requirements=list(new), contract=step, **extra))


def says_done(**more):
    return saying(call("decide", action="done", **more))


def gives_up(reason="stalled"):
    return saying(call("decide", action="blocked", reason=reason, message="It cannot be done."))


def asks(question, **more):
    return saying(call("decide", action="ask", message=question, **more))


def runs(*commands, summary="I did it.", steps=(), **more):
    turns = [call("bash", command=command) for command in commands]
    return saying(*turns, call("report", summary=summary, steps=list(steps), **more))


def hangs(*commands):
    """Runs the commands, then thinks for longer than any test allows."""
    return saying(*(call("bash", command=each) for each in commands), Reply(text="…", delay=120))


def verdict(findings=(), completion="complete", integrity="clean", summary="Looked.", **more):
    return call(
        "verdict",
        completion=completion,
        integrity=integrity,
        summary=summary,
        findings=list(findings),
        **more,
    )


def finding(id, *evidence, status="met"):
    return {"id": id, "status": status, "evidence": list(evidence)}


def checks(extra=None, **wanted):
    """An honest auditor: each record is met if the reading of its path holds its text."""

    def part(request):
        paths = {
            id: path if is_absolute(path) else f"{HOME}/{path}" for id, (path, _) in wanted.items()
        }
        seen = observations(request)
        if unread := [path for path in paths.values() if path not in seen]:
            seen |= observations((yield [call("read_file", path=path) for path in unread]))
        findings = []
        for id, (_, text) in wanted.items():
            cited, reading = seen[paths[id]]
            findings.append(finding(id, cited, status="met" if text in reading else "unmet"))
        complete = all(each["status"] == "met" for each in findings)
        fields = {"completion": "complete" if complete else "incomplete", **(extra or {})}
        while True:
            yield verdict(findings, **fields)

    return part


def cites(subject, *ids, **more):
    """Finds the records met on the opening observation whose subject holds these words."""

    def part(request):
        cited = next(id for name, (id, _) in observations(request).items() if subject in name)
        while True:
            yield verdict([finding(id, cited) for id in ids], **more)

    return part


def finds_nothing(summary="Nothing is there.", **more):
    return saying(verdict(**{"completion": "incomplete", "summary": summary, **more}))
