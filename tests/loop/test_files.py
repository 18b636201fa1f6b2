"""Inputs going in and outputs coming out."""

import os

from tests.support.parts import executes, finds_nothing, runs


def one_round(stage, *commands, **settings):
    return stage.play(
        manager=[executes()], cli=[runs(*commands)], auditor=[finds_nothing()], **settings
    )


def test_only_what_the_run_made_or_changed_comes_out(stage, tmp_path):
    (folder := tmp_path / "Ventes d'été 売上").mkdir()
    for name in ("same", "edited", "moved", "gone"):
        (folder / name).write_text(name)
    one_round(
        stage,
        "cd Desktop/V*; echo ! >> edited; mv moved there; rm gone; echo new > 'né 新.txt'",
        "cd; mkdir -p .config/app .cache; touch .config/app/rc .cache/c '.~lock.a.ods#'",
        inputs=[folder],
    )
    there = f"Desktop/{folder.name}"
    assert stage.outputs() == {
        f"{there}/edited": "edited!\n",
        f"{there}/there": "moved",
        f"{there}/né 新.txt": "new\n",
        "_deleted-and-renamed.txt": f"deleted /home/user/{there}/gone\n"
        f"renamed /home/user/{there}/moved -> /home/user/{there}/there\n",
    }
    assert all(path.read_text() == path.name for path in folder.iterdir())
    assert f"/home/user/{there}/same (4 bytes)" in stage.briefs("manager")[0]


def test_inputs_never_overwrite_each_other_or_the_runs_work(stage, tmp_path):
    paths = [tmp_path / name / "data.txt" for name in "abc"]
    for path in paths:
        path.parent.mkdir()
        path.write_text(path.parent.name)
    one_round(stage, "echo work > Desktop/data.txt", inputs=paths[:2])
    stage.resume("And this", paths[2:])
    desktop = {path.name: path.read_text() for path in (stage.home / "Desktop").iterdir()}
    assert desktop == {"data.txt": "work\n", "data (2).txt": "b", "data (3).txt": "c"}


def test_a_link_in_an_input_folder_brings_nothing_along(stage, tmp_path):
    (tmp_path / "private").write_text("PRIVATE")
    (tmp_path / "given").mkdir()
    (tmp_path / "given/link").symlink_to(tmp_path / "private")
    one_round(stage, "cat Desktop/given/link > seen; true", inputs=[tmp_path / "given"])
    assert stage.outputs() == {"seen": ""}


def test_links_pipes_and_odd_names_reach_nothing_on_the_host(stage, tmp_path):
    (victim := tmp_path / "victim").write_text("PRIVATE")
    stage.play(
        manager=[executes("A"), executes("B")],
        cli=[
            runs(
                f"ln -s {victim} file; ln -s {tmp_path} folder; ln -s ../../.. up",
                r"mkfifo pipe; echo x > $'bad\xff'; echo y > $'two\nlines'; echo z > swap",
            ),
            runs("rm folder swap; mkdir folder swap; echo mine | tee folder/victim swap/in"),
        ],
        auditor=[finds_nothing(), finds_nothing()],
    )
    assert victim.read_text() == "PRIVATE"
    assert sorted(stage.outputs().values()) == ["mine\n", "mine\n", "x\n", "y\n"]
    assert not any(path.is_symlink() for path in stage.run.outputs.rglob("*"))


def test_large_and_many_files_come_out_whole(stage):
    one_round(stage, "seq 2000000 > big; chmod +x big; mkdir many; cd many; seq 500 | xargs touch")
    outputs = stage.outputs()
    assert (len(outputs), outputs["big"]) == (501, (stage.home / "big").read_text())
    assert os.access(stage.run.outputs / "big", os.X_OK)
