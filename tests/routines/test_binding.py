"""This run's inputs, values and date take the place of the recorded ones, and stay text."""

import json
import random
import subprocess
from datetime import date

import pytest

from longdesk.agent.routines import code
from longdesk.agent.routines.binding import options_for
from longdesk.agent.routines.periods import only_period
from longdesk.agent.routines.slots import filled
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import UsageError
from longdesk.documents.tables import TableFile, query
from tests.routines.recording import Recording, act, bash, bound, python, tools, written

pytestmark = pytest.mark.slow

SALES, STOCK = "Region,Amount\nNorth,10.50\nSouth,7\n", "Item,Left\nBolt,40\n"
ODD_NAMES = [
    'it\'s "new".csv',
    "$(touch hit) `touch hit` $HOME.csv",
    "a\\n{x}%s é.csv",
]


def commands(routine):
    return [step.arguments["command"] for step in routine.steps]


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.slow
def test_an_input_takes_the_old_ones_place_whatever_its_name(tmp_path, name):
    recording = Recording("Copy sales.csv", written(tmp_path / "old", {"sales.csv": SALES}))
    stored = recording.round(
        bash("cd ~/Desktop; cp sales.csv bare"),
        bash("cp ~/Desktop/sales.csv path; cp 'sales.csv' single"),
        bash('f="$HOME/Desktop/sales.csv"; cp "$f" double'),
        python("import shutil; shutil.copy(f'sales.csv', 'python')"),
        bash("""python3 -c "import shutil; shutil.copy('sales.csv', 'inline')" """),
        bash('python3 - <<EOF\nimport shutil; shutil.copy("$HOME/Desktop/sales.csv", "here")\nEOF'),
        report={"queries": [{"path": "sales.csv", "sql": "SELECT sum(Amount) FROM sales"}]},
    ).saved()
    desktop = tmp_path / "Desktop"
    routine = bound(stored, written(desktop, {name: STOCK.replace("Item,Left", "Region,Amount")}))
    script = "\n".join(["set -e", *commands(routine)])
    subprocess.run(["bash", "-c", script], env={"HOME": tmp_path, "PATH": "/usr/bin"}, check=True)
    made = {path.name: path.read_text() for path in desktop.iterdir()}
    assert made.keys() == {name, "bare", "path", "single", "double", "python", "inline", "here"}
    assert all("Bolt" in text for text in made.values())
    assert routine.task == f"Copy {name}" and routine.queries[0].path == name
    assert "40" in query([TableFile(desktop / name, name)], routine.queries[0].sql).text


PRINTING = [
    "echo x<<v>>",
    "echo 'x<<v>>'",
    'v="x<<v>>"; echo "$v"',
    "v=x<<v>>; echo $v",
    "eval 'echo x<<v>>'",
    "sh -c 'echo \"x<<v>>\"'",
    "echo xa | sed 's/a/<<v>>/'",
    "printf 'x<<v>>\\n'",
    "awk 'BEGIN {print \"x<<v>>\"}'",
    "cat <<EOF\nx<<v>>\nEOF",
    "python3 -SI - <<'EOF'\nprint(f'''x<<v>>''')\nEOF",
    "python3 -c 'print(r\"x<<v>>\")'",
    "python3 -c \"print('x' '<<v>>')\"",
    "python3 -c \"print('{}<<v>>'.format('x'))\"",
    "python3 -c \"print('%s<<v>>' % 'x')\"",
    "python3 -c \"import os; os.system('echo x<<v>>')\"",
]


