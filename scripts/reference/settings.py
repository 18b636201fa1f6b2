"""A run's settings, and the other variables that longdesk reads."""

from longdesk.agent.cli.flags import FLAGS
from longdesk.agent.settings import RunOptions, folder_limits
from longdesk.core.role import ROLE_PREFIXES, ROLE_SETTINGS
from longdesk.vm.isolation.caps import CapSettings
from scripts.reference.commands import split_help
from scripts.reference.markdown import Blocks, code, prose, table
from scripts.reference.notes import Constant, field_notes, marked_constants

OF_ROLES = {f"{role}_{setting}" for role in ROLE_PREFIXES for setting in ROLE_SETTINGS}


def page() -> Blocks:
    yield (
        "A flag wins over a variable, and a variable over `longdesk.toml`. "
        "[Tasks](../tasks.md#settings) says where that file is looked for. "
        "In a variable, write a list as JSON."
    )
    names = [name for name in RunOptions.model_fields if name not in OF_ROLES]
    yield table(["Setting, flag and variable", "Default", "Meaning"], map(_row, names))
    yield "## Settings for one role"
    yield (
        f"{code(*ROLE_SETTINGS)} can each be set for one role, with one of the prefixes "
        f"{code(*(f'{role}_' for role in ROLE_PREFIXES))}. So `auditor_effort` has the flag "
        "`--auditor-effort` and the variable `LONGDESK_AUDITOR_EFFORT`."
    )
    of_roles = [name for name in FLAGS if name in OF_ROLES and FLAGS[name].help]
    yield table(["Setting, flag and variable", "Default", "Meaning"], map(_row, of_roles))
    yield "## The current folder's file"
    yield (
        "A `longdesk.toml` in the current folder may have come with a download. "
        f"It cannot set {code(*folder_limits.USERS_ALONE)}, and these rules also hold."
    )
    yield "\n".join(f"- {prose(rule.__doc__)}" for rule in folder_limits.RULES)
    yield "## Other variables"
    prefix, caps = CapSettings.model_config["env_prefix"], field_notes(CapSettings)
    rows = [[code(it.value), prose(it.note)] for it in marked_constants() if is_variable(it)]
    rows += [[code(prefix + it.upper()), prose(caps.get(it))] for it in CapSettings.model_fields]
    yield table(["Variable", "Meaning"], rows)
    yield "[Providers](providers.md) lists the variables for keys and addresses."


def is_variable(constant: Constant) -> bool:
    return constant.name.endswith("VARIABLE")


def _row(name: str) -> list[str]:
    flag, _, value, text = FLAGS.get(name, ("", None, None, ""))
    meaning, default = split_help(text)
    if not default and (usual := RunOptions.model_fields[name].default):
        default = str(usual)
    names = [name, f"{flag} {value or ''}".strip(), f"LONGDESK_{name.upper()}"]
    note = prose(field_notes(RunOptions).get(name))
    return ["<br>".join(map(code, filter(None, names))), default, f"{meaning} {note}".strip()]
