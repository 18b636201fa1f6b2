"""A run's options, and how later ones are laid over earlier ones."""

import json
import os
import re
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    create_model,
)
from pydantic_settings import NoDecode

from longdesk.agent.backends.adapter import Effort, ModelChoice
from longdesk.agent.backends.prices import Price, read_prices
from longdesk.agent.settings.files import with_files_read
from longdesk.core.contract import Sentence
from longdesk.core.conventions import (
    NEUTRAL,
    Conventions,
    checked_locale,
    checked_zone,
)
from longdesk.core.destinations import Destination
from longdesk.core.errors import UsageError
from longdesk.core.role import EXECUTORS, ROLE_PREFIXES, ROLE_SETTINGS, TITLES, RoleName
from longdesk.core.schema import Schema, checked_schema
from longdesk.core.secrets import Secrets, sources
from longdesk.vm.machines import default_machine, parse_machine

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Url = Annotated[str, StringConstraints(pattern=r"^https?://\S+$")]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
OF_SERVER = ("base_url", "key_variable")
ONLY_ADDED = ("checks", "protect", "secrets", "allow")
#: `--instructions` may have this many characters.
MAX_INSTRUCTIONS = 20_000
#: The folder for runs, routines and schedules. By default it is your system's data folder.
HOME_VARIABLE = "LONGDESK_HOME"
UNQUOTED = ("notify", "allow", "secrets", "instructions", "output_schema")
"""An error does not repeat these, which are long or may hold a password."""


def _prefixes(role: str) -> list[str]:
    return [f"{role}_", *(["executor_"] if role in EXECUTORS else []), ""]


def _anchored(spec: str) -> str:
    """A recording must still be found when the run is resumed from another folder."""
    backend, file = ModelChoice(spec).backend, ModelChoice(spec).model
    return f"replay:{Path(file).expanduser().absolute()}" if backend == "replay" and file else spec


def _absolute(folder: object) -> object:
    if isinstance(folder, str | os.PathLike) and (name := os.fspath(folder)):
        return str(Path(os.path.expanduser(name)).absolute())
    return folder


def _readable(statement: str) -> str:
    read_prices([statement])
    return statement


def _host(text: str) -> str:
    try:
        return str(Destination.parse(text))
    except UsageError as error:
        raise ValueError(str(error).removesuffix(".")) from error


def _listed(value: object) -> object:
    """A variable holds one entry, or a list in JSON."""
    if isinstance(value, str):
        return json.loads(value) if re.match(r'\s*\[\s*["\]]', value) else [value]
    return value


Receivers = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True)], ...],
    NoDecode,
    BeforeValidator(_listed),
]
Hosts = Annotated[
    tuple[Annotated[str, AfterValidator(_host)], ...], NoDecode, BeforeValidator(_listed)
]
Secret = Annotated[str, AfterValidator(sources.checked)]
Instructions = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_INSTRUCTIONS)]
Spec = Annotated[Sentence, AfterValidator(_anchored)]
Folder = Annotated[str, StringConstraints(min_length=1), BeforeValidator(_absolute)]
BY_ROLE = dict(zip(ROLE_SETTINGS, (Spec, Effort, Url, VariableName), strict=True))
if TYPE_CHECKING:
    _RoleOptions = BaseModel
else:
    _RoleOptions = create_model(
        "RoleOptions",
        **{
            f"{r}_{name}": (kind | None, None)
            for name, kind in BY_ROLE.items()
            for r in ROLE_PREFIXES
        },
    )


