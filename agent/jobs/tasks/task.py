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
    func: str | list[str]
    conj: str = "and"
    result: dict[str, Any] | list[dict[str, Any] | None] | None = None
    expected: dict[str, Any] | list[dict[str, Any] | None] | None = None
    options: dict[str, Any] | list[dict[str, Any] | None] | None = None
    postconfig: list[Step] = Field(default_factory=list)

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
    suite: ClassVar[str] = "files"
    """Whose it is. Any other suite has a subclass, with the fields that it needs."""

    id: FolderName
    instruction: Sentence
    config: list[Step] = Field(default_factory=list)
    evaluator: EvaluatorConfig | None = None
    """None for a Python task class, which scores itself."""
    answers: list[Answer] = Field(default_factory=list)
    proxy: bool = False
    timezone: Annotated[str, AfterValidator(checked_zone)] = "UTC"
    locale: Annotated[str, AfterValidator(checked_locale)] | None = None
    domain: FolderName = "tasks"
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