@pytest.mark.slow
def test_a_value_stays_text_or_is_refused():
    chance = random.Random(1)
    pieces = [
        *"'\"\\$`{}%&|;*?[]()#!~<>/ \n\té",
        "$(echo hit)",
        "\\n",
        "EOF",
        "\nEOF\n",
        "a",
        "-",
        "%s",
    ]
    values = ["North East", *("".join(chance.choices(pieces, k=4)) + "z" for _ in range(16))]
    scripts, meant = [], []
    for template in PRINTING:
        marked = filled(template, lambda *_: code.mark(0))
        for value in values:
            try:
                scripts.append(code.insert(marked, [value], code.read_shell))
                meant.append(f"x{value}\n")
            except code.Unsafe:
                continue
    done = subprocess.run(
        ["bash"],
        input="\nprintf '\\0'\n".join(scripts),
        env={"PATH": "/usr/bin"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split("\0") == meant and not done.stderr
    assert len(meant) > 60


def test_a_value_in_a_url_a_query_and_a_row_stays_text(tmp_path):
    steps = [
        {"tool": "fill", "arguments": {"fields": [{"target": "Note", "value": "{Amount} North"}]}}
    ]
    stored = (
        Recording("Enter North at http://127.0.0.1:81", written(tmp_path, {"sales.csv": SALES}))
        .round(
            act("open", target="http://127.0.0.1:81/list?region=North"),
            act("for_each", table="Desktop/sales.csv", steps=steps),
            executor="gui",
            report={"queries": [{"path": "sales.csv", "sql": "SELECT 1 WHERE Region = 'North'"}]},
        )
        .saved()
    )
    routine = bound(stored, [tmp_path / "sales.csv"], region="{Amount}&o'k", site="https://a.test")
    assert routine.steps[0].arguments["target"] == "https://a.test/list?region=%7BAmount%7D%26o%27k"
    assert "{Amount} {{Amount}}&o'k" in json.dumps(routine.steps[1].arguments)
    assert routine.queries[0].sql.endswith("'{Amount}&o''k'")
    assert tools(bound(stored, [tmp_path / "sales.csv"], region="${KEY}")) == ["open", ""]


def test_set_changes_the_users_values_everywhere(tmp_path):
    inputs = written(tmp_path, {"sales.csv": SALES})
    script = (
        "top = [r for r in rows if r['Region'] == 'North'][:5]\nws.width = 5\nwb.save('north.xlsx')"
    )
    stored = (
        Recording("List the top 5 of North, with 20% tax", inputs)
        .round(python(script), needs="It lists the top 5 of North")
        .round(
            python("ws['A1'] = total * 1.2; wb.save('tax.xlsx')"),
            bash("echo 20 > rate"),
            requirements=["r2"],
        )
        .saved()
    )
    routine = bound(stored, inputs, region="East", top="8")
    assert all(x in commands(routine)[0] for x in ("'East'][:8]", "width = 5", "east.xlsx"))
    assert "top 8 of East" in routine.task and "top 8 of East" in routine.requirements[0].text
    (rate,) = stored.routine.values.keys() - {"region", "top"}
    assert tools(bound(stored, inputs, **{rate: "21"})) == ["bash", ""]
    for wrong, cause in ({"regoin": "East"}, "Is region meant"), ({"top": "1;x"}, "a number"):
        with pytest.raises(UsageError, match=cause):
            bound(stored, inputs, **wrong)


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("2026-10-07", "2027-01-02"),
        ("06.10.2026", "01.01.2027"),
        ("October 2026", "January 2027"),
        ("2026_09", "2026_12"),
        ("september", "december"),
        ("2026-W41", "2026-W53"),
        ("week 40", "week 52"),
        ("Q3-2026", "Q4-2026"),
        ("7 Oct 2026", "2 Jan 2027"),
    ],
)
def test_a_plain_date_follows_the_day_of_the_run(then, now):
    for task in "Make the file", f"Make the file for {then}":
        stored = Recording(task).round(bash(f"touch 'report {then}.txt'")).saved()
        routine = bound(stored, today=date(2027, 1, 2))
        assert commands(routine) == [f"touch 'report {now}.txt'"]
        assert routine.task == task.replace(then, now) and then not in stored.text


def test_any_other_date_must_be_set():
    stored = Recording("Close March 2026").round(bash("mkdir 2026-03")).saved()
    with pytest.raises(UsageError, match="--set month="):
        bound(stored)
    routine = bound(stored, month="2026-11")
    assert (routine.task, commands(routine)) == ("Close November 2026", ["mkdir 2026-11"])
    assert tools(Recording("Close it").round(bash("mkdir 2026-03")).saved().routine) == [""]


def test_a_month_in_an_inputs_name_follows_that_name(tmp_path):
    recording = Recording("Make the report", written(tmp_path, {"sales-2026-09.csv": SALES}))
    stored = recording.round(bash("cp sales-2026-09.csv September.csv")).saved()
    routine = bound(stored, written(tmp_path, {"export_2026_10.csv": SALES}))
    assert commands(routine) == ["cp export_2026_10.csv October.csv"]
    assert tools(bound(stored, written(tmp_path, {"new.csv": SALES}))) == [""]


def test_inputs_are_told_apart_by_kind_columns_name_and_order(tmp_path):
    files = {"sales.csv": SALES, "stock.csv": STOCK, "old.txt": "", "new.txt": "", "in/a.pdf": ""}
    recording = Recording("Join them", written(tmp_path, files))
    stored = recording.round(bash("cat sales.csv stock.csv old.txt new.txt in/* > all")).saved()

    def joined(*names):
        content = {"a.csv": STOCK, "b.csv": SALES, "c.csv": SALES}
        inputs = written(tmp_path / "now", {name: content.get(name, "") for name in names})
        return commands(bound(stored, inputs))[0].split()[1:-2]

    rest = "x/b.pdf", "a.csv", "b.csv"
    assert joined(*rest, "p.txt", "q.txt") == ["b.csv", "a.csv", "p.txt", "q.txt", "x/*"]
    assert joined(*rest, "new2.txt", "q.txt")[2:4] == ["q.txt", "new2.txt"]
    with pytest.raises(UsageError, match=r"doubtful.*'old1.txt', 'old2.txt'"):
        joined(*rest, "old1.txt", "old2.txt")
    with pytest.raises(UsageError, match="No --input stands for in"):
        joined("a.csv", "b.csv", "p.txt", "q.txt")
    with pytest.raises(UsageError, match=r"'b.csv', 'c.csv'"):
        joined(*rest, "c.csv", "p.txt", "q.txt")


