"""The literals of a shell command, and of the programs that it holds."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from longdesk.agent.routines.code.program import (
    BY_NAME_ALONE,
    LOOKING,
    MARK,
    NOT_MILD,
    NOT_PLAIN,
    ON_FILES,
    SENDER,
    Aside,
    Literal,
    Program,
    Role,
    Unreadable,
)
from longdesk.agent.routines.code.python import read_python

BASH = Language(tree_sitter_bash.language())
ACTING_FORMS = re.compile(
    r"(?s)find .*-(exec|ok|delete|fprint)|sed (.* )?-(\w*i|-in)|sort (.* )?-\w*o|command (?!-v)"
    r"|awk .*(system|print[^;}]*[>|])|unzip (?!-[lpt])|pdftotext (?!.* -$)|uniq( [^-]\S*){2}"
)
CONVERTS = re.compile(r"(soffice|libreoffice) .*--(convert-to|cat) ")
RUNS_OTHERS = re.compile(r"(?s)find .*-(exec|ok)|command (?!-v)|awk .*(system|print[^;}]*\|)")
TAKING_TEXT = frozenset(
    "[ basename cat cd cmp column cp cut diff dirname du echo export file head libreoffice ln "
    "local ls md5sum mkdir mv pdfinfo pdftoppm pdftotext pdfunite python qpdf realpath rm rmdir "
    "sha256sum soffice sort stat tail tar tee tesseract test touch uniq wc xdg-open".split()
)
"""Commands for which an argument is only ever a name or text."""
ROLES: dict[str, Role] = {
    **dict.fromkeys("chmod sleep exit pdftoppm convert magick mogrify".split(), "layout"),
    **dict.fromkeys("cut sort uniq join column find stat".split(), "layout"),
    **dict.fromkeys("iconv tr".split(), "setting"),
    **dict.fromkeys("grep sed awk jq".split(), "pattern"),
    **dict.fromkeys("head tail seq".split(), "count"),
    **dict.fromkeys("echo printf".split(), "entered"),
}
WRITING = frozenset("cd date echo mkdir printf set tee touch".split())
BEFORE_A_SETTING = ("--convert-to", "timeout", "--max-time", "--retry", "--dpi", "--psm")
EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")
STATEMENTS = ("command", "pipeline", "redirected_statement", "test_command", "list")


@dataclass(frozen=True)
class _Place:
    command: str = ""
    role: Role = "other"
    aside: Aside | None = None
    chosen: bool = False


def read_shell(source: str) -> Program:
    root = Parser(BASH).parse(source.encode(errors="replace")).root_node
    if root.has_error:
        raise Unreadable
    reader = _Reader()
    for statement in root.named_children:
        reader.statement(statement)
    return reader.program


def read_named(name: str, text: str) -> Program:
    """A file's content, in the language that its name or its first line gives."""
    suffix, first = PurePosixPath(name).suffix, text.partition("\n")[0]
    if suffix == ".py" or re.match("#!.*python", first):
        return read_python(text)
    if suffix in (".sh", ".bash") or re.match(r"#!.*\b(ba)?sh\b", first):
        inner = read_shell(text)  # What it prints may be captured.
        return replace(inner, literals=[replace(each, aside=None) for each in inner.literals])
    unsafe = r"[\t\r\n]" if suffix in (".txt", ".md") else r"[^\w .-]"
    return Program(
        [Literal(line, "entered", unsafe=unsafe) for line in text.splitlines()], reads=False
    )


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _name(command: Node | None) -> str:
    name = _text(command and command.child_by_field_name("name")).rpartition("/")[2]
    return re.sub(r"^python[\d.]*$", "python", name)


