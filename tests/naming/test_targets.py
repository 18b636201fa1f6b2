"""Which control a target means, what stays text, and what is told. No desktop is needed."""

from types import SimpleNamespace

import pytest

from longdesk.core.errors import ToolError
from longdesk.core.secrets import Secrets
from longdesk.executors.gui.changes import Changes
from longdesk.executors.gui.finding import list_controls
from longdesk.executors.gui.front import Scene
from longdesk.executors.gui.listing import Listing, successors
from longdesk.executors.gui.targets import Target
from longdesk.executors.gui.words import Words
from longdesk.executors.progress import ranges
from longdesk.vm.computer.controls.surface import Control, View
from longdesk.vm.computer.windows import Window

WINDOW = Window(id=1, title="Bills", app="", pid=1, box=(0, 0, 9, 9), active=True, minimized=False)
SECRETS = Secrets({"PIN": "correct-horse-battery"})
CONTROLS = [
    Control("label", "text", "Amount:"),
    Control("amount", "field", "Amount: *"),
    Control("save", "button", "Save"),
    Control("save more", "button", "Save and add another"),
    Control("help link", "link", "Help"),
    Control("help button", "button", "Help"),
    Control("sign in", "button", "Sign in now"),
    Control("edit 12", "button", "Edit", within="A-12 Alder Tea"),
    Control("edit 123", "button", "Edit", within="A-123 Alder Tea"),
    Control("edit 12.5", "button", "Edit", within="A-12.5 Brook Herbs"),
    Control("paid yes", "radio", "Yes", "false", within="Paid"),
    Control("urgent yes", "radio", "Yes", "false", within="Urgent"),
    Control("at", "link", "@1"),
]
VIEW = View("page", "Bills", CONTROLS)


def meant(target, value=None, cells=None, listing=None, view=VIEW):
    return Target(target, Words(SECRETS, cells), listing or Listing(), value).one(view).id


@pytest.mark.parametrize(
    ("target", "value", "id"),
    [
        ("Save", None, "save"),
        (" SAVE… ", None, "save"),
        ("amount", None, "amount"),
        ("Amount", "5", "amount"),
        ("link Help", None, "help link"),
        ('button "Help"', None, "help button"),
        ("Sign in now", None, "sign in"),
        ("Edit in A-12", None, "edit 12"),
        ('button "Edit" in "A-123 Alder Tea"', None, "edit 123"),
        ("Edit in brook", None, "edit 12.5"),
        ("button in brook", None, "edit 12.5"),
        ("Urgent", "yes", "urgent yes"),
        ("Yes in Paid", "true", "paid yes"),
    ],
)
def test_a_target_means_one_control(target, value, id):
    assert meant(target, value) == id


@pytest.mark.parametrize(
    ("target", "candidate"),
    [("Help", "link"), ("Edit", "A-123"), ("Edit in Alder Tea", "A-12 "), ("Save and", "another")],
)
def test_no_guess_is_made(target, candidate):
    with pytest.raises(ToolError, match=candidate):
        meant(target)


def test_a_reference_never_passes_to_a_control_that_took_its_place():
    listing = Listing()
    reference = listing.line(CONTROLS[2]).split()[0]
    assert meant(reference, listing=listing) == "save"
    again = View("page", "Bills", [CONTROLS[2]._replace(id="another")])
    with pytest.raises(ToolError, match='@2 button "Save"'):
        meant(reference, listing=listing, view=again)


@pytest.mark.parametrize(("copies", "address", "found"), [(1, "", 1), (2, "", 0), (1, "/next", 0)])
def test_a_reference_is_passed_on_only_to_the_one_successor_on_its_page(copies, address, found):
    listing = Listing()
    target = Target(listing.line(CONTROLS[2]).split()[0], Words(SECRETS, None), listing)
    again = View("page", "", [CONTROLS[2]._replace(id=str(n)) for n in range(copies)], address)
    listing.pass_on(successors(VIEW, again))
    assert len(target.among(again)) == found


@pytest.mark.parametrize(("within", "found"), [("A-12 | Alder Tea", 1), ("", 0), ("Bills", 0)])
def test_a_reference_outlasts_any_redrawing_only_if_its_row_tells_the_record(within, found):
    listing, button = Listing(), Control("old", "button", "Delete", within=within)
    changes = Changes(listing)
    target = Target(listing.line(button).split()[0], Words(SECRETS, None), listing)
    for view in (View("page", "", [button._replace(id=id)]) for id in ("old", "new")):
        changes.notice(Scene(view))
    assert len(target.among(view)) == found


def test_a_link_that_only_repeats_another_is_no_second_candidate():
    links = [Control("a", "link", "Bills"), Control("b", "link", "Bills", states=("repeated",))]
    assert meant("Bills", view=View("page", "", links)) == "a"


def test_a_controls_own_label_is_no_second_candidate_but_words_elsewhere_are():
    radio, words = Control("radio", "radio", "Fast"), Control("words", "text", "Fast")
    words = words._replace(states=("clickable",))
    assert meant("Fast", view=View("page", "", [radio, words])) == "radio"
    with pytest.raises(ToolError, match="any of 2"):
        meant("Fast", view=View("page", "", [radio, *CONTROLS, words]))


