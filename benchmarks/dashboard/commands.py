"""Times the commands in a home that `requests.py` has stocked."""

from benchmarks.dashboard.stock import Stock
from benchmarks.timing import Figures
from longdesk.agent.daemon.client import stop_daemon
from longdesk.agent.runs import RunStore
from tests.support.commands import every_command
from tests.support.serving import longdesk

NOT_HERE = {"vm", "login", "secret", "play", "setup", "mcp", "serve", "jobs run", "jobs bench"}
"""These wait for a person, a keyring or a download, or have benchmarks of their own."""


class Commands:
    def __init__(self, stock: Stock, figures: Figures) -> None:
        self._stock, self._figures = stock, figures
        self.untimed = {
            name
            for name, command in every_command()
            if not hasattr(command, "commands") and not {name, name.split()[0]} & NOT_HERE
        }

    def run(self, name: str, *words: str, codes: tuple[int, ...] = (0,)) -> None:
        """`name` is the command, and after a comma what it is given."""
        command = name.partition(",")[0]
        self.untimed.discard(command.partition(" --")[0])
        with self._figures.timed(f"longdesk {name}"):
            done = longdesk(*command.split(), *words)
        assert done.returncode in codes, (name, done.stdout[-2000:], done.stderr)

    def reading(self) -> None:
        run, home = self.run, RunStore().home
        for name in "--version", "runs", "runs --json", "vm list", "routine list", "schedule list":
            run(name)
        run("doctor", codes=(0, 1))
        for of in "long", "wide":
            id = getattr(self._stock, of)
            for name in "show", "show --json", "show --steps":
                run(f"{name}, {of}", id)
            for form in "html", "atif":
                run(f"export --format {form}, {of}", id, "--output", str(home / f"{of}.{form}"))
            run(f"routine show, {of}", of)
        run("jobs check", "suite", codes=(0, 1))
        run("jobs show", batch := str(home / "batch"))
        run("jobs compare", batch, batch)

    def running(self) -> None:
        run, stock = self.run, self._stock
        given = "--input", str(stock.folder), "--no-dashboard"
        run("apply --undo, wide", stock.wide, "--yes")
        run("apply, wide, to list", stock.wide, codes=(4,))
        run("routine run, wide", "wide", *given)
        run("run, wide", "Mark each note as final", *given)
        run("resume, wide", "last", "--message", "Once more.", "--no-dashboard")
        run("apply, wide", "last", "--yes")
        run("stop", "last", codes=(0, 1, 2))
        run("rm, wide", "last", "--yes")
        run("rm --older-than 9000", "--yes")
        run("demo", "--pace", "0", "--no-dashboard")

    def scheduling(self) -> None:
        run, given = self.run, ("--input", str(self._stock.folder))
        for of in "long", "wide":
            run(f"routine save, {of}", getattr(self._stock, of), f"saved-{of}")
        run("routine rm", "saved-long", "--yes")
        run("schedule change", "monthly0", "--keep", "30")
        for command in "show", "pause", "resume", "rm":
            run(f"schedule {command}", "monthly0")
        for queued in RunStore().all(10):  # The next command starts a daemon, which would run them.
            queued.stop()
        try:
            run("routine schedule, wide", "wide", "monthly 1 03:00", *given)
        finally:
            stop_daemon(RunStore().home)


def time_commands(stock: Stock, figures: Figures) -> None:
    commands = Commands(stock, figures)
    commands.reading()
    commands.running()
    commands.scheduling()
    assert not commands.untimed, commands.untimed
