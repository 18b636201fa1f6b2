"""Clicks, menus and dialogs, and the wait for what they begin."""

import pytest
from PIL import ImageChops

from longdesk.core.errors import ToolError
from tests.support.desk import call, eventually
from tests.web.site import ELSEWHERE, HERE

ASKS = """<button onclick="alert('Saved'); say('on')">Alert</button>
<button onclick="say(confirm('Delete it?'))">Confirm</button>
<button onclick="say(prompt('Name?', 'old'))">Prompt</button>"""


def test_a_click_scrolls_the_page_and_inner_scrollers(site):
    rows = "".join(f"<p><a href=# onclick='say({n}); return false'>Row {n}</a>" for n in range(99))
    site.show(f"""<header style="position:fixed;top:0;height:99px;width:99%"></header>
        <div style="margin-top:2000px;height:200px;overflow:auto">{rows}</div>""")
    for number in (98, 3):
        site.click(f"Row {number}")
        assert site.said() == str(number)


def test_a_control_that_cannot_be_used_gets_no_click(site):
    site.show("""<button onclick="say('under')">Under</button>
        <div style="position:fixed;inset:0;height:60px" onclick="say('cover')">Cookies?</div>
        <p style="margin-top:99px"><button onclick="this.remove()">Once</button>
        <button id=late disabled onclick="say('late')">Late</button>
        <button onclick="setTimeout(() => late.disabled = false, 400)">Enable</button>""")
    once = site.control("Once")
    assert [bool(box) for box in site.surface.boxes([site.control("Under"), once])] == [False, True]
    site.surface.click(once)
    for control, cause in [(site.control("Under"), "Cookies"), (once, "no longer")]:
        with pytest.raises(ToolError, match=cause):
            site.surface.click(control)
    assert site.said() == ""
    site.click("Enable")
    site.click("Late")
    assert site.said() == "late"


def test_a_control_that_dodges_the_pointer_leaves_its_click_to_no_other(site):
    site.show("""<div onmouseover="this.moved ??= this.prepend(lastChild) ?? true"><button
        onclick="say('keep')">Keep</button><button onclick="say('drop')">Drop</button></div>""")
    site.click("Keep")
    assert site.said() == "keep"


def test_a_click_returns_once_a_slow_server_has_answered(site):
    there = site.put("<h1>There</h1>")
    site.show(f"""<button onclick="fetch('/?wait=0.5&say=late', {{method: 'POST'}})
        .then((answer) => answer.text()).then(say)">Fetch</button>
        <a href={ELSEWHERE}/{there}?wait=1>Go</a>""")
    site.click("Fetch")
    assert site.said() == "late"
    stale = site.control("Fetch")
    site.click("Go")
    assert site.names() == ["There"]
    with pytest.raises(ToolError, match="no longer"):
        site.surface.click(stale)
    site.desk.press("alt+Left")
    site.click("Fetch")


def test_new_tabs_and_popups_are_followed(site):
    other = site.put("<title>Other</title><button onclick='window.close()'>Shut</button>")
    site.show(f"""<a href={other} target=_blank>Tab</a>
        <button onclick="window.open('{other}', '', 'width=400,height=300')">Popup</button>""")
    for name in ("Tab", "Popup"):
        site.click(name)
        assert site.names() == ["Shut"]
        site.click("Shut")
        assert site.names() == ["Tab", "Popup"]


def test_dialogs_are_shown_and_answered(site):
    site.show(ASKS)
    behind = site.control("Confirm")
    site.click("Alert")
    assert site.view().asks and site.names() == ["Saved", "OK"]
    assert "Saved" in site.surface.text()
    with pytest.raises(ToolError, match="dialog"):
        site.surface.click(behind)
    site.click("OK")
    for answer, heard in [("OK", "true"), ("Cancel", "false")]:
        site.click("Confirm")
        assert site.names() == ["Delete it?", "OK", "Cancel"]
        site.click(answer)
        assert site.said() == heard
    site.click("Prompt")
    [field] = [one for one in site.view().controls if one.role == "field"]
    assert field.value == "old"
    site.surface.fill(field, "Zoë", private=False)
    site.click("OK")
    assert site.said() == "Zoë"