def test_a_cell_is_no_reference_role_or_place():
    listing = Listing()
    listing.line(CONTROLS[2])
    assert meant("{A}", cells={"A": "@1"}, listing=listing) == "at"
    for cell in ("link Help", "Edit in A-12", ""):
        with pytest.raises(ToolError):
            meant("{A}", cells={"A": cell})


@pytest.mark.parametrize(
    ("template", "cell", "entered"),
    [
        ("{Note}", "${PIN}", ("${PIN}", False)),
        ("${Note}", "{PIN}", ("${PIN}", False)),
        ("{note}", "{Note}", ("{Note}", False)),
        ("{{{Note}}}", "a", ("{a}", False)),
        ("${PIN} {Note}", "a", ("correct-horse-battery a", True)),
    ],
)
def test_a_cell_stays_text(template, cell, entered):
    assert Words(SECRETS, {"Note": cell}).value(template) == entered


def test_a_cell_cannot_add_to_an_address_or_press_a_key():
    words = Words(SECRETS, {"Id": "1/../x?a=b&c\n"})
    assert words.address("http://shop/{Id}") == "http://shop/1%2F..%2Fx%3Fa%3Db%26c%0A"
    with pytest.raises(ToolError, match="line break"):
        words.keystrokes("{Id}")
    with pytest.raises(ToolError, match='"Id"'):
        words.value("{Idd}")


def told(*views):
    changes = Changes(Listing())
    return [changes.tell(Scene(view, [WINDOW], WINDOW), 1800) for view in views][-1]


def test_only_what_changed_is_told_however_large_the_page():
    buttons = [Control(str(n), "button", f"Row {n}") for n in range(5000)]
    error = Control("e", "message", "Too\nlarge", states=("invalid",))
    news = told(View("page", "", buttons), View("page", "", [*buttons[1:], error]))
    assert news.text.splitlines() == ['message "Too\\nlarge" (invalid)', 'Gone: "Row 0".']
    assert news.unforeseen


def test_a_new_page_gives_its_fields_first_within_its_room():
    links = [Control(str(n), "link", f"Page {n}") for n in range(5000)]
    news = told(VIEW, View("next", "Next", [*links, Control("q", "field", "Search")]))
    assert '"Search"' in news.text and "more" in news.text and len(news.text) < 2000


def test_coming_back_from_a_dialog_does_not_list_the_window_again():
    dialog = View("dialog", "Sure?", [Control("ok", "button", "OK")], asks=True)
    assert told(VIEW, dialog).unforeseen
    assert len(told(VIEW, dialog, VIEW).text.splitlines()) == 1


def buttons(names, drawing, address="http://shop/"):
    controls = [Control(f"{drawing}{at}", "button", name) for at, name in enumerate(names)]
    return View("page", "Shop", controls, address)


def test_a_menu_is_listed_with_the_entries_that_the_last_one_had_too():
    text = told(buttons(["Snooze", "Mute"], "a"), buttons(["Reply", "Snooze"], "b")).text
    assert 'button "Snooze"' in text and 'button "Reply"' in text


def test_a_dialog_at_the_end_of_a_page_is_told_however_much_else_has_changed():
    rows = [f"Open item {n}" for n in range(100)]
    text = told(buttons(["Remove"], "a"), buttons([*rows, "Cancel", "Confirm"], "b")).text
    assert "Confirm" in text and "more: find_controls" in text


def test_what_is_only_drawn_again_is_not_listed():
    text = told(buttons(["Snooze"], "a"), buttons(["Snooze", "Reply"], "b")).text
    assert "Snooze" not in text and "Reply" in text


def test_a_page_that_ignores_its_new_address_is_pointed_out():
    before, address = buttons(["Settings"], "a"), "http://shop/#mail"
    assert "F5" in told(before, buttons(["Settings"], "a", address)).text
    assert "F5" not in told(before, buttons(["Mail"], "b", address)).text


def test_namesakes_do_not_crowd_out_the_other_candidates_for_a_wrong_name():
    with pytest.raises(ToolError, match="Save"):
        meant("Edits", view=buttons(["Edit"] * 30 + ["Save"], "a"))


def test_a_list_that_is_asked_for_comes_with_its_entries():
    months = Control("m", "list", "Month", options=tuple(f"month {n}" for n in range(1, 13)))
    surface = SimpleNamespace(boxes=lambda controls: [None] * len(controls))
    scene = Scene(View("page", "", [months]), [WINDOW], WINDOW, surface)
    assert "month 12" in list_controls(scene, "Month", Listing(), SimpleNamespace(screen=(9, 9)))
    assert "month 12" not in told(scene.view).text


def test_rows_are_told_as_ranges():
    assert (ranges([7]), ranges([9, 2, 3, 4, 7])) == ("row 7", "rows 2-4, 7, 9")
