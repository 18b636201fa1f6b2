"""What a routine's file holds. It may have come from someone else, so it grants nothing."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from longdesk.agent.journal.decision import Requirement
from longdesk.agent.routines.slots import HOME, NAME, slot, slots_in
from longdesk.agent.settings import Hosts, Positive, Secret
from longdesk.core.bearings import Bearings, Noted
from longdesk.core.contract import Sentence
from longdesk.core.query import Query
from longdesk.core.role import ExecutorName

FORMAT = 1
Name = Annotated[str, StringConstraints(pattern=f"^{NAME}$")]
Unit = Literal["day", "week", "month", "quarter", "year"]
INPUT_FORMS, TEXT_FORMS = ("", "stem", "table"), ("", "lower", "upper")


class Input(Noted):
    """A file or folder that each run is given with `--input`.

    `<<name>>` stands for its name on the desktop, `<<name:stem>>` for that without its suffix, and
    `<<name:table>>` for its table in a query.
    """

    kind: Literal["file", "folder"] = "file"
    many: bool = False
    """Any number of such files may be given, since no step names one of them."""
    suffixes: tuple[str, ...] = ()
    """The file's, or those of the files in the folder."""
    columns: tuple[tuple[str, ...], ...] = ()
    """The headings of each of its tables."""
    hint: str = ""
    """The lasting part of its name, which tells it from an input that is otherwise alike."""


class Value(Noted):
    """Text or a period of the calendar, which `--set` changes. With no rule, it must be set.

    `<<name>>`, `<<name:lower>>` and `<<name:upper>>` stand for a text. A period takes the fields
    of `strftime`, as in `<<month:%B %Y>>`, for its first day and in English. `%q` is the quarter,
    `%-d` has no zero, and `%^B` and `%#B` are in upper and lower case.
    """

    default: str | None = None
    """What it is unless it is set."""
    unit: Unit | None = None
    """Makes it a period."""
    ago: int | None = None
    """How many of those units before the day of the run."""
    input: Name | None = None
    """The input whose name says which period it is. That comes before `ago`."""

    @model_validator(mode="after")
    def _is_text_or_a_period(self) -> Self:
        if not self.unit and (self.ago is not None or self.input):
            raise ValueError("`ago` and `input` need a `unit`")
        return self


class Step(Noted):
    """One call of an executor's tool, or a piece of work for a model."""

    tool: str = ""
    """Without one, the step needs judgement, and goes to an executor."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Placeholders in them are quoted for their place. If that is unsafe, an executor steps in."""
    purpose: str = ""
    """What that executor is to do. By default, all that is left of the goal."""
    way: str = ""
    """How it was done, as a guide."""
    why: str = ""
    """Why it cannot be replayed."""
    shown: bool = False
    """Its record goes to the auditor."""
    review: bool = False
    """A model wrote it after it had seen data, so it is reviewed before its first replay."""
    expect: Bearings = Bearings()
    """The window and the controls that it must find. `*` stands for any text."""

    @model_validator(mode="after")
    def _is_a_call_or_judgement(self) -> Self:
        if not self.tool and (self.arguments or not (self.purpose or self.why)):
            raise ValueError("a step needs a `tool`, or else a `purpose` and no `arguments`")
        return self


class Part(Noted):
    """The steps of what was one round."""

    executor: ExecutorName
    """`gui` for steps on the screen, and `cli` for steps in the shell."""
    goal: Sentence
    """What an executor is told if it has to take over."""
    irreversible: bool = False
    """It sends, pays or publishes, so it needs approval on a machine that reaches others."""
    steps: tuple[Step, ...] = Field(min_length=1)


class Needs(Noted):
    """What the user who runs it must grant. A run that lacks any of it is refused."""

    machine: str = ""
    """The kind that it was recorded on, if that was not the stock sandbox."""
    network: bool = False
    """An `--allow` list may stand in for it."""
    allow: Hosts = ()
    secrets: tuple[Secret, ...] = ()
    """Steps hold them as placeholders, such as `${NAME}`."""


class Settings(Noted):
    """Settings of a run that reach nothing outside its machine, and lift no limit on spending.

    The user's own settings come first, and their checks and protected paths are added.
    """

    checks: tuple[Sentence, ...] = ()
    protect: tuple[Sentence, ...] = ()
    screen: str | None = None
    max_rounds: Annotated[int, Field(ge=1)] | None = None
    manager_timeout: Positive | None = None
    executor_timeout: Positive | None = None
    auditor_timeout: Positive | None = None
    check_timeout: Positive | None = None


class Proof(Noted):
    """What the closing audit opens with."""

    paths: tuple[str, ...] = ()
    """The results."""
    sources: tuple[str, ...] = ()
    """The files that the results were made from."""
    queries: tuple[Query, ...] = Field(default=(), max_length=3)
    """Queries that compare the two."""


class Routine(Noted):
    """A saved run. Any text in it may hold placeholders for its inputs and values.

    `<<home>>` stands for the machine's home folder, and `<<!name>>` for the text `<<name>>`.
    """

    format: Literal[1]
    version: Annotated[int, Field(ge=1)] = 1
    """Raised by each `routine save --replace`, which keeps the earlier file beside the new one."""
    task: Sentence
    """With the user's later messages and answers."""
    boundaries: tuple[str, ...] = ()
    """What an executor must not do."""
    makes: tuple[str, ...] = ()
    """Files that its steps take to be new, and would add to if they were there."""
    needs: Needs = Needs()
    settings: Settings = Settings()
    inputs: dict[Name, Input] = Field(default_factory=dict)
    values: dict[Name, Value] = Field(default_factory=dict)
    requirements: tuple[Requirement, ...] = Field(min_length=1)
    """What the closing audit must find."""
    parts: tuple[Part, ...] = ()
    proof: Proof = Proof()

    @property
    def steps(self) -> list[Step]:
        return [step for part in self.parts for step in part.steps]

    @property
    def irreversible(self) -> bool:
        return any(part.irreversible for part in self.parts)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for name in self.inputs.keys() & self.values.keys() | {HOME} & {*self.inputs, *self.values}:
            raise ValueError(f"the name {name!r} is taken")
        for name, value in self.values.items():
            if value.input and value.input not in self.inputs:
                raise ValueError(f"values.{name}.input names no input")
        for name, form in slots_in(self.model_dump()):
            if name not in (HOME, *self.inputs, *self.values):
                raise ValueError(f"{slot(name, form)} is none of its inputs and values")
            forms = INPUT_FORMS if name in self.inputs else TEXT_FORMS
            if form not in forms and not (name in self.values and self.values[name].unit):
                raise ValueError(f"{slot(name, form)} may end only in :{' or :'.join(forms[1:])}")
        if len({each.id for each in self.requirements}) < len(self.requirements):
            raise ValueError("two requirements have one id")
        return self
