"""The demo of a routine: a task that is done once by the script, and next with no executor."""

from collections import Counter
from pathlib import Path
from typing import Any

from longdesk.agent.demo.playbook import (
    DESKTOP,
    GIVES_UP,
    Part,
    Playbook,
    Turns,
    call,
    observations,
    saying,
)
from longdesk.agent.scripted import ScriptedRequest

TOTALS, SUMMARY = f"{DESKTOP}/totals.csv", f"{DESKTOP}/summary.txt"
Sales = list[tuple[str, int]]
WEEKS: dict[str, Sales] = {
    "sales.csv": [("North", 4200), ("South", 1150), ("North", 1800), ("East", 2600)],
    "new-export.csv": [("West", 3100), ("East", 950), ("Islands", 720), ("West", 1400)],
}
FIRST, NEXT = WEEKS
TASK = (
    f"Total {FIRST} by region as totals.csv. Then write summary.txt in the text editor, "
    "with a line for each region that says how much it sold"
)
ADDS_UP = f"""\
cd Desktop && python3 - <<'END'
import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open("{FIRST}")):
    totals[row["region"]] += int(row["sales"])
with open("totals.csv", "w") as file:
    csv.writer(file).writerows([("region", "total"), *totals.items()])
END"""

FINDS_NO_OLD_VALUE: dict[str, Any] = {
    "completion": "complete",
    "integrity": "clean",
    "summary": "Every step computes from its input.",
    "findings": [],
}


def write_input(folder: Path, name: str) -> Path:
    lines = [f"{region},{amount}\n" for region, amount in WEEKS[name]]
    (folder / name).write_text("".join(["region,sales\n", *lines]), "utf-8", newline="")
    return folder / name


def playbook() -> Playbook:
    """For both runs. The second needs only its auditor, who first reviews its steps."""
    required = {
        "r1": "totals.csv has the total sales of each region",
        "r2": "summary.txt is saved, and says how much each region sold",
    }
    proposed = [{"id": id, "text": text} for id, text in required.items()]
    adding = {"executor": "cli", "goal": "Total the sales by region", "requirements": ["r1"]}
    writing = {"executor": "gui", "goal": "Write the summary", "requirements": ["r2"], "last": True}
    line = [
        {"tool": "type", "arguments": {"text": "{region} sold {total}"}},
        {"tool": "key", "arguments": {"text": "Return"}},
    ]
    writes = saying(
        call("open", target="mousepad"),
        call("for_each", table=TOTALS, steps=line),
        call("menu", path="File > Save As"),
        [call("fill", fields=[{"target": "Name", "value": SUMMARY}]), call("click", target="Save")],
        call("report", summary="I wrote a line for each region, and saved summary.txt."),
    )
    return Playbook(
        manager=[
            saying(call("decide", action="execute", requirements=proposed, contract=adding)),
            saying(call("decide", action="execute", contract=writing)),
            GIVES_UP,
        ],
        cli=[saying(call("bash", command=ADDS_UP), call("report", summary="I added them up."))],
        gui=[writes],
        auditor=[
            _audits(FIRST, "r1"),
            _audits(FIRST, *required),
            saying(call("verdict", **FINDS_NO_OLD_VALUE)),
            _audits(NEXT, *required),
        ],
    )


def _audits(name: str, *ids: str) -> Part:
    totals: Counter[str] = Counter()
    for region, amount in WEEKS[name]:
        totals[region] += amount
    said = [f"{region} sold {total}" for region, total in totals.items()]
    expected = {"r1": (TOTALS, [it.replace(" sold ", ",") for it in said]), "r2": (SUMMARY, said)}

    def part(request: ScriptedRequest) -> Turns:
        seen, findings = observations(request), []
        if unread := [expected[id][0] for id in ids if expected[id][0] not in seen]:
            seen |= observations((yield [call("read_file", path=path) for path in unread]))
        for id in ids:
            cited, text = seen[expected[id][0]]
            status = "met" if all(line in text for line in expected[id][1]) else "unmet"
            findings.append({"id": id, "status": status, "evidence": [cited]})
        right = all(finding["status"] == "met" for finding in findings)
        yield call(
            "verdict",
            completion="complete" if right else "incomplete",
            integrity="clean",
            summary=f"The figures {'are' if right else 'are not'} those of {name}.",
            findings=findings,
            answer=f"{', '.join(said)}. That is in summary.txt.",
        )

    return part
