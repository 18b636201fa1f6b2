"""A task in OSWorld's format. Unknown keys are kept, because upstream's evaluators read them."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from longdesk.core.contract import Sentence
from longdesk.core.conventions import NEUTRAL, checked_locale, checked_zone


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise ValueError("it names a folder, so it takes up to 100 letters, digits and _ . + -")
    return name


FolderName = Annotated[str, AfterValidator(_folder_name)]


class Extensible(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, coerce_numbers_to_str=True)


class Step(Extensible):
    type: str
    parameters: dict[str, Any] = Field(default_factory=dict)


class EvaluatorConfig(Extensible):
    """Each check is called as `func(result, expected, **options)`.

    Those three are lists that run parallel to `func`, or one object that serves every check.
    """

    func: str | list[str]
    """Each is a metric, `FILE.py:NAME`, or `infeasible`, which passes if the run says so."""
    conj: str = "and"
    """How the checks make one score: `and`, `or`, `avg` or `sum`."""
    result: dict[str, Any] | list[dict[str, Any] | None] | None = None
    """Getters for what the run left."""
    expected: dict[str, Any] | list[dict[str, Any] | None] | None = None
    """Getters for what to compare it with."""
    options: dict[str, Any] | list[dict[str, Any] | None] | None = None
    postconfig: list[Step] = Field(default_factory=list)
    """Steps that are taken after the run, before the checks."""

    @property
    def metrics(self) -> list[str]:
        return [self.func] if isinstance(self.func, str) else self.func


class Answer(Extensible):
    """What the user would say if asked. A bare string answers any question."""

    answer: Sentence
    about: list[str] = Field(default_factory=list)
    """It is given when the question holds one of these words."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"answer": value} if isinstance(value, str) else value

    def fits(self, question: str) -> bool:
        return not self.about or any(word.casefold() in question.casefold() for word in self.about)


class Task(Extensible):
    """One task. Local paths start at its file's folder, and cannot leave it.

    It may also have `requires`, a list of programs that the machine must have, and `web_app`, a
    folder with a `server.py --port N`. That app runs outside the machine, and the browser opens
    on it. Its page must send its state to `PUT /api/state` on loading and after each change.
    """

    suite: ClassVar[str] = "files"
    """Whose it is. Any other suite has a subclass, with the fields that it needs."""

    id: FolderName
    """It names the results. A file without one takes its own name."""
    instruction: Sentence
    """All that the agent is told."""
    config: list[Step] = Field(default_factory=list)
    """The steps that prepare the machine."""
    evaluator: EvaluatorConfig | None = None
    """How it is scored. Only a Python task class has none."""
    answers: list[Answer] = Field(default_factory=list)
    """What the user says if asked. Any other question is told that there is no more to tell."""
    proxy: bool = False
    """OSWorld's mark for a task that needs the internet. Its pool of proxies is not used."""
    timezone: Annotated[str, AfterValidator(checked_zone)] = "UTC"
    """The one that it is written for, whatever your computer's is."""
    locale: Annotated[str, AfterValidator(checked_locale)] | None = None
    """Such as `en_GB`. By default it is `en_US` for OSWorld's tasks, and `C` for others."""
    domain: FolderName = "tasks"
    """The group that it is counted in."""
    file: Path
    """Where it was read from. Relative paths in it start at that file's folder."""

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.evaluator is None and not self.is_class and self.suite == Task.suite:
            raise ValueError("it has no evaluator")
        return self

    @property
    def is_class(self) -> bool:
        return self.file.suffix == ".py"

    @property
    def from_osworld(self) -> bool:
        """Told by two keys that all of its task files have, and that nothing reads."""
        return self.is_class or {"snapshot", "trajectory"} <= set(self.model_extra or ())

    @property
    def conventions(self) -> dict[str, str]:
        """Those that it was written for, whatever the host's are."""
        usual = "en_US" if self.from_osworld else NEUTRAL
        return {"timezone": self.timezone, "locale": self.locale or usual}

    @property
    def infeasible(self) -> bool:
        return self.evaluator is not None and self.evaluator.func == "infeasible"

    @property
    def steps(self) -> list[Step]:
        """Those before the run and those before scoring."""
        return [*self.config, *(self.evaluator.postconfig if self.evaluator else ())]

    @property
    def getters(self) -> list[dict[str, Any]]:
        sides = (self.evaluator.result, self.evaluator.expected) if self.evaluator else ()
        return [it for side in sides for it in (side if isinstance(side, list) else [side]) if it]

    @property
    def uploads(self) -> list[str]:
        steps = (step for step in self.steps if step.type == "upload_file")
        return [file["local_path"] for step in steps for file in step.parameters.get("files", ())]

    def answer(self, question: str) -> str:
        """Empty if the task has none that fits."""
        return "\n".join(answer.answer for answer in self.answers if answer.fits(question))

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, exclude={"file", "answers"})
