"""One-round tasks for tests of what is delivered."""

from longdesk.agent.demo.playbook import call, observations
from tests.support.parts import executes, finding, requirements, runs, verdict

R1 = requirements(r1="It is done")


def approves(*paths, artifacts=(), **more):
    """Finds r1 met on whatever these paths hold, or on the list of changes if there are none."""

    def part(request):
        if paths:
            answered = yield [call("read_file", path=path) for path in paths]
            cited = [result.text[1 : result.text.index("]")] for result in answered.results]
        else:
            cited = [id for id, _ in observations(request).values()][:1]
        named = [{"path": path, "evidence": cited} for path in artifacts]
        while True:
            yield verdict([finding("r1", *cited)], artifacts=named, **more)

    return part


def one_step(command, *cited, **more):
    """The parts of a run, or of a follow-up, that is done after this command."""
    return {
        "manager": [executes(new=R1, last=True)],
        "cli": [runs(command)],
        "auditor": [approves(*cited, **more)] * 3,
    }


def make_tree(root, files):
    """A name that ends with a slash is a folder."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).mkdir() if name.endswith("/") else (root / name).write_text(text)
    return root


def texts(root):
    files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(root)): path.read_text() for path in files}


AWKWARD = (
    r"mkdir Dir dir 'dot.'; for name in README readme Dir/f dir/f dot./f CON nul.tar.gz a:b"
    r" 'a\..\..\b' 'space ' 'what?' $'\u00e9' $'e\u0301' $'r\xe9sum\xe9' $'two\nlines' x~link~ C:"
    r""" "$(printf 'x%.0s' {1..250}):y.txt"; do echo $((++n)) > "$name"; done;"""
    r" ln -s a:b to-file; ln -s dir to-folder"
)
"""Makes files that Windows cannot store, each with a content of its own."""
