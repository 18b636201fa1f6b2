import json
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from longdesk.vm.isolation.jail import host_id
from longdesk.vm.machines.machine import MachineSettings
from longdesk.vm.machines.sandbox.machine import Sandbox

pytestmark = pytest.mark.slow

MIB = 2**20
DESCRIBE = "find w -printf '%p %y %m %l %T@\\n' | sort; find w -type f -exec md5sum {} + | sort"
EDITS = (
    "echo $RANDOM | dd of=w/big bs=1 seek=3000000 conv=notrunc status=none",
    "echo more >> w/big",
    "(echo first; cat w/big) > w/new; mv w/new w/big",
    "tail -c +778 w/big > w/new; mv w/new w/big; chmod 640 w/big",
    "mv w/big w/moved; cp w/moved w/copy; ln -s moved w/link",
    "(head -c 5000 w/copy; seq 9000; tail -c +5001 w/copy) > w/big; touch -d 2001-02-03 w/big",
)
CONTENTS = {
    "random": lambda dice: dice.randbytes(16 * MIB),
    "digits": lambda dice: dice.randbytes(16 * MIB).translate(b"01" * 128),
    "table": lambda dice: b"".join(
        b"%d,customer %d,2024-01-01,paid\n" % (row, dice.getrandbits(8)) for row in range(450_000)
    ),
}


def sh(machine, command):
    done = machine.start().shell.run(command, timeout=60)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def stored(machine):
    files = (machine.settings.folder / "checkpoints").rglob("*")
    return sum(file.stat().st_blocks * 512 for file in files)


@pytest.mark.parametrize("kind", CONTENTS)
def test_small_edits_to_a_big_file_take_one_copy_and_every_round_comes_back(sandbox, kind):
    data, states = CONTENTS[kind](random.Random(1)), []
    sandbox.start().files.write("w/big", data)
    for number, edit in enumerate(("true", *EDITS)):
        states.append(sh(sandbox, f"{edit}; {DESCRIBE}"))
        sandbox.checkpoint(f"after-{number}")
    assert stored(sandbox) < 1.2 * len(data)
    assert sandbox.read_checkpoint("after-0", "/home/user/w/big", len(data)) == data
    for number in (0, 6, 3) if kind != "random" else reversed(range(len(states))):
        sandbox.restore(f"after-{number}")
        assert sh(sandbox, DESCRIBE) == states[number]


def test_holes_stay_holes(sandbox):
    sh(sandbox, "mkdir w; truncate -s 20M w/f; seq 9999 >> w/f; truncate -s 40M w/f; touch w/empty")
    before = sh(sandbox, DESCRIBE)
    sandbox.checkpoint("one")
    sh(sandbox, "rm -r w")
    sandbox.restore("one")
    assert sh(sandbox, DESCRIBE) == before
    assert int(sh(sandbox, "du -k w/f").split()[0]) < 100 and stored(sandbox) < MIB


def test_files_that_come_go_and_change_their_kind_fail_no_checkpoint(sandbox):
    churn = (
        "yes | head -c 9M > f; : > f; rm f; mkfifo f; rm f; ln -s none f; rm f; "
        "mkdir f; yes | head -c 9M > f/g; rm -r f; touch turned"
    )
    sh(sandbox, f"echo kept > note; cd /tmp; for i in $(seq 500); do {churn}; done &>/dev/null &")
    for number in range(150):
        sandbox.checkpoint(f"after-{number}")
    sandbox.restore("after-149")
    assert sh(sandbox, "cat note; ls /tmp/turned") == "kept\n/tmp/turned\n"


def test_a_store_of_whole_copies_still_restores(sandbox):
    sandbox.checkpoint("old")
    sandbox.stop()
    store = sandbox.settings.folder / "checkpoints"
    (store / "1").mkdir()
    (store / "1/0").write_bytes(b"as version 0.1 kept it")
    entry = {"stamp": "1 22 5 5", "mode": 0o100640, "mtime": 5 * 10**9, "copy": "/store/1/0"}
    with closing(sqlite3.connect(store / "index.sqlite")) as db, db:
        db.execute("INSERT INTO versions VALUES (1, ?, ?)", (b"/disk/srv/f", json.dumps(entry)))
    assert sandbox.read_checkpoint("old", "/srv/f", 99) == b"as version 0.1 kept it"
    sandbox.restore("old")
    assert sh(sandbox, "cat /srv/f; stat -c ' %a %Y' /srv/f") == "as version 0.1 kept it 640 5\n"


FIRST_TURN = """
import os, sys
from pathlib import Path
from tests.sandbox.test_checkpoints import named, sh

a = named(Path(sys.argv[1]), "a")
sh(a, "mkdir w; cd w; for f in a-edits a-deletes b-edits b-deletes both; do echo old > $f; done")
a.checkpoint("after-0")
sh(a, "cd w; mkdir -p new ~/.mozilla; echo a | tee a-edits both new/a ~/.mozilla/key")
a.checkpoint("after-1")
sh(a, "cd w; rm a-deletes; mkdir late; echo a > late/a")
a.stop() if sys.argv[2] == "stopped" else os.kill(os.getpid(), 9)
"""


def named(folder, run):
    return Sandbox("work", MachineSettings(folder / run, folder))


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_going_back_on_a_named_sandbox_undoes_only_the_runs_own_work(tmp_path, ending):
    subprocess.run([sys.executable, "-c", FIRST_TURN, tmp_path, ending])
    a, b = named(tmp_path, "a"), named(tmp_path, "b")
    try:
        sh(b, "cd w; rm b-deletes; echo b | tee b-edits both new/b ~/.mozilla/login ~/.config/b")
        b.discard()
        (by_hand := tmp_path / "sandboxes/work/disk/home/user/w/by-hand").write_text("user\n")
        os.chown(by_hand, host_id() or -1, -1)
        sh(a, "cd w; echo again | tee b-edits resumed; rm new/b")
        a.checkpoint("after-2")
        a.stop()
        a.restore("after-0")
        assert sh(a, "cd w; grep -r . | sort; find -type d | sort").split() == [
            *("a-deletes:old", "a-edits:old", "b-edits:b", "both:b", "by-hand:user", "new/b:b"),
            *(".", "./new"),
        ]
        assert sh(a, "cat .config/b .mozilla/login .mozilla/key") == "b\nb\na\n"
        a.restore("after-2")
        assert sh(a, "cat w/b-edits w/late/a w/both") == "again\na\nb\n"
    finally:
        a.stop()
        b.stop()
