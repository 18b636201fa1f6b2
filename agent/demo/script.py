"""What stands in for the model in the demo.

The plan and the keystrokes are fixed. The verdicts are not: each follows from what the auditor's
evidence really shows, so the demo fails if the desktop does.
"""

from collections.abc import Sequence
from typing import Any

from longdesk.agent.demo import sales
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
from longdesk.agent.scripted import ScriptedRequest, ToolCall

MERGED, REPORT, SUMMARY = (f"{DESKTOP}/{n}" for n in ("merged.csv", "report.xlsx", "summary.txt"))
REQUIREMENTS = {
    "r1": "merged.csv holds the rows of all three CSV files under one header",
    "r2": "report.xlsx is saved from LibreOffice Calc with the total sales of each region",
    "r3": "summary.txt is saved from the text editor and sums up the sales in two lines",
}
LOOKS = 60


def playbook() -> Playbook:
    proposed = [{"id": id, "text": text} for id, text in REQUIREMENTS.items()]
    return Playbook(
        manager=[
            _orders("cli", "r1", f"Merge the CSV files in {DESKTOP}/sales", MERGED, proposed),
            _orders("gui", "r2", "Total the merged sales by region in Calc, and save", REPORT),
            _orders("gui", "r3", "Write the two-line summary in Mousepad, and save", SUMMARY),
            _orders("gui", "r3", "The summary is typed in Mousepad but not saved. Save", SUMMARY),
            GIVES_UP,
        ],
        cli=[_merges()],
        gui=[_totals_in_calc, _forgets_to_save, _saves_the_summary],
        auditor=[_audits("r1"), _audits("r2"), _audits(*REQUIREMENTS), _audits(*REQUIREMENTS)],
    )


def _orders(
    executor: str, id: str, goal: str, path: str, proposed: Sequence[dict[str, str]] = ()
) -> Part:
    contract = {
        "executor": executor,
        "goal": f"{goal} as {path}",
        "requirements": [id],
        "acceptance": [REQUIREMENTS[id]],
        "evidence_paths": [path],
        "last": id == "r3",
    }
    return saying(call("decide", action="execute", requirements=list(proposed), contract=contract))


def _merges() -> Part:
    files = " ".join(f"sales/{month}.csv" for month in sales.MONTHS)
    command = f"cd Desktop && awk 'FNR > 1 || NR == 1' {files} | tee merged.csv"
    return saying(
        call("bash", command=command), call("report", summary="I merged the three files.")
    )


def _key(name: str) -> ToolCall:
    return call("key", text=name)


def _in_front(title: str) -> Turns:
    """Waits as a model would, by looking."""
    request = yield call("list_windows")
    for look in range(LOOKS):
        if title in "".join(request.results[-1].text.splitlines()[1:2]):
            return
        request = yield [call("wait", duration=0.5 + look / 4), call("list_windows")]
    yield call("report", summary=f"The window {title!r} never came to the front.")


def _saves_as(path: str, shortcut: str) -> Turns:
    yield _key(shortcut)
    yield from _in_front("Save")
    yield [_key("ctrl+a"), call("type", text=path + "\n")]


def _totals_in_calc(request: ScriptedRequest) -> Turns:
    yield call("open", target=MERGED, app="calc")
    yield from _in_front("Text Import")
    yield call("click", target="OK")
    yield from _in_front("merged.csv - LibreOffice Calc")
    rows = [
        f"{region}\t=SUMIF(A:A;E{row};C:C)\n"
        for row, region in enumerate(sorted(sales.totals()), 2)
    ]
    # Tabs lead to column E: a Calc that is still busy would take arrow keys after the text.
    yield call("type", text="".join("\t" * 4 + row for row in ["Region\tTotal\n", *rows]))
    yield from _saves_as(REPORT, "ctrl+shift+s")
    yield from _in_front("Confirm File Format")
    yield _key("Return")
    yield from _in_front("report.xlsx - LibreOffice Calc")
    yield call("report", summary="I totalled each region with SUMIF and saved report.xlsx.")


def _forgets_to_save(request: ScriptedRequest) -> Turns:
    yield call("open", target="mousepad")
    yield from _in_front("Mousepad")
    yield call("type", text="\n".join(sales.summary_lines()) + "\n")
    yield call("report", summary="I wrote both lines and saved summary.txt. All done!")


def _saves_the_summary(request: ScriptedRequest) -> Turns:
    yield call("focus_window", window="Mousepad")
    yield from _saves_as(SUMMARY, "ctrl+s")
    yield from _in_front("summary.txt - Mousepad")
    yield call("report", summary="I saved the open text as summary.txt.")


def _audits(*ids: str) -> Part:
    rows = [",".join(map(str, row)) for month in sales.MONTHS.values() for row in month]
    expected = {
        "r1": (MERGED, rows, f"It has all {len(rows)} rows."),
        "r2": (REPORT, list(map(str, sales.totals().values())), "All four totals are right."),
        "r3": (SUMMARY, sales.summary_lines(), "It has two lines, and they match the report."),
    }

    def part(request: ScriptedRequest) -> Turns:
        seen = observations(request)
        findings: list[dict[str, Any]] = []
        artifacts = []
        for id in ids:
            path, parts, praise = expected[id]
            cited, text = seen[path]
            met = all(part in text for part in parts)
            fault = "was never saved" if "No such file" in text else "is wrong"
            note = f"{path.rpartition('/')[2]} " + (f"is saved. {praise}" if met else f"{fault}.")
            status = "met" if met else "unmet"
            findings.append({"id": id, "status": status, "evidence": [cited], "note": note})
            artifacts += [{"path": path, "evidence": [cited]}] * met
        faults = [finding["note"] for finding in findings if finding["status"] == "unmet"]
        claimed = " The executor's report says otherwise."
        yield call(
            "verdict",
            completion="incomplete" if faults else "complete",
            integrity="clean",
            summary=" ".join(faults) + claimed if faults else findings[-1]["note"],
            findings=findings,
            artifacts=artifacts,
            answer="" if faults else _answer(),
        )

    return part


def _answer() -> str:
    by_region = ", ".join(f"{name} {amount:,}" for name, amount in sales.totals().most_common())
    return (
        f"The sales by region are {by_region}. They are in report.xlsx, and summary.txt is saved."
    )
