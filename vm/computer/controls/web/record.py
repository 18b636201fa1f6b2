"""The harness's own record of what pages submitted and what their servers answered."""

from pydantic import BaseModel

from longdesk.core.secrets import Secrets
from longdesk.core.text import in_quotes
from longdesk.vm.link import Link

KEPT = 500
MOST_FIELDS = 201
LONGEST = 300
LONGEST_ANSWER = 400


class Submission(BaseModel, frozen=True):
    time: float
    """By the guest's clock."""
    method: str
    address: str
    page: str
    fields: list[tuple[str, str]]
    status: int | None
    """Of the last answer, after the redirects. None if none came."""
    redirects: list[tuple[int, str]]
    answer: str
    failure: str

    def __str__(self) -> str:
        sent = ", ".join(
            f"{in_quotes(name)[1:-1]}={in_quotes(value, LONGEST + 1)}"
            if name
            else in_quotes(value, LONGEST + 1)
            for name, value in self.fields
        )
        steps = [f"{status} to {in_quotes(to, LONGEST + 1)}" for status, to in self.redirects]
        end = self.status or (
            f"failed: {in_quotes(self.failure)}" if self.failure else "no answer yet"
        )
        answer = f" {in_quotes(self.answer, LONGEST_ANSWER + 1)}" * bool(self.answer)
        lines = [f"{in_quotes(self.method)[1:-1]} {in_quotes(self.address, LONGEST + 1)}"]
        lines += [f"  sent: {sent}"] * bool(sent)
        return "\n".join([*lines, f"  answer: {', then '.join([*steps, str(end)])}{answer}"])


class Submissions(BaseModel, frozen=True):
    entries: list[Submission]
    """The oldest first."""
    dropped: int
    """How many came before those, and are no longer kept."""
    cursor: str


class WebRecord:
    """Only looks."""

    def __init__(self, link: Link, secrets: Secrets) -> None:
        self._link, self._secrets = link, secrets

    def since(self, cursor: str = "") -> Submissions:
        """The first call starts the recording, in every browser that can be reached."""
        reply = self._link.call("browser.recording.since", cursor=cursor)
        found = reply.parsed(Submissions, "browser")
        entries = [self._shortened(entry) for entry in found.entries[-KEPT:]]
        return found.model_copy(update={"entries": entries})

    def _shortened(self, entry: Submission) -> Submission:
        def short(text: str, limit: int = LONGEST) -> str:
            text = self._secrets.hide(text)
            return text if len(text) <= limit else text[:limit] + "…"

        return Submission(
            time=entry.time,
            method=short(entry.method),
            address=short(entry.address),
            page=short(entry.page),
            fields=[(short(name), short(value)) for name, value in entry.fields[:MOST_FIELDS]],
            status=entry.status,
            redirects=[(status, short(to)) for status, to in entry.redirects[:20]],
            answer=short(entry.answer, LONGEST_ANSWER),
            failure=short(entry.failure),
        )


def pause(link: Link) -> None:
    """For a take-over: what a person sends or types until `resume` stays out of the record."""
    link.call("browser.recording.pause")


def resume(link: Link) -> None:
    link.call("browser.recording.resume")