class RunOptions(_RoleOptions):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    machine: Sentence = Field(default_factory=default_machine)
    root: bool = False
    network: bool = False
    """It uses no proxy. A confined machine trusts your system's certificate authorities, and those
    in `SSL_CERT_FILE`, `REQUESTS_CA_BUNDLE`, `CURL_CA_BUNDLE` and `NODE_EXTRA_CA_CERTS`."""
    allow: Hosts = ()
    """A wildcard leaves out the name itself. An address such as `192.0.2.7:8080` opens every site
    at it. A name may lead to a private address only if you gave it exactly, or if it ends in
    `.internal`, `.local`, `.lan`, `.corp`, `.home`, `.home.arpa` or `.test`. For a loopback or
    link-local address, you must also allow that address and port. The machine cannot serve on an
    allowed port itself. This and `network` each switch off the other where that was set lower
    down."""
    screen: Annotated[str, StringConstraints(pattern=r"^[1-9]\d{2,3}x[1-9]\d{2,3}$")] = "1280x800"

    model: Spec = "anthropic:claude-opus-5-6"
    effort: Effort | None = None
    """By default it is `medium` from Claude 4.6 on, and otherwise the server's choice."""
    base_url: Url | None = None
    """It belongs to the model that it was set for, so a role with another provider does not inherit
    it. A server on loopback is never asked through a proxy."""
    key_variable: VariableName | None = None
    outage_seconds: Positive = 900
    """A failing provider is tried for this long before the run ends as `failed`. The pause doubles
    from 1 to 60 seconds, or follows `Retry-After`."""
    silence_seconds: Positive | None = None
    """A reply that sends nothing for this long is asked for again. By default it is 300 for
    `anthropic`, 900 for the four local servers, and 240 for the rest."""
    coordinates: Literal["pixels", "thousandths"] | None = None
    """By default, Gemini, GLM, InternVL and Qwen other than 2.5 point in thousandths."""
    max_images: Annotated[int, Field(ge=1)] | None = None
    """By default it is 100 for `anthropic`, 40 for OpenAI's models and for Claude through another
    provider, and 8 for the rest."""
    context_tokens: Annotated[int, Field(ge=1024)] | None = None
    """By default it is what the server says, or else what is known of the model or provider."""

    checks: tuple[Sentence, ...] = ()
    """It runs in the machine's home, with no profile, user `PATH` or user Python packages, in the
    locale `C.UTF-8`. It gets each secret as a variable, and may not hold an encoded one."""
    protect: tuple[Sentence, ...] = ()
    """A relative path starts at the machine's home. It needs a machine with checkpoints."""
    secrets: Annotated[tuple[Secret, ...], NoDecode, BeforeValidator(_listed)] = ()
    """Set the variable again when you resume. HOST means `https://HOST`, and for `localhost:PORT`
    also `http://`. `*.example.com` is every name below it. A HOST without a port takes the one that
    `allow` gives it. A secret is a password if its name holds `PASS`, or the word `PW`, `PWD` or
    `PIN`. An authenticator's seed stays on your computer if it is an `otpauth://` address, or its
    name holds `OTP`, `2FA`, `MFA`, `SEED`, `FACTOR` or `AUTHENTICATOR`. No code is used twice, so
    an entry may wait for the next."""
    approve_each: bool = False
    approve_ahead: bool = False
    """It is refused with `network`, `approve_each`, `local` and `ssh://`. Once a further host is
    opened, steps wait for you again."""

    # `load_options` puts the host's in their place, so a stored run or schedule keeps its own.
    timezone: Annotated[str, AfterValidator(checked_zone)] = "UTC"
    locale: Annotated[str, AfterValidator(checked_locale)] = NEUTRAL
    """Yours comes from `LC_ALL`, `LC_TIME`, `LC_NUMERIC` and `LANG`. `C` and `POSIX` settle
    nothing, and nor do settings for dates and numbers that fit no single locale."""
    instructions: Instructions = ""
    """In `longdesk.toml`, @FILE starts at that file's folder. On `resume`, new instructions replace
    the old, and a run that was done is audited again."""
    output_schema: Annotated[Annotated[Schema, AfterValidator(checked_schema)] | None, NoDecode] = (
        None
    )
    """Its draft is the one that `$schema` names, or else 2020-12. `format` and OpenAPI's `nullable`
    are honoured. A schema that anything fits, or that refers outside its file, is refused."""

    output: Folder | None = None
    """Jobs, MCP and the dashboard use neither this nor `apply`."""
    apply: bool = False
    notify: Receivers = Field(default=(), exclude=True, repr=False)
    """Examples are `mailtos://user:password@example.com?to=me@example.com`, the webhook
    `jsons://example.com/hook`, and `desktop://`, which on macOS needs terminal-notifier. A notice
    that fails changes nothing about the run. A batch of jobs sends one notice, as it ends. These
    URLs hold credentials, so they are kept out of the journal."""

    max_rounds: Annotated[int, Field(ge=1)] = 25
    max_cost: Positive = 20.0
    """It is checked before each request, so the last one can go past it. A model whose price is
    unknown counts at a cautious one."""
    prices: tuple[Annotated[str, AfterValidator(_readable)], ...] = ()
    """A cache rate that is left out is the input's. Given to `resume`, it also replaces the assumed
    price of earlier requests. Where a server reports no usage, a token is taken to be four bytes,
    or 28 by 28 pixels."""
    max_tokens: Annotated[int, Field(ge=1)] = 30_000_000
    """Cached tokens count."""
    manager_timeout: Positive = 300
    """Pauses and a provider's faults are not charged to any role."""
    executor_timeout: Positive = 1800
    auditor_timeout: Positive = 300
    check_timeout: Positive = 600
    """Each check may take this many seconds."""

    @property
    def screen_size(self) -> tuple[int, int]:
        width, height = self.screen.split("x")
        return int(width), int(height)

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.timezone, self.locale)

    @property
    def escalates(self) -> bool:
        return bool(getattr(self, "escalation_model", None))

    def choice(self, role: str) -> ModelChoice:
        """The most specific setting wins: `gui_model`, then `executor_model`, then `model`.

        But a server and a key that were set for one provider's model are not another's.
        """
        prefixes = _prefixes(role)
        spec = self._first("model", prefixes)
        in_use = {ModelChoice(self._first("model", _prefixes(it))).provider for it in TITLES}

        def lends(level: int) -> bool:
            model, url = (self._first(name, prefixes[level:]) for name in ("model", "base_url"))
            return in_use == {ModelChoice(spec).provider} or (
                ModelChoice(model, base_url=url).lends_to(spec)
            )

        own = [prefix for level, prefix in enumerate(prefixes) if lends(level)]
        settings = {
            each.name: self._first(each.name, own if each.name in OF_SERVER else prefixes)
            for each in fields(ModelChoice)
        }
        return ModelChoice(**settings | {"spec": spec})

    def _first(self, name: str, prefixes: list[str]) -> Any:
        return next(filter(None, (getattr(self, it + name, None) for it in prefixes)), None)

    def choices(self) -> list[ModelChoice]:
        found = [self.choice(role) for role in TITLES]
        return list(dict.fromkeys(found + [self.choice("escalation")] * self.escalates))

    def price(self, spec: str) -> Price | None:
        """The one that the user has stated for this model, with or without its backend's name."""
        stated = read_prices(self.prices)
        return stated.get(spec) or stated.get(ModelChoice(spec).model)

    def timeout(self, role: RoleName) -> float:
        own = {"manager": self.manager_timeout, "auditor": self.auditor_timeout}
        return own.get(role, self.executor_timeout)

    def stated(self) -> dict[str, Any]:
        """The settings that are more than a default, credentials and all."""
        return {name: getattr(self, name) for name in sorted(self.model_fields_set)}

    def changed(self, **changes: Any) -> "RunOptions":
        """Prices add to those already stated."""
        changed = consistent(
            validated(overlaid(dict(self), with_files_read(without_unset(changes))))
        )
        earlier = [each for each in self.prices if each not in changed.prices]
        return changed.model_copy(update={"prices": (*earlier, *changed.prices)})

    def amended(self, **changes: Any) -> "RunOptions":
        """As `resume` changes them: it adds to the lists that guard or grant."""
        given = validated(with_files_read(without_unset(changes))).stated()
        for name in given.keys() & ONLY_ADDED:
            given[name] = tuple(dict.fromkeys((*getattr(self, name), *given[name])))
        return self.changed(**given | {"instructions": changes.get("instructions")})

    def secret_values(self) -> Secrets:
        return sources.load(self.secrets, self.allow, state_home())


