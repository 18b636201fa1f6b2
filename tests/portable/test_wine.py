"""The wheel on the real Windows Python, under Wine, as a user would use it."""

import json
import os
import re
import shutil
import stat
from contextlib import contextmanager

import openpyxl
import psutil
import pytest

from longdesk.agent.demo.playbook import Playbook
from tests.portable import relayed_engine
from tests.support import containers
from tests.support.hosts import far_side
from tests.support.parts import asks, checks, executes, gives_up, hangs, runs
from tests.support.routines import A_FILE, COUNTING
from tests.support.serving import Api
from tests.support.stage import eventually
from tests.support.tasks import AWKWARD, R1, approves, make_tree, one_step, texts
from tests.support.wine import ROOT, linux_path, windows, windows_path

pytestmark = [pytest.mark.optional, pytest.mark.timeout(1500)]
RELAYED = ("ANTHROPIC_", "OPENAI_")


class User:
    def __init__(self, wine, far, server, folder):
        self.wine, self.far, self.server, self.folder = wine, far, server, folder
        self.state = folder / "stäte 日本"
        self.on_far = ("--machine", f"{far.address}?display=none", "--yes")
        self.variables = {
            **{name: text for name, text in os.environ.items() if name.startswith(RELAYED)},
            "LONGDESK_HOME": windows_path(self.state),
        }

    def start(self, *words):
        return self.wine.start("longdesk", *words, env=self.variables, cwd=self.folder)

    def call(self, *words, code=0, **options):
        done = self.wine.run("longdesk", *words, env=self.variables, cwd=self.folder, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *words, **options):
        return json.loads(self.call(*words, "--json", **options).stdout)

    def script(self, manager=(), **parts):
        self.server.script = Playbook(manager=[*manager, gives_up()], **parts)

    def play(self, parts, *words, task="Do the task"):
        self.script(**parts)
        return self.json("run", task, *self.on_far, *words)

    def processes(self, word):
        """Of this Wine alone."""
        found = psutil.process_iter(["cmdline", "environ"])
        ours = (
            it
            for it in found
            if (it.info["environ"] or {}).get("WINEPREFIX") == str(self.wine.prefix)
        )
        return [it for it in ours if word in " ".join(it.info["cmdline"] or ())]


@pytest.fixture(scope="module")
def wine():
    with windows() as started:
        yield started


@pytest.fixture(scope="module")
def far(wine, tmp_path_factory):
    profile = next(wine.drive_c.glob("users/*/AppData")).parent
    shutil.rmtree(profile / ".ssh", ignore_errors=True)
    with far_side(tmp_path_factory.mktemp("far")) as started:
        started.befriend(profile)
        yield started


@pytest.fixture
def user(wine, far, server, tmp_path):
    for path in (*far.home.glob("[!.]*"),):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    (far.home / "Desktop").mkdir()
    return User(wine, far, server, tmp_path)


def stamps(root):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns // 1000)
        for path in root.rglob("*")
        if path.is_file()
    }


def test_pip_installs_the_wheel_and_what_needs_linux_is_refused_with_a_way_out(user):
    user.wine.install_wheel()
    assert "apply" in user.call("--help").stdout
    for machine in ("sandbox", "qemu"):
        done = user.call("run", "Do it", "--machine", machine, code=2)
        assert "container" in done.stderr and "apt" not in done.stderr
    assert "container" in user.call("vm", "list", code=2).stderr
    assert "container" in user.call("jobs", "check", "suite", "--machine", "sandbox", code=2).stderr


def test_a_run_is_delivered_applied_undone_shown_exported_and_removed(user):
    bills = make_tree(user.folder / "bills", {"a.txt": "1\r\n", "März/b.txt": "2", "ro.txt": "3"})
    (bills / "ro.txt").chmod(0o444)
    before, task = stamps(bills), "Sort * the %OS% bills 日本 🙂"
    work = "cd ~/Desktop/bills; echo 4 | tee -a a.txt ro.txt; mkdir 2027; mv M*/b* 2027/日本.txt"
    parts = one_step(work, "Desktop/bills/a.txt", "Desktop/bills/2027")
    summary = user.play(parts, "--input", "bills", task=task)
    assert (summary["status"], summary["task"], summary["undelivered"]) == ("done", task, [])
    assert (linux_path(summary["outputs"]) / "Desktop/bills/a.txt").read_bytes() == b"1\r\n4\n"
    assert not (user.far.home / "Desktop/bills/a.txt").stat().st_mode & 0o022
    changes = user.json("apply", "last", "--yes")["changes"]
    assert {each["action"] for each in changes} == {"create", "edit", "move"}
    assert all(each["path"].startswith(windows_path(bills)) for each in changes)
    assert texts(bills) == {"a.txt": "1\n4\n", "ro.txt": "34\n", "2027/日本.txt": "2"}
    user.call("apply", "last", "--undo", "--yes")
    assert stamps(bills) == before and not (bills / "ro.txt").stat().st_mode & 0o222
    assert "日本" in user.call("runs").stdout and "🙂" in user.call("show", "last").stdout
    user.call("export", "last", "--output", "report.html")
    assert "日本" in (user.folder / "report.html").read_text("utf-8")
    user.call("rm", "last", "--yes")
    assert not list(user.state.glob("runs/*"))


