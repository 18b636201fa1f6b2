"""Task files of our own, scripted roles, and the command as a user runs it."""

import json
import re

from longdesk.agent.jobs.running.suites import open_suite
from longdesk.agent.jobs.tasks.loading import chosen
from longdesk.agent.scripted import Reply, ToolCall
from tests.support import stage


def longdesk(*arguments, **more):
    return stage.longdesk("jobs", *arguments, **more)


def find_tasks(source, domains=(), ids=()):
    suite, copy = open_suite(source)
    return chosen(suite.tasks(copy), source, domains, ids)


def note_task(id, plan, **more):
    """Passes when ~/note.txt says `ready`. The instruction tells `roles` what to do."""
    evaluator = {
        "func": "exact_match",
        "result": {"type": "vm_command_line", "command": "cat ~/note.txt", "shell": True},
        "expected": {"type": "rule", "rules": {"expected": "ready\n"}},
    }
    return {"id": id, "instruction": f"Write the note. <{plan}>", "evaluator": evaluator, **more}


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def write_index(folder, domains):
    for domain, tasks in domains.items():
        (folder / "examples" / domain).mkdir(parents=True, exist_ok=True)
        for task in tasks:
            (folder / "examples" / domain / f"{task['id']}.json").write_text(json.dumps(task))
    index = {domain: [task["id"] for task in tasks] for domain, tasks in domains.items()}
    (folder / "index.json").write_text(json.dumps(index))
    return folder / "index.json"


def call(name, **arguments):
    return Reply([ToolCall(name, arguments)])


def one_round(request, command):
    """The three roles for a run that executes one command and is believed."""
    if request.role == "manager":
        contract = {"executor": "cli", "goal": "Do it.", "requirements": ["r1"], "last": True}
        contract |= {"acceptance": ["It is done."], "evidence_paths": ["~/Desktop"]}
        requirements = [{"id": "r1", "text": "It is done."}]
        return call("decide", action="execute", requirements=requirements, contract=contract)
    if request.role == "cli":
        return call("report", summary="Done.") if request.turn else call("bash", command=command)
    evidence = re.findall(r"\[(o\d+)\]", request.brief)[-1:]
    findings = [{"id": "r1", "status": "met", "evidence": evidence}]
    return call(
        "verdict", completion="complete", integrity="clean", summary="Done.", findings=findings
    )


def blocked(reason):
    return call("decide", action="blocked", reason=reason, message="It cannot be done.")


def roles(request):
    """`<run COMMAND>` executes it and says done; `<infeasible>` and the like say blocked."""
    verb, _, command = re.search(r"Write the note\. <(.*)>", request.brief)[1].partition(" ")
    return one_round(request, command) if verb == "run" else blocked(verb)
