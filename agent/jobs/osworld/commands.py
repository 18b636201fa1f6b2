"""Reads a task's commands for what they take from the guest: through pipes, snippets and scripts.

Each need is worded as a refusal would give it: a program by its name, all else after its kind.
"""

import ast
import posixpath
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from longdesk.vm.computer.osworld import Command
from longdesk.vm.machines.profiles import LIBRARIES

SCHEMA, MODULE, PACKAGE, WHEEL = "the schema ", "the module ", "the package ", "pip's package "
WORKING, ORDER, FLAG = "a working ", "the sort order of ", "the Chrome flag "
BASH = Language(tree_sitter_bash.language())
UNKNOWN = "\0"
"""Stands for a word that is only known when the command runs."""
PROGRAM = re.compile(r"(?:(?:/usr)?/s?bin/)?(\w[\w.+-]*)")
BUILT_IN = frozenset(
    "alias break builtin cd continue declare disown eval exit export getopts history jobs let "
    "local mapfile popd pushd read readarray return set shift shopt trap ulimit umask unset "
    "source wait".split()
)
WRAPPERS = frozenset("command env exec nice nohup setsid stdbuf sudo time timeout xargs".split())
VALUED = re.compile(r"-[uIPgCn]|--chdir|--user")
PASSED_OVER = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.S)
STARTS_PROGRAMS = re.compile(r"os\.(system|popen)|subprocess\.(run|Popen|(check_)?(call|output))")
OWN_PATH = re.compile(r"""\bPATH=|(^|[;&"'])\s*(source|\.) [~$./\w]|\bbash\W+-\w*[il]""", re.M)
WEB_ADDRESS = re.compile(r"https?://(?!localhost\b|127\.)")


class Reading:
    """Of one command. `scripts` are the task's own, by file name."""

    def __init__(self, command: Command, shell: bool, scripts: Mapping[str, str]) -> None:
        self.root = self.network = False
        self.texts = [str(command)]
        """Its own, and that of each script that it runs."""
        self._called: set[str] = set()
        self._provided, self._unread = set(scripts), dict(scripts)
        if shell:
            self._shell(command if isinstance(command, str) else "".join(command[:1]))
        else:
            with suppress(ValueError):
                self._words(shlex.split(command) if isinstance(command, str) else command)

    @property
    def needs(self) -> set[str]:
        """Without what it defines or looks for first, or may find on a path of its own."""
        if any(map(OWN_PATH.search, self.texts)):
            return {need for need in self._called if " " in need}
        return self._called - self._provided

    def _shell(self, source: str) -> None:
        nodes = [Parser(BASH).parse(source.encode(errors="replace")).root_node]
        while nodes:
            node = nodes.pop()
            name = node.child_by_field_name("name")
            if node.type == "function_definition" and name:
                self._provided.add(_word(name))
            elif node.type == "command" and name and not node.has_error:
                self._words([_word(it) for it in (name, *node.children_by_field_name("argument"))])
            nodes += node.named_children if node.type != "ERROR" else []

    def _words(self, words: list[str]) -> None:
        if not words:
            return
        first, *rest = words
        plain = [word for word in rest if not word.startswith("-")]
        if not (program := PROGRAM.fullmatch(first)):
            self._script(first)
        elif (name := program[1]) in ("which", "type", "hash") or words[:2] == ["command", "-v"]:
            self._provided.update(plain)
        elif name in WRAPPERS:
            while rest and PASSED_OVER.fullmatch(rest[0]):
                rest = rest[2 if VALUED.fullmatch(rest[0]) else 1 :]
            installs = re.match(r"(apt(-get)?|pip3?) (-\S+ )*(update|install)", " ".join(rest))
            self.root |= name == "sudo" and not installs
            self._called |= {name} & {"sudo"}
            self._words(rest)
        elif name not in BUILT_IN:
            self._called.add(name)
            self._arguments(name, rest, plain)

    def _arguments(self, name: str, rest: list[str], plain: list[str]) -> None:
        if name in ("sh", "bash") or re.fullmatch(r"python[\d.]*", name):
            read = self._shell if name.endswith("sh") else self._python
            if rest[:2] == ["-m", "pip"]:
                self._words(["pip", *rest[2:]])
            elif plain and re.fullmatch(r"-\w*c", rest[rest.index(plain[0]) - 1]):
                read(plain[0])
            elif plain:
                self._script(plain[0])
        elif name in ("apt", "apt-get", "pip", "pip3") and plain[:1] == ["install"]:
            names = (re.fullmatch(r"(\w[\w.+-]*)(?<!\.whl)([<>=]=.*)?", it) for it in plain[1:])
            self._called |= {(WHEEL if "pip" in name else PACKAGE) + n[1] for n in names if n}
        elif name == "gsettings" and plain[1:] and UNKNOWN not in plain[1]:
            self._called.add(SCHEMA + plain[1].partition(":")[0])
        elif name == "timedatectl":
            self._called.add(WORKING + name)
        elif name in ("curl", "wget") or (name, plain[:1]) == ("git", ["clone"]):
            self.network |= any(map(WEB_ADDRESS.match, plain))

    def _script(self, path: str) -> None:
        name = posixpath.basename(path)
        if text := self._unread.pop(name, None):
            self.texts.append(text)
            in_python = name.endswith(".py") or re.match(r"#!.*python", text)
            (self._python if in_python else self._shell)(text)

    def _python(self, source: str) -> None:
        try:
            nodes: list[ast.AST] = [ast.parse(source)]
        except (SyntaxError, ValueError, RecursionError):
            return
        while nodes:
            match node := nodes.pop():
                case ast.Try(handlers=[_, *_]) if "ImportError" in ast.unparse(node):
                    continue
                case ast.Import(names=names):
                    self._import([alias.name for alias in names])
                case ast.ImportFrom(module=str(module), level=0):
                    self._import([module])
                case ast.Call(args=[given, *_]) if STARTS_PROGRAMS.match(ast.unparse(node.func)):
                    if isinstance(given, ast.List):
                        self._words(list(map(_constant, given.elts)))
                    else:
                        self._shell(_constant(given))
            nodes += ast.iter_child_nodes(node)

    def _import(self, modules: list[str]) -> None:
        """Any other may be a file of the task's or the agent's, which only running can tell."""
        tops = {module.partition(".")[0] for module in modules}
        self._called |= {MODULE + name for name in tops & LIBRARIES}


def _word(node: Node) -> str:
    """What a shell would make of it, with each expansion left as written."""
    text = (node.text or b"").decode(errors="replace")
    with suppress(ValueError):
        [word] = shlex.split(text)
        return UNKNOWN if re.match(r"[\w./-]*[$`]", word) and "/" not in word else word
    return UNKNOWN


def _constant(node: ast.AST) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else UNKNOWN