def test_files_that_no_step_names_may_be_any_number(tmp_path):
    old = written(tmp_path / "old", {f"inv{n}.txt": "" for n in (11, 12, 13)})
    report = {"sources": ["/home/user/Desktop/inv11.txt"]}
    stored = Recording("Join them", old).round(bash("cat *.txt > all"), report=report).saved()
    routine = bound(stored, written(tmp_path, {"a.txt": "", "b.txt": ""}))
    assert routine.sources == ("/home/user/Desktop/a.txt", "/home/user/Desktop/b.txt")
    listed = Recording("Join them", old).round(bash("cat inv11.txt inv12.txt inv13.txt > all"))
    assert tools(listed.saved().routine) == [""]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "named"),
    [
        ("Region\nEast\n", "Amount"),
        ("Region,Amount,Tax\nEast,1,2\n", "Tax"),
        ("Amount,Region\n1,East\n", "order"),
    ],
)
def test_other_columns_are_a_surprise(tmp_path, table, named):
    inputs = written(tmp_path, {"sales.csv": SALES})
    stored = Recording("Sum it", inputs).round(bash("cut -d, -f2 sales.csv > out")).saved()
    assert not bound(
        stored, written(tmp_path, {"b.csv": "\ufeff" + SALES.replace(",", ";")})
    ).surprise
    assert named in bound(stored, written(tmp_path, {"c.csv": table})).surprise


FILING = 'for f in inbox/*.*; do mkdir -p "${f##*.}"; mv "$f" "${f##*.}/"; done'


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([bash(FILING)], []),
        ([bash("grep -l Kestrel inbox/* > found")], []),  # It goes to an executor.
        ([bash("mv inbox/*.csv .")], [".jpg"]),
        ([bash("tr , ' ' < inbox/* > all")], [".jpg", "Left"]),
        ([bash(f"{FILING}; wc -l */* > all")], [".jpg", "Left"]),
        ([python("open('all', 'w').write(str(__import__('os').listdir()))")], [".jpg", "Left"]),
    ],
)
def test_a_change_of_form_surprises_only_the_steps_that_it_concerns(tmp_path, steps, named):
    old = written(tmp_path, {"inbox/a.csv": "Region,Amount\nKestrel,1\n"})
    stored = Recording("File the inbox", old).round(*steps, bash("mkdir done")).saved()
    new = written(tmp_path, {"next/b.csv": STOCK, "next/c.jpg": "?"})
    surprise = bound(stored, new).surprise
    assert [word for word in (".jpg", "Left") if word in surprise] == named


def test_only_the_user_grants(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "correct-horse-battery")
    inputs = written(tmp_path, {"sales.csv": SALES})
    stored = (
        Recording(
            "Send it",
            inputs,
            network=True,
            secrets=["SHOP_KEY"],
            machine="ssh://ann@shop.test",
            apply=True,
            max_cost=900,
            max_rounds=4,
            checks=["test -s sales.csv"],
        )
        .round(bash('login "correct-horse-battery" sales.csv'))
        .saved()
    )
    assert "horse" not in stored.text and "shop.test" not in stored.text
    routine = bound(stored, written(tmp_path, {"a b.csv": SALES}))
    with pytest.raises(UsageError, match=r"--secret SHOP_KEY --network --machine ssh"):
        options_for(stored.routine, routine, RunOptions())
    own = RunOptions(network=True, secrets=["SHOP_KEY"], machine="sandbox", checks=["true"])
    options = options_for(stored.routine, routine, own)
    assert options == own.changed(max_rounds=4, checks=["test -s 'a b.csv'", "true"])
    assert options_for(stored.routine, routine, own.changed(max_rounds=9)).max_rounds == 9


def test_a_day_that_is_set_is_read_as_its_user_writes():
    def month(text, order):
        return (found := only_period(text, "day", date(2026, 1, 1), order)) and found.start.month

    assert [month("03/12/2026", order) for order in ("dmy", "mdy", "ymd", "")] == [
        12,
        3,
        None,
        None,
    ]
    assert month("25/12/2026", "mdy") == 12