def test_a_prompt_keeps_what_was_typed_whichever_way_it_is_answered(site):
    site.show(ASKS)
    site.click("Prompt")
    site.desk.type("by keys")
    site.click("OK")
    assert site.said() == "by keys"
    site.click("Prompt")
    site.surface.fill(site.view().controls[1], "by name", private=False)
    site.desk.press("Return")
    assert site.said() == "by name"


def test_leaving_a_page_that_objects(site):
    there = site.put("<h1>There</h1>")
    site.show(f"<a href={there}>Go</a><script>onbeforeunload = (e) => e.preventDefault()</script>")
    for answer, names in [("Cancel", ["Go"]), ("OK", ["There"])]:
        site.click("Go")
        site.click(answer)
        assert site.names() == names and site.view().complete


def test_a_pixel_click_batched_after_one_that_opens_a_confirm_answers_it(site):
    site.show(ASKS)
    [(left, top, width, height)] = site.surface.boxes([site.control("Confirm")])
    opener = call("left_click", coordinate=[left + width // 2, top + height // 2])
    site.desk.turn(opener)
    red, _, blue = site.desk.desktop.shot(settled=True).picture.crop((300, 90, 980, 400)).split()
    *_, right, bottom = ImageChops.subtract(blue, red, offset=-150).getbbox()  # OK is blue.
    site.click("Cancel")
    site.desk.turn(opener, call("left_click", coordinate=[300 + right - 25, 90 + bottom - 15]))
    eventually(site.said, "true", limit=5)


def test_validation_errors_and_downloads_are_messages(site):
    site.desk.write("site/sums.csv", "1,2")
    site.show(f"""<form><input aria-label=Mail type=email required><button>Send</button></form>
        <ul class=errorlist><li>Taken</ul><a href={HERE}/sums.csv download>Get</a>""")
    site.click("Send")
    bubble, listed = [one for one in site.view().controls if one.role == "message"]
    assert bubble.name.startswith("Mail: ") and listed.name == "Taken"
    assert "invalid" in {*bubble.states} & {*listed.states} & {*site.control("Mail").states}
    site.fill("Mail", "a@example.com")
    assert site.names("message") == ["Taken"] and "invalid" not in site.control("Mail").states
    site.click("Get")
    assert "sums.csv" in site.said()
    eventually(lambda: "Downloads/sums.csv" in site.said())
    assert site.desk.read("Downloads/sums.csv") == "1,2"


def test_menus_that_open_under_the_pointer_or_on_a_click(site):
    site.show("""<style>li ul { display: none } li:hover > ul { display: block }</style>
        <button onclick="m.hidden = !m.hidden">Edit</button><div id=m role=menu hidden>
        <div role=menuitem onclick="say('cut'); m.hidden = true">Cut</div>
        <div role=menuitem aria-disabled=true>Paste</div></div>
        <ul><li><a href=/away>File</a><ul><li><a href=/away>Export</a>
        <ul><li><a href=# onclick="say('pdf')">PDF…</a></ul></ul></ul>""")
    site.surface.menu(["File", "Export", "PDF"])
    assert site.said() == "pdf"
    site.surface.menu(["Edit", "Cut"])
    assert site.said() == "cut"
    for entry in ("Paste", "Undo"):
        with pytest.raises(ToolError, match='"Cut", "Paste"'):
            site.surface.menu(["Edit", entry])
        assert "Cut" not in site.names()


def test_pages_with_inline_handlers_and_frames_follow_each_other_without_a_crash(site):
    frame = site.put("<p onclick='x()'>In</p>")
    site.put(
        f"<p onclick='x()'>Out</p><iframe src={frame}></iframe><a id=a>Next</a>"
        "<script>a.href = `?${Math.random()}`</script>",
        "loop.html",
    )
    site.go(f"{HERE}/loop.html")
    for _ in range(10):
        site.click("Next")
    assert site.names() == ["Out", "In", "Next"]


def test_a_box_that_no_wheel_scrolls_is_moved_only_if_it_must_be(site):
    site.show("""<div id=frame style="height: 400px; overflow: hidden">
        <div style="height: 390px; overflow: auto"><div style="height: 2000px"></div>
        <button onclick="say(frame.scrollTop)">Last</button></div><div style="height: 900px"></div>
        <button onclick="say('reached')">Clipped</button></div>""")
    site.click("Last")
    assert site.said() == "0"
    site.click("Clipped")
    assert site.said().endswith("reached")