def _above(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _in_double_quotes(value: str) -> str:
    return re.sub(r'[\\"$`]', r"\\\g<0>", value)


def _in_single_quotes(value: str) -> str:
    return value.replace("'", "'\\''")


def _in_heredoc(value: str) -> str:
    return re.sub(r"[\\$`]", r"\\\g<0>", value)


def _unquoted(node: Node) -> tuple[str, Callable[[str], str]]:
    """With `_v` for each expansion, and with the way that a value is quoted there."""
    raw, done, text = node.text or b"", 0, ""
    for child in node.named_children:
        if child.type in EXPANSIONS:
            start = child.start_byte - node.start_byte
            start += len(child.text or b"") - len((child.text or b"").lstrip())
            text, done = f"{text}{raw[done:start].decode()}_v", child.end_byte - node.start_byte
    text += raw[done:].decode()
    if node.type == "raw_string":
        return text[1:-1], _in_single_quotes
    if node.type == "string":
        return re.sub(r'\\([\\"$`])', r"\1", text[1:-1]), _in_double_quotes
    if node.type == "heredoc_body":
        return re.sub(r"\\([\\$`])", r"\1", text), _in_heredoc
    return re.sub(r"\\(.)", r"\1", text), shlex.quote


def _files_of_a_filter(arguments: list[Node]) -> list[Node]:
    """What follows the pattern or program of grep, sed or awk, if its options leave no doubt."""
    plain = [each for each in arguments if not _text(each).startswith("-")]
    takes_a_value = any(re.fullmatch(r"-(\w*[efvFmABC]|-\w.*)", _text(x)) for x in arguments)
    return [] if takes_a_value else [each for each in plain[1:] if "=" not in _text(each)]


class _Reader:
    def __init__(self) -> None:
        self.program = Program(reads=False, parses=False)

    def statement(self, node: Node) -> None:
        """One that only looks, or the end of a list that does, can be done without."""
        trial = _Reader()
        trial._walk(node, _Place())
        lasting = re.search(r"(^|[;&|\n(] *)(cd|set) ", _text(node))
        if node.type in STATEMENTS and not (trial.program.acts or trial.program.defines or lasting):
            self._walk(node, _Place(aside=Aside(_text(node), "true", guards=True)))
        elif node.type == "list" and node.children[-2].type == "&&":
            self._walk(node.children[0], _Place())
            self.statement(node.children[-1])
        else:
            self._walk(node, _Place())

    def _walk(self, node: Node, place: _Place) -> None:
        program = self.program
        match node.type:
            case "comment":
                aside = Aside(_text(node), "")
                program.literals.append(Literal(_text(node), "message", aside=aside))
                return
            case "command":
                self._command(node, place)
                return
            case "heredoc_redirect":
                self._heredoc(node, place)
                return
            case "file_redirect":
                writes = re.match(r"[\d&]*>(?!&| */dev/null)", _text(node))
                program.acts |= bool(writes)
                program.parses |= "<" in _text(node)
                fresh = writes and ">>" not in _text(node)
                place = replace(place, command="", role="written" if fresh else "path")
            case "variable_assignment" | "function_definition":
                program.defines.add(_text(node.child_by_field_name("name")))
                place = replace(place, command="", role="other")
            case "if_statement" | "case_statement":
                place = replace(place, chosen=True)
            case "arithmetic_expansion":
                place = replace(place, command="let", role="factor")
            case "simple_expansion" | "expansion" | "command_substitution":
                self._expansion(node, place)
                if re.fullmatch(r"\$\{\w+(:\d+)+\}", _text(node)):
                    place = replace(place, role="layout")
            case "word" | "number" | "raw_string" | "string" | "concatenation":
                self._word(node, place)
                return
            case "ansi_c_string" | "regex" | "extglob_pattern":
                literal = Literal(_text(node), place.role, aside=place.aside, unsafe=NOT_PLAIN)
                program.literals.append(literal)
        for child in node.named_children:
            self._walk(child, place)

    def _expansion(self, node: Node, place: _Place) -> None:
        around = next(up.type for up in _above(node) if up.type != "concatenation")
        as_text = around == "string" and (not place.command or place.command in TAKING_TEXT)
        harmless = re.fullmatch(r"\$\{?([A-Z_]{4,}|[?#!$])\}?", _text(node).strip())
        own = harmless and harmless[1] not in self.program.defines
        self.program.loose |= not (as_text or own or around == "variable_assignment")

    def _word(self, node: Node, place: _Place) -> None:
        """The pieces of one word are one literal, which is quoted as the piece with a mark is."""
        pieces = node.named_children if node.type == "concatenation" else [node]
        read = [("_v", str) if each.type in EXPANSIONS else _unquoted(each) for each in pieces]
        quotes = {quote for text, quote in read if MARK.search(text)} or {str}
        text, role = "".join(text for text, _ in read), place.role
        if re.fullmatch(r"--?[A-Za-z][a-z-]*,?", text):
            role = "setting"
        elif place.command == "sed":
            self.program.picks_lines |= bool(re.search(r"(^|;)(\$|[2-9]|\d\d+)[dcs]", text))
        elif place.command == "awk":  # Its fields and their parts are no data.
            text = re.sub(r"\$\d\d?\b(, *\d\d?)*", "$", text)
        if role == "count" and not re.fullmatch(r"(-n?)?\d+|zqx\w+", text):
            role = "row" if re.fullmatch(r"\+\d+", text) else "path"
        unsafe = "^-" if MARK.match(text) else r"(?!)"
        unsafe += r"|\\" * (place.command == "echo")  # Some shells' echo reads escapes.
        if len(quotes) > 1 or place.command in ("let", "eval", "sh", "bash", "ssh", "xargs"):
            unsafe += f"|{NOT_PLAIN}"
        elif place.command and place.command not in TAKING_TEXT:
            unsafe += f"|{NOT_MILD}" + "|[/,:@]" * (role == "pattern")
        literal = Literal(text, role, False, place.chosen, place.aside, quotes.pop(), unsafe)
        self.program.literals.append(literal)
        for piece in pieces:
            for inner in [piece] if piece.type in EXPANSIONS else piece.named_children:
                self._walk(inner, place)

    def _command(self, node: Node, place: _Place) -> None:
        name, before = _name(node), ""
        arguments = node.children_by_field_name("argument")
        inline = name == "python" and {*map(_text, arguments[:1])} <= {"-", "-c"}
        self.program.acts |= not (name in LOOKING or inline)
        self.program.acts |= bool(ACTING_FORMS.match(_text(node)))
        self.program.parses |= name not in BY_NAME_ALONE
        self.program.reaches_out |= bool(SENDER.match(name))
        self.program.opaque |= not (name in ON_FILES or inline or CONVERTS.match(_text(node)))
        self.program.opaque |= bool(RUNS_OTHERS.match(_text(node)))
        self.program.picks_lines |= bool(re.match(r"head .*(-n ?|=)-\d", _text(node)))
        self.program.reads |= not (inline or name in WRITING or (name == "cat" and not arguments))
        for child in node.named_children:
            if before == "-c" and name in ("python", "bash", "sh"):
                if child.type not in ("string", "raw_string"):
                    raise Unreadable
                self._inner(child, name, *_unquoted(child), place, node)
            elif child.type != "command_name" or re.search(r"[/$]", _text(child)):
                role = "setting" if before in BEFORE_A_SETTING else ROLES.get(name)
                role = "written" if name == "cp" and [child] == arguments[-1:] else role
                if role == "pattern" and child in _files_of_a_filter(arguments):
                    self._walk(child, replace(place, command="cat", role="path"))
                else:
                    self._walk(child, replace(place, command=name, role=role or "path"))
            before = _text(child)

    def _heredoc(self, node: Node, place: _Place) -> None:
        whole = node.parent or node
        command = whole.child_by_field_name("body")
        while command and command.type in ("list", "pipeline"):
            command = command.named_children[-1]
        name, opener = _name(command), ""
        for child in node.named_children:
            if child.type == "heredoc_start":
                opener = _text(child)
            elif child.type == "heredoc_body":
                verbatim = re.search(r"""['"\\]""", opener)
                text, quote = (_text(child), str) if verbatim else _unquoted(child)
                start = (whole.text or b"")[: child.start_byte - whole.start_byte].decode()
                if name in ("cat", "tee") or re.search(r"\.py\b", _text(command)):
                    target = re.findall(r"(?:>|tee) *(\S+)", start)
                    name = target[-1].strip("'\"") if target else ""
                self._inner(child, name, text, quote, place, command or whole)
            else:
                self._walk(child, place)

    def _inner(
        self,
        node: Node,
        language: str,
        text: str,
        quote: Callable[[str], str],
        place: _Place,
        command: Node,
    ) -> None:
        if language == "python":
            inner = read_python(text, captured=_is_captured(command))
            self.program.acts |= inner.acts
        else:
            inner = read_named("a.sh" if language in ("bash", "sh") else language, text)
        self.program.reaches_out |= inner.reaches_out
        self.program.opaque |= inner.opaque
        self.program.loose |= inner.loose
        self.program.reads |= inner.reads
        self.program.series += inner.series
        self.program.assignments += inner.assignments
        for each in inner.literals:
            self.program.literals.append(
                replace(each.inside(quote), aside=each.aside or place.aside)
            )
        for child in node.named_children if quote is not str else ():
            self._walk(child, replace(place, command="eval"))


def _is_captured(command: Node) -> bool:
    for up in _above(command):
        if up.type not in ("program", "list", "redirected_statement"):
            return True
        inner = [
            part for child in up.children if "redirect" in child.type for part in child.children
        ]
        if any(each.type in ("file_redirect", "pipeline") for each in (*up.children, *inner)):
            return True
    return False