def test_names_that_windows_cannot_store_go_there_and_back(user):
    given = make_tree(user.folder / "in", {"kept": "0"})
    deep = "/".join(["d" * 90] * 4)
    making = f"cd ~/Desktop/in; {AWKWARD}; mkdir -p {deep}; echo deep > {deep}/f"
    summary = user.play(one_step(making, "Desktop/in"), "--input", "in")
    made = user.far.home / "Desktop/in"
    assert (summary["status"], summary["undelivered"]) == ("done", [])
    delivered = texts(linux_path(summary["outputs"]) / "Desktop/in")
    assert set(delivered.values()) >= set(texts(made).values()) - {"0"}
    user.call("apply", "last", "--yes")
    assert texts(given) == delivered | {"kept": "0"}
    first, before = summary["id"], texts(given)
    made.rename(user.far.home / "first")
    compares = "cd ~/Desktop/in; diff -r --no-dereference -x 'xxx*' ~/first . && echo more >> a:b"
    user.play(one_step(compares, "Desktop/in/a:b"), "--input", "in", "--apply")
    assert texts(given) == before | {"a~3A~b": before["a~3A~b"] + "more\n"}
    for run in ("last", first):
        user.call("apply", run, "--undo", "--yes")
    assert os.listdir(given) == ["kept"]


def test_a_change_of_case_alone_is_applied_and_undone(user):
    files = {"Photos/A.JPG": "a", "Photos/same": "s", "Notes.txt": "n", "Copy": "c"}
    given = make_tree(user.folder / "in", files)
    work = (
        "cd ~/Desktop/in; mv Photos photos; mv photos/A.JPG photos/a.jpg; echo new > photos/new;"
        "mv Notes.txt notes.txt; echo more >> notes.txt; cp Copy copy; rm Copy"
    )
    user.play(one_step(work, "Desktop/in"), "--input", "in", "--apply")
    assert texts(given) == texts(user.far.home / "Desktop/in")
    assert user.json("apply", "last", "--yes")["status"] == "unchanged"
    user.call("apply", "last", "--undo", "--yes")
    assert texts(given) == files


@contextmanager
def at_work(user):
    user.script(manager=[executes(new=R1)], cli=[hangs("touch ~/begun")])
    with user.start("run", "Do it", *user.on_far, "--json") as process:
        eventually(lambda: (user.far.home / "begun").exists() or process.poll() is not None, 900)
        assert process.poll() is None, process.stderr.read()
        try:
            yield process
        finally:
            process.kill()


def test_a_run_is_watched_at_its_link_and_stopped(user):
    with at_work(user) as process:
        link = next(filter(None, (re.search(r"http://\S+", line) for line in process.stderr)))[0]
        with Api(link) as api:
            api.timeout = 600
            assert [run["status"] for run in api.read("/runs")] == ["running"]
        user.call("stop", "last")
        process.wait()
    assert user.json("show", "last")["status"] == "stopped"
    for each in user.processes("live_view"):
        each.kill()


def test_a_killed_run_is_resumed(user):
    with at_work(user):
        for each in user.processes("Do it"):
            each.kill()
    assert user.json("show", "last")["status"] == "interrupted"
    user.script(
        manager=[executes(ids=["r1"], last=True)],
        cli=[runs("echo 1 > ~/begun")] * 2,
        auditor=[approves("begun")] * 4,
    )
    assert user.json("resume", "last", "--yes")["status"] == "done"


