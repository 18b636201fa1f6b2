"""Makes a routine of a finished run, with no model, and with none of that run's values.

Calls that only looked, dead ends and rounds that were undone are left out. Each remaining step is
kept only if the user's words or the inputs' form explain all that it holds. Any other goes to an
executor, with the rest of its round; `Doubt` lists the reasons.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from longdesk.agent.journal.decision import Requirement
from longdesk.agent.ledger import Ledger
from longdesk.agent.routines import code
from longdesk.agent.routines.routine import FORMAT, Needs, Part, Proof, Routine, Settings, Step
from longdesk.agent.routines.saving import history, inputs, rounds
from longdesk.agent.routines.saving.actions import action_steps
from longdesk.agent.routines.saving.commands import (
    NeedsJudgement,
    checked,
    command_steps,
    makes_anew,
)
from longdesk.agent.routines.saving.history import Act, Stretch
from longdesk.agent.routines.saving.known import Known
from longdesk.agent.routines.saving.masking import without_values
from longdesk.agent.routines.saving.placeholders import Placeholders
from longdesk.agent.routines.saving.proof import Check, proof_of
from longdesk.agent.routines.saving.provenance import Doubt
from longdesk.agent.routines.saving.repair import Replayed
from longdesk.agent.routines.slots import escaped, slot, slots_in, texts_in
from longdesk.agent.runs import Run
from longdesk.agent.settings import RunOptions
from longdesk.core.errors import UsageError
from longdesk.core.role import uses_screen
from longdesk.vm.machines import parse_machine


def routine_from(run: Run) -> Routine:
    """Of a replay, that is its routine with the repair."""
    ledger = Ledger.replay(run.journal)
    if (status := run.summary(ledger).status) != "done":
        raise UsageError(f"Run {run.id} is {status}. Only a run that is done can be a routine.")
    return _Saving(run, ledger).routine()


class _Saving:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self._ledger, self._options, journal = ledger, run.options, run.journal
        self._known = known = Known(history.recorded_day(journal))
        recorded = list(inputs.recorded_inputs(journal, ledger, run.options.secret_values()))
        inputs.learn(recorded, known)
        self._counted = rounds.counted(ledger, history.stretches(journal, known))
        said = [ledger.task, *(message.text for message in ledger.messages)]
        calls = [
            x.arguments for it in self._counted.stretches for x in it.acts if x.tool != "report"
        ]
        self._inputs = inputs.named(recorded, known, "\n".join(said), "\n".join(texts_in(calls)))
        self._replayed = replayed = Replayed.of(ledger)
        if replayed:
            if (named := replayed.inputs(recorded)) is None:
                raise UsageError(f"Run {run.id} had other inputs than its routine. Record it anew.")
            self._inputs = named
        self._many = {
            x.name: name for name, (it, xs) in self._inputs.items() if it.many for x in xs
        }
        single = {
            name: members[0].name + "/" * members[0].is_folder
            for name, (form, members) in self._inputs.items()
            if not form.many
        }
        self._placeholders = Placeholders(known, ledger.home, single, list(self._inputs))
        if replayed:
            self._placeholders.carry_over(replayed.routine.values, replayed.bound.values)
        for text in (*said, *self._options.protect, *self._options.checks):
            self._placeholders.hear(text, explains=text not in self._options.checks)

    def routine(self) -> Routine:
        """The steps come first, since they settle which of the user's words are values."""
        found = [(each, steps) for each in self._counted.stretches if (steps := self._steps(each))]
        earlier = self._replayed.routine if self._replayed else None
        own_rounds = [x for x in self._counted.rounds if not self._is_replay(x.number)]
        check = partial(checked, known=self._known, placeholders=self._placeholders)
        proof = proof_of(own_rounds, earlier.proof if earlier else Proof(), check, self._many)
        data: dict[str, Any] = {
            "settings": self._settings(),
            "proof": proof,
            "makes": self._makes(check, earlier),
            "parts": list(self._parts(found)),
            "task": self._task(earlier),
            "boundaries": earlier.boundaries if earlier else self._boundaries(found),
            "requirements": self._requirements(),
            "inputs": {name: form for name, (form, _) in self._inputs.items()},
            "needs": self._needs(),
        }
        whole = Routine(format=FORMAT, values=self._placeholders.values, **data)
        used = {name for name, _ in slots_in(whole.model_dump())}
        values = {name: value for name, value in whole.values.items() if name in used}
        return whole.model_copy(update={"values": values})

    def _makes(self, check: Check, earlier: Routine | None) -> list[str]:
        """On a machine that lasts, last week's would be there."""
        acts = [x for each in self._counted.stretches for x in each.acts if x.tool != "report"]
        text = "\n".join(texts_in([act.arguments for act in acts]))
        found = list(earlier.makes if earlier and self._ledger.routine.started else ())
        for path, origin in self._ledger.files.net.results.items():
            name = path.rpartition("/")[2]
            if name and not origin.path and name in text and not makes_anew(acts, path):
                with suppress(NeedsJudgement):
                    found.append(check(Act(0, "path", {"path": path}))["path"])
        return list(dict.fromkeys(found))

    def _is_replay(self, round: int) -> bool:
        return round == 1 and self._ledger.routine.started

    def _steps(self, stretch: Stretch) -> list[Step]:
        if stretch.by_hand:
            steps = [Step(why=Doubt.PERSON.value)]
        elif stretch.round in self._counted.doubtful:
            steps = [] if self._is_replay(stretch.round) else [Step(why=Doubt.REJECTED.value)]
        elif uses_screen(stretch.executor):
            steps = action_steps(stretch, self._known, self._placeholders)
        else:
            return list(command_steps(stretch, self._known, self._placeholders))
        return [step.model_copy(update={"review": True}) for step in steps]

    def _parts(self, found: Sequence[tuple[Stretch, list[Step]]]) -> Iterator[Part]:
        replayed, doubtful = self._replayed, self._counted.doubtful
        if replayed and any(self._is_replay(each.number) for each in self._counted.rounds):
            yield from replayed.parts(rejected=1 in doubtful)
        covered: list[set[str]] = []
        for stretch, steps in found:
            if stretch.round in doubtful:  # One executor does what several did together.
                asked = set(self._ledger.rounds[stretch.round - 1].contract.requirements)
                if any(asked <= earlier for earlier in covered) and not stretch.irreversible:
                    continue
                covered.append(asked)
            yield Part(
                executor=stretch.executor,
                goal=self._prose(stretch.goal),
                irreversible=stretch.irreversible or bool(replayed and replayed.left_irreversible),
                steps=tuple(steps),
            )

    def _boundaries(self, found: Sequence[tuple[Stretch, list[Step]]]) -> list[str]:
        """Those that held for all of the work."""
        each = [self._ledger.rounds[stretch.round - 1].contract.boundaries for stretch, _ in found]
        return [self._prose(x) for first in each[:1] for x in first if all(x in it for it in each)]

    def _requirements(self) -> list[Requirement]:
        earlier = self._replayed.requirements() if self._replayed else {}
        return [
            Requirement(id=it.id, text=earlier.get(it.text) or self._prose(it.text), event=it.event)
            for it in self._ledger.records.of_kind("requirement")
            if not it.withdrawn
        ] or [Requirement(id="r1", text="The task is done.")]

    def _prose(self, text: str) -> str:
        return without_values(self._placeholders.in_prose(text), self._known)

    def _task(self, earlier: Routine | None) -> str:
        parts = [earlier.task if earlier else self._users(self._ledger.task)]
        for message in self._ledger.messages:
            asked = f'Asked "{self._prose(message.question)}", the user answered'
            opening = asked if message.question else "Later the user added"
            parts.append(f"{opening}: {self._users(message.text)}")
        return "\n\n".join(parts)

    def _users(self, text: str) -> str:
        text = self._placeholders.in_prose(text)
        for member in sorted(self._many, key=len, reverse=True):
            text = text.replace(member, slot(self._many[member]))
        return text

    def _needs(self) -> Needs:
        options, machine = self._options, parse_machine(self._options.machine)
        kind = "" if options.machine == RunOptions().machine else machine.kind
        reach: dict[str, Any] = {"network": options.network, "allow": self._ledger.allowed}
        return Needs(machine=kind, secrets=options.secrets, **reach)

    def _settings(self) -> Settings:
        own = self._options.model_dump(include=set(Settings.model_fields), exclude_defaults=True)
        own["checks"] = [self._check(each) for each in self._options.checks]
        own["protect"] = [self._placeholders.in_prose(each) for each in self._options.protect]
        return Settings(**own)

    def _check(self, command: str) -> str:
        with suppress(code.Unreadable):
            return self._placeholders.in_program(command, code.read_shell)[0]
        return escaped(command)
