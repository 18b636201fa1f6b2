"""Checks for the survey presentation."""

from pathlib import Path
from typing import Any

from longdesk.agent.jobs.builtin.saved import (
    near,
    numbers,
    pdf_pages,
    plain,
    presentation,
    sheet_rows,
    unchanged,
)

DECK = "Survey/Staff survey.pptx"
TEAMS = {
    "finance": (9, 61 / 9),
    "logistics": (17, 112 / 17),
    "sales": (13, 96 / 13),
    "support": (11, 59 / 11),
}
TITLES = ("staff survey", "method", "participation", "results by team", "next steps", "questions")
STEPS = ("share the results", "meet each team", "agree on actions")


def workbook_has_team_scores(folder: Path, originals: Path) -> None:
    rows = sheet_rows(folder / "Survey/Team scores.xlsx")
    assert sorted(plain(row.get("team")) for row in rows) == sorted(TEAMS), "the teams are wrong"
    for row in rows:
        count, average = TEAMS[plain(row["team"])]
        right = near(row.get("responses"), count) and near(row.get("average"), average, 0.05)
        assert right, f"the figures of {row['team']} are wrong"


def slides_are_in_order(folder: Path, originals: Path) -> None:
    slides = presentation(folder / DECK).slides
    assert len(slides) == len(TITLES), f"there are {len(slides)} slides"
    for number, (slide, title) in enumerate(zip(slides, TITLES, strict=True), 1):
        assert _title(slide).startswith(title), f"slide {number} is not {title}"
    for title in ("method", "questions"):
        kept = _words(_slide(folder, title)) == _words(_slide(originals, title))
        assert kept, f"the slide {title} was changed"


def year_and_participation_are_new(folder: Path, originals: Path) -> None:
    assert _title(_slide(folder, "staff survey")) == "staff survey 2025", "the year is wrong"
    responses = sum(count for count, _ in TEAMS.values())
    assert numbers(_words(_slide(folder, "participation"))) == [responses], "the count is wrong"


def table_has_team_scores(folder: Path, originals: Path) -> None:
    shapes = _slide(folder, "results by team").shapes
    tables = [shape.table for shape in shapes if getattr(shape, "has_table", False)]
    rows = [[cell.text for cell in row.cells] for table in tables for row in table.rows]
    found = {plain(team): numbers(" ".join(figures)) for team, *figures in rows[1:]}
    wanted = {team: [count, round(average, 1)] for team, (count, average) in TEAMS.items()}
    assert found == wanted, "the table's figures are wrong"


def notes_name_the_lowest_team(folder: Path, originals: Path) -> None:
    shapes = _slide(folder, "results by team").notes_slide.shapes
    notes = plain(" ".join(shape.text_frame.text for shape in shapes if shape.has_text_frame))
    assert "lowest this year: support" in notes and "logistics" not in notes, "the notes are wrong"


def next_steps_are_listed(folder: Path, originals: Path) -> None:
    words = _words(_slide(folder, "next steps"))
    assert all(step in words for step in STEPS), "a point is missing"


def pdf_is_exported(folder: Path, originals: Path) -> None:
    pages = pdf_pages(folder / "Survey/Staff survey.pdf")
    finished = len(pages) == len(TITLES) and all(map(str.__contains__, pages, TITLES))
    assert finished and "2025" in pages[0], "its pages are not the finished slides"
    averages = {round(average, 1) for _, average in TEAMS.values()}
    assert averages <= set(numbers(pages[3])), "it was exported before the table was right"


def database_is_untouched(folder: Path, originals: Path) -> None:
    unchanged(folder, originals, "Survey/responses.db")


def _texts(slide: Any) -> list[str]:
    texts = (plain(shape.text_frame.text) for shape in slide.shapes if shape.has_text_frame)
    return [text for text in texts if text]


def _words(slide: Any) -> str:
    return " ".join(_texts(slide))


def _title(slide: Any) -> str:
    title = slide.shapes.title
    return (title and plain(title.text)) or next(iter(_texts(slide)), "")


def _slide(folder: Path, title: str) -> Any:
    found = [s for s in presentation(folder / DECK).slides if _title(s).startswith(title)]
    assert found, f"there is no slide {title}"
    return found[0]