def test_the_daemon_runs_a_task_serves_its_screen_and_files_and_deletes_it(user):
    work = one_step("echo 1 > ~/a:b.txt", "a:b.txt")
    user.script(**work | {"manager": [asks("Now?"), *work["manager"]]})
    id = user.json("run", "Do it", "--machine", user.far.address, "--yes", "--detach")["id"]
    try:
        with Api(user.call("serve").stdout.split()[1]) as api:
            eventually(lambda: api.read(f"/runs/{id}")["status"] == "waiting", 900)
            assert "javascript" in api.get("/static/run.js").headers["content-type"]
            with api.socket(id) as screen:
                screen.send(json.dumps({"type": "next"}))
                assert b"JFIF" in screen.recv(120)
            assert not (user.state / "daemon.sock").stat().st_mode & stat.S_IROTH
            api.post(f"/api/runs/{id}/messages", json={"text": "Yes"}).raise_for_status()
            api.reaches(id, "done")
            assert api.get(f"/api/runs/{id}/outputs/a~3A~b.txt").text == "1\n"
            eventually(lambda: not user.processes("daemon.worker"))
            assert "dashboard" in user.call("rm", id, "--yes", code=1).stderr
            api.delete(f"/api/runs/{id}").raise_for_status()
            assert not list(user.state.glob("runs/*"))
    finally:
        user.call("serve", "--stop")
    eventually(lambda: not user.processes(" serve"))  # and not wineserver


def test_a_routine_is_replayed(user):
    make_tree(user.folder, {"count.toml": COUNTING.format(more=A_FILE), "n.txt": "a\nb\n"})
    user.script(auditor=[approves("count.txt")] * 3)
    summary = user.json("routine", "run", "count.toml", "--input", "n.txt", *user.on_far)
    assert (linux_path(summary["outputs"]) / "count.txt").read_text() == "2\n"


def test_the_service_starts_from_the_startup_folder(user):
    user.call("serve", "--install", "--port", "0")
    try:
        (shortcut,) = user.wine.drive_c.glob("users/*/AppData/**/Start[uU]p/longdesk.lnk")
        eventually((user.state / "daemon.sock").exists, 400)
        assert not (user.state / "service.json").stat().st_mode & stat.S_IROTH
    finally:
        user.call("serve", "--uninstall")
    assert not shortcut.exists() and not (user.state / "daemon.sock").exists()


def test_the_hosts_own_tests_pass(user):
    words = ("-m", "pytest", "--noconftest", "-p", "no:cacheprovider", "-o", "addopts=")
    user.wine.output_of("python", *words, "tests/portable/on_this_system.py", cwd=ROOT, timeout=900)


def test_doctor_setup_the_keyring_and_mcp_answer(user):
    assert "apt" not in user.call("setup", code=2).stderr
    done = user.wine.run("longdesk", "doctor", *user.on_far[:2], env=user.variables)
    assert "Traceback" not in done.stderr and str(user.far.port) in done.stdout
    user.call("secret", "set", "PIN", input="päss 日本\r\n")
    reads = "import keyring; print(ascii(keyring.get_password('longdesk', 'PIN')))"
    assert user.wine.output_of("python", "-c", reads).strip() == ascii("päss 日本")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "trial", "version": "1"}
    with user.start("mcp") as server:
        asking = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(asking), file=server.stdin, flush=True)
        assert "tools" in json.loads(server.stdout.readline())["result"]["capabilities"]


def test_the_default_machine_is_a_container(user, monkeypatch):
    containers.use_engine(monkeypatch)
    shutil.copy(relayed_engine.__file__, user.wine.site_packages)
    user.wine.output_of("python", "-c", relayed_engine.MAKES_THE_PROGRAM, r"C:\engine")
    book = openpyxl.Workbook()
    book.active["A1"] = "Grüße 4711"
    book.save(make_tree(user.folder / "in", {"a.txt": "1\n"}) / "book.xlsx")
    user.script(
        manager=[executes(new=R1, last=True)],
        cli=[runs("echo 2 >> Desktop/in/a.txt")],
        auditor=[checks(r1=("Desktop/in/book.xlsx", "Grüße 4711"))] * 3,
    )
    with relayed_engine.relaying(dict(os.environ), user.wine.drive_c) as variables:
        user.variables |= variables | {"WINEPATH": r"C:\venv\Scripts;C:\engine"}
        user.variables["LONGDESK_CONTAINER_IMAGE"] = os.environ["LONGDESK_CONTAINER_IMAGE"]
        try:
            assert user.json("run", "Add to it", "--input", "in", "--apply")["status"] == "done"
        finally:
            user.call("rm", "last", "--yes")
    assert (user.folder / "in/a.txt").read_text() == "1\n2\n"
