import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from longdesk.executors.cli.editor import EditFile
from longdesk.executors.cli.text_file import TextFile

FORMS = [
    ("utf-8", "", "\n"),
    ("utf-8", "\ufeff", "\r\n"),
    ("utf-8", "", "\r"),
    ("utf-16-le", "\ufeff", "\r\n"),
    ("utf-16-be", "\ufeff", "\n"),
    ("utf-32-le", "\ufeff", "\n"),
    ("cp1252", "", "\r\n"),
]


@pytest.fixture
def files(shared_computer, cli):
    cli.output("cd $(mktemp -d)")
    folder = cli.output("pwd")

    class Folder:
        def __setitem__(self, name, data):
            shared_computer.files.write(f"{folder}/{name}", data)

        def __getitem__(self, name):
            return shared_computer.files.read(f"{folder}/{name}")

    return Folder()


@pytest.mark.parametrize(("encoding", "bom", "newline"), FORMS)
def test_every_command_keeps_encoding_line_endings_and_mode(cli, files, encoding, bom, newline):
    def saved(text):
        return (bom + text.replace("\n", newline)).encode(encoding)

    files["é 日.txt"] = saved("café\n5 €\nend\n")
    cli.output("chmod 751 'é 日.txt'")
    cli.edit("str_replace", "é 日.txt", old_str="café\n5 €", new_str="thé\n\n6 €")
    cli.edit("insert", "é 日.txt", insert_line=0, insert_text="top")
    assert files["é 日.txt"] == saved("top\nthé\n\n6 €\nend\n")
    cli.edit("create", "é 日.txt", file_text="naïve\nnew\n")
    assert files["é 日.txt"] == saved("naïve\nnew\n")
    assert cli.output("stat -c %a 'é 日.txt'; ls -A") == "751\né 日.txt"


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary())
@example(b"\xef\xbb\xbf", b"\xef\xbb\xbfmarked twice")
def test_whatever_is_read_as_text_is_written_back_the_same(mark, data):
    file = TextFile.decode(mark + data)
    assert file is None or file.encode(file.text) == mark + data


def test_untouched_lines_keep_their_own_endings(cli, files):
    files["mixed"] = b"a\r\nb\nc\r\n\td\x0ce\r\nlast"
    cli.edit("str_replace", "mixed", old_str="\nc", new_str="\nC\nc")
    assert files["mixed"] == b"a\r\nb\r\nC\r\nc\r\n\td\x0ce\r\nlast"


@pytest.mark.parametrize(
    ("before", "line", "text", "after"),
    [
        (b"a\nb\n", 1, "x", b"a\nx\nb\n"),
        (b"a\nb\n", 2, "x\ny\n", b"a\nb\nx\ny\n"),
        (b"a\nb", 2, "x", b"a\nb\nx"),
        (b"", 0, "x\n", b"x\n"),
    ],
)
def test_insert_adds_whole_lines(cli, files, before, line, text, after):
    files["f"] = before
    assert not cli.edit("insert", "f", insert_line=line, insert_text=text).is_error
    assert files["f"] == after


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"a\nb\na\n", {"old_str": "a", "new_str": "c"}, "lines 1, 3"),
        (b"aaa", {"old_str": "aa", "new_str": "c"}, "lines 1, 1"),
        (b"a\tb", {"old_str": "a b", "new_str": "c"}, "tabs"),
        ("cafe\u0301".encode(), {"old_str": "café", "new_str": "c"}, "accents"),
        (b"a", {"old_str": "z", "new_str": "c"}, "old_str"),
        (b"a", {"old_str": "", "new_str": "c"}, "insert"),
        (b"caf\xe9", {"old_str": "caf", "new_str": "日"}, "cp1252"),
        (b"\xef\xbb\xbfa\xe9", {"old_str": "a", "new_str": "é"}, "text file"),
        (b"PK\0\0a", {"old_str": "a", "new_str": "b"}, "text file"),
        (b"a\n", {"insert_line": 2, "insert_text": "b"}, "0 to 1"),
        (b"a\n", {"insert_line": -1, "insert_text": "b"}, "0 to 1"),
    ],
)
def test_a_refused_edit_changes_nothing(cli, files, content, arguments, message):
    files["f"] = content
    result = cli.edit("insert" if "insert_line" in arguments else "str_replace", "f", **arguments)
    assert result.is_error
    assert message in result.text
    assert not result.attempt.worked
    assert files["f"] == content


def test_a_forgotten_argument_is_never_taken_for_empty_text():
    with pytest.raises(ValidationError, match=r"create.*file_text"):
        EditFile(command="create", path="f")
    with pytest.raises(ValidationError, match=r"str_replace.*new_str"):
        EditFile(command="str_replace", path="f", old_str="a")


def test_links_stay_links(cli, files):
    cli.output("echo one > real; ln -s real soft; echo one > first; ln first second")
    for name in ("soft", "second"):
        cli.edit("str_replace", name, old_str="one", new_str="2")
    assert cli.output("readlink soft; cat real first") == "real\n2\n2"


def test_permissions_are_those_that_the_shell_would_meet(cli, files):
    cli.output("echo a > locked; chmod 444 locked; mkdir shut; echo a > shut/f; chmod 555 shut")
    assert "read-only" in cli.edit("create", "locked", file_text="b").text
    assert "Permission denied" in cli.edit("create", "shut/new", file_text="b").text
    assert not cli.edit("create", "shut/f", file_text="b").is_error
    assert (files["locked"], files["shut/f"]) == (b"a\n", b"b")


def test_create_makes_folders_and_follows_the_shells_directory(cli, files):
    assert not cli.edit("create", "a/b/c.txt", file_text="x\r\n").is_error
    assert files["a/b/c.txt"] == b"x\r\n"
    assert "c.txt" in cli.call("read_file", path="a/b").text


def test_a_relative_path_is_read_from_the_shells_directory_and_else_from_the_home(cli):
    cli.output("cd; mkdir work; echo outer | tee both only.csv; cd work; echo inner > both")
    assert "inner" in cli.call("read_file", path="both").text
    assert "outer" in cli.call("read_file", path="only.csv").text
    assert "/work/neither" in cli.call("read_file", path="neither").text
    cli.output("printf 'n\\n42\\n' > here.csv")
    assert (
        "42"
        in cli.call("read_file", path="only.csv", also=["here.csv"], sql="select n from here").text
    )


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("pipe", "regular file"),
        ("/dev/zero", "regular file"),
        ("huge", "16 MiB"),
        ("missing", "no file"),
    ],
)
def test_what_cannot_be_edited_is_refused_at_once(cli, files, path, message):
    cli.output("mkfifo pipe; truncate -s 17M huge")
    result = cli.edit("insert", path, insert_line=0, insert_text="x")
    assert result.is_error
    assert message in result.text
