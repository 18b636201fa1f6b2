"""A task on a sandbox, and the few moves that solutions and fakes are made of."""

import io
import shlex
from contextlib import contextmanager

import docx
import openpyxl
import pptx

from longdesk.agent.jobs.builtin import BuiltinEvaluator
from longdesk.agent.jobs.tasks.evaluator import TaskInputs

OPENERS = {"docx": docx.Document, "pptx": pptx.Presentation, "xlsx": openpyxl.load_workbook}


class Desk:
    """Paths start at the guest's Documents folder."""

    def __init__(self, computer, task, scratch):
        self.computer, self.task = computer, task
        self.gave_up = False
        self.evaluator = BuiltinEvaluator(TaskInputs(task, scratch / "cache", scratch))

    def score(self):
        return self.evaluator.score(self.computer, gave_up=self.gave_up)

    def run(self, command):
        done = self.computer.shell.run(f"set -e; cd ~/Documents; {command}", timeout=300)
        assert done.exit_code == 0, done.stdout + done.stderr
        return done.stdout

    def read(self, path):
        return self.computer.files.read(f"Documents/{path}")

    def text(self, path):
        return self.read(path).decode("utf-8-sig")

    def write(self, path, data):
        data = data.encode() if isinstance(data, str) else data
        self.computer.files.write(f"Documents/{path}", data)

    def replace(self, path, old, new):
        assert old in self.text(path)
        self.write(path, self.text(path).replace(old, new))

    def save(self, path, document):
        buffer = io.BytesIO()
        document.save(buffer)
        self.write(path, buffer.getvalue())

    def open(self, path):
        return OPENERS[path[-4:]](io.BytesIO(self.read(path)))

    @contextmanager
    def editing(self, path):
        document = self.open(path)
        yield document
        self.save(path, document)

    def new_workbook(self, path, rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        self.save(path, book)

    def convert(self, source, target):
        """With LibreOffice on the guest. If the two are the same, it saves the file again."""
        kind = target.rpartition(".")[2]
        self.run(
            f"out=$(mktemp -d); soffice --headless --convert-to {kind} --outdir $out "
            f"{shlex.quote(source)}; mv $out/*.{kind} {shlex.quote(target)}"
        )