def state_home() -> Path:
    folder = os.environ.get(HOME_VARIABLE) or platformdirs.user_data_dir("longdesk")
    return Path(folder).expanduser().absolute()


def overlaid(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Later settings win, also over those that they contradict."""
    implied: dict[str, Any] = {}
    if later.get("network") and earlier.get("allow"):
        implied["allow"] = ()
    if later.get("allow") and earlier.get("network"):
        implied["network"] = False
    if later.get("allow") and earlier.get("allow") and earlier.get("approve_ahead"):
        named, now = (validated({"allow": each["allow"]}).allow for each in (earlier, later))
        implied["approve_ahead"] = set(now) <= set(named)  # It covers the hosts named with it.
    for name in filter(lambda it: it.endswith("model") and earlier.get(it), later):
        prefix = name.removesuffix("model")
        before = ModelChoice(earlier[name], base_url=earlier.get(f"{prefix}base_url"))
        if isinstance(later[name], str) and not before.lends_to(later[name]):
            implied |= {prefix + each: None for each in OF_SERVER if earlier.get(prefix + each)}
    return earlier | implied | later


def consistent(options: RunOptions) -> RunOptions:
    machine = parse_machine(options.machine)
    confined, on_files = machine.confined, ("checks", "protect", "output", "apply")
    for name in () if machine.has_shell else on_files:
        if getattr(options, name):
            raise no_shell(f"--{name.removesuffix('s')}")
    if options.secrets and not machine.has_windows:
        raise UsageError(
            f"--secret cannot be honoured on {machine.kind}, where it could not be blanked in "
            "screenshots. Sign in beforehand, or take over the screen when the run asks."
        )
    if options.approve_ahead and (options.network or not confined or not options.allow):
        raise UsageError(
            "--approve-ahead needs --allow, on a sandbox or VM without --network. Name the hosts "
            "that it is to cover, or add --no-approve-ahead."
        )
    if options.approve_ahead and options.approve_each:
        raise UsageError("--approve-ahead and --approve-each contradict each other. Choose one.")
    if options.allow and options.network:
        raise UsageError("--network reaches every host, so --allow would limit nothing. Drop one.")
    if options.allow and not confined:
        raise UsageError(f"--allow cannot be honoured on {options.machine}. Use a sandbox or VM.")
    return options


def no_shell(flag: str) -> UsageError:
    return UsageError(
        f"{flag} cannot be honoured on a screen with no files. Add ?ssh=user@host to its address."
    )


def without_unset(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def validated(values: dict[str, Any], where: str = "") -> RunOptions:
    try:
        return RunOptions.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        where = where or f"from its flag or LONGDESK_{name.upper()}"
        if problem["type"] == "extra_forbidden":
            raise UsageError(f"There is no setting {name!r} ({where}).") from error
        cause = problem["msg"].removeprefix("Value error, ")
        value = "" if name in UNQUOTED else f" {problem['input']!r}"
        message = f"Bad {name}{value} ({where}): {cause}."
        raise UsageError(message) from error
