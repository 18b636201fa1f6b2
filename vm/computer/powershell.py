"""Commands for a Windows guest, which has PowerShell 7 or Windows PowerShell 5.1."""

import re
from collections.abc import Mapping
from functools import cache

from longdesk.core.role import read_prompt

# All comes through standard input: an argument has a size limit, and every process can read it.
READ_AND_RUN = (
    "$__ld_script, $__ld_before, $__ld_command = [IO.StreamReader]::new("
    "[Console]::OpenStandardInput(), [Text.UTF8Encoding]::new($false)"
    ").ReadToEnd().Split([char]0); . ([ScriptBlock]::Create($__ld_script))"
)
SINGLE_QUOTE = re.compile("['\u2018-\u201b]")


@cache
def _script() -> str:
    return read_prompt("longdesk.vm.computer", "powershell.ps1")


def quoted(text: str) -> str:
    return "'" + SINGLE_QUOTE.sub(r"\g<0>\g<0>", text) + "'"


def payload(command: bytes, variables: Mapping[str, str], before: str = "") -> bytes:
    """Each of the `variables`, which are in the environment, can also be written `${NAME}`."""
    named = "".join(f"\ntry {{ ${name} = $env:{name} }} catch {{}}" for name in variables)
    return b"\0".join([_script().encode(), (before + named).encode(errors="replace"), command])
