"""Every kind of field, filled through trusted events and read back."""

import pytest

from longdesk.core.errors import ToolError
from tests.support.desk import TEXTS

HEARD = """<script>addEventListener("change", (event) => said.append(
    event.isTrusted ? `${event.target.value};` : "untrusted"), true)</script>"""
DATES = {
    "date": "2027-03-04",
    "time": "00:05",
    "month": "2026-11",
    "week": "2027-W09",
    "datetime-local": "2027-12-31T12:30",
}
DATE_FIELDS = "".join(f"<p><input type={kind} aria-label={kind}>" for kind in DATES)
WIDGET = """<label id=l>Fruit</label>
<div id=box role=combobox aria-labelledby=l tabindex=0
  onclick="pop.hidden = false; q.focus()">–</div>
<div id=pop hidden onkeydown="if (event.key == 'Escape') pop.hidden = true">
<input id=q type=search><ul id=found role=listbox></ul></div>
<script>q.onkeyup = () => setTimeout(() => {
  found.innerHTML = ["Fig", "Figs", "Pear"].filter((name) => name.includes(q.value))
    .map((name) => `<li role=option>${name}`).join("")
}, 250)
found.onclick = (event) => { box.textContent = event.target.textContent; pop.hidden = true }
</script>"""


@pytest.mark.parametrize("afterwards", ["", "box.firstChild.focus()"])
def test_a_field_that_is_made_anew_at_each_input_gets_all_of_its_text(site, afterwards):
    anew = "box.innerHTML = `<input aria-label=Title value='${event.target.value}'>`"
    site.show(f'<p id=box oninput="{anew}; {afterwards}"><input aria-label=Title value=old>')
    site.fill("Title", "Q4 update")
    assert site.control("Title").value == "Q4 update"


def test_text_arrives_exactly_and_replaces_what_was_there(site):
    site.show("""<textarea aria-label=Notes>old</textarea><input aria-label=Line value=old>
        <div contenteditable aria-label=Rich style="white-space:pre-wrap"><b>old</b></div>""")
    for text in TEXTS.values():
        assert site.fill("Notes", text) == text
    for text in (TEXTS["symbols"], TEXTS["scripts"], "😀", "x", ""):
        assert site.fill("Line", text) == text
    for text in ("one\ntwo <b>", ""):
        assert site.fill("Rich", text) == text


def test_the_page_hears_one_trusted_change_for_each_field(site):
    many = "".join(f"<option {'disabled' * (n % 7 == 3)}>No. {n}" for n in range(120))
    site.show(f"""<input aria-label=Name><select aria-label=Long>{many}</select>
        <select aria-label=Short><option>a<optgroup label=g><option>b<option>c<option>d</select>
        <input type=number aria-label=Count><input type=checkbox value=v aria-label=Yes>{HEARD}""")
    for name, value in [("Name", "Ann"), ("Long", "No. 77"), ("Short", "c"), ("Count", "-1.5")]:
        assert site.fill(name, value) == value
    assert site.fill("Yes", "true") == site.fill("Yes", "true") == "true"
    assert site.said() == "Ann;No. 77;c;-1.5;v;"


def test_a_value_that_the_page_changes_is_an_error(site):
    site.show("""<input aria-label=Short maxlength=3 value=ab><input aria-label=Fixed readonly>
        <input aria-label=Digits oninput="value = value.replace(/\\D/g, '')">
        <input aria-label=Capped onchange="value = Math.min(value, 10)">
        <input type=checkbox aria-label=Stuck onclick="return false"><input aria-label=Off disabled>
        <select aria-label=Size><option>S<option disabled>M</select>""")
    for name, value, cause in [
        ("Short", "abcd", "3"),
        ("Short", "a\nb", "one line"),
        ("Fixed", "a", "read-only"),
        ("Off", "a", "disabled"),
        ("Digits", "1a2", '"12"'),
        ("Capped", "11", '"10"'),
        ("Stuck", "true", '"false"'),
        ("Size", "M", "disabled"),
        ("Size", "XL", '"S", "M"'),
    ]:
        with pytest.raises(ToolError, match=cause):
            site.fill(name, value)
    assert site.control("Short").value == "ab"
    with pytest.raises(ToolError) as refusal:
        site.fill("Digits", "98x76", private=True)
    assert "98" not in str(refusal.value)


def test_a_mask_gets_single_keys_and_may_add_its_punctuation(site):
    site.show("""<input aria-label=Phone onbeforeinput="return false" onkeypress="
        value += (value.length == 3 ? '-' : '') + event.key; return false"
        onkeydown="if (event.key == 'Backspace') value = ''">
        <input aria-label=Price onchange="value = Number(value).toFixed(2)">""")
    assert site.fill("Phone", "5551234") == "555-1234"
    assert site.fill("Price", "3.5") == "3.50"


def test_dates_and_times(site):
    site.show(DATE_FIELDS)
    for kind, value in [*DATES.items(), ("time", "23:59"), ("date", "1999-01-31"), ("date", "")]:
        assert site.fill(kind, value) == value
    for value in ("2027-02-30", "03/04/2027", "2027-03"):
        with pytest.raises(ToolError, match="Nothing was done"):
            site.fill("date", value)


def test_lists_of_several_radio_buttons_and_sliders(site):
    site.show("""<select multiple size=2 aria-label=Tags><option selected>a<option>b, c<option>d
        <option>e</select><input type=range aria-label=Level max=1000 step=5>
        <label><input type=radio name=r hidden><span>Hidden dot</span></label>
        <div role=switch aria-checked=false onclick="ariaChecked = true">Dark</div>""")
    assert site.fill("Tags", "b, c\ne") == "b, c\ne"
    assert site.fill("Tags", "d, a") == "a\nd"
    assert site.fill("Level", "865") == "865"
    assert site.fill("Hidden dot", "true") == site.fill("Dark", "true") == "true"


def test_a_list_that_the_page_draws_is_searched(site):
    site.show(WIDGET)
    assert site.fill("Fruit", "Fig") == "Fig"
    with pytest.raises(ToolError, match='"Pear"'):
        site.fill("Fruit", "ear")
    assert site.names() == ["Fruit", "Fruit"] and site.control("Fruit").value == "Fig"


def test_a_list_that_declares_nothing_is_a_field_and_a_menu_is_not(site):
    def box(shown, *entries):
        items = "".join(f"<div onclick='choose(this)'>{entry}</div>" for entry in entries)
        return f"""<div><div onclick="this.nextElementSibling.hidden ^= true">{shown} ▾</div>
            <div hidden style="position: absolute; background: white">{items}</div></div>"""

    site.show(f"""<style>[onclick] {{ cursor: pointer }}</style>
        <div><div>Colour</div>{box("Red", "✓ Red", "Green")}</div>
        <div><div>Size</div>{box("Select…", "S", "M")}</div>{box("More", "Print", "Delete")}
        <script>function choose({{ parentNode: menu, textContent }}) {{
          menu.previousElementSibling.textContent = textContent; menu.hidden = true }}
        onkeydown = () => document.body.replaceChildren()</script>""")
    assert site.names("list") == ["Colour", "Size"] and "More ▾" in site.names()
    with pytest.raises(ToolError, match="Green"):
        site.fill("Colour", "Blue")
    assert "Green" not in site.names()
    assert [site.fill("Colour", "green"), site.fill("Size", "M")] == ["Green", "M"]


def test_a_switch_that_declares_nothing_is_read_by_its_knob(site):
    row = """<p><span>{}</span><b class="toggle {}"
        onclick="this.classList.toggle('on')"><u></u></b>"""
    site.show(f"""<style>.toggle {{ display: inline-block; width: 40px; cursor: pointer }}
        u {{ display: block; width: 18px; height: 18px; transition: margin 0.2s }}
        .on u, .yes u {{ margin-left: 22px }}</style>
        {row.format("Mail", "on")}{row.format("Sound", "")}{row.format("Light", "yes")}""")
    shown = {one.name: one.value for one in site.view().fields}
    assert shown == {"Mail": "true", "Sound": "false", "Light": "true"}
    assert [site.fill("Mail", "false"), site.fill("Sound", "true")] == ["false", "true"]


def test_a_combo_takes_a_hint_or_other_text(site):
    site.show("""<input id=t role=combobox aria-label=Town><ul id=u role=listbox></ul><script>
        t.oninput = () => u.innerHTML = t.value == "oslo" ? "<li role=option>Oslo" : "";
        u.onclick = () => { t.value = "Oslo"; u.innerHTML = ""; say("picked") }</script>""")
    assert site.fill("Town", "Bree") == "Bree"
    assert site.fill("Town", "oslo") == "Oslo" and site.said() == "picked"


def test_uploads_take_the_guests_files_and_never_the_hosts(site, tmp_path):
    site.desk.write("Desktop/a é.txt", "first")
    site.desk.write("/tmp/b.txt", "second")
    site.show("""<label>Attach<input type=file multiple hidden
        onchange="Promise.all([...files].map((file) => file.text())).then(say)"></label>""")
    assert site.fill("Attach", "~/Desktop/a é.txt\n/tmp/b.txt") == "a é.txt\nb.txt"
    assert site.said() == "first,second"
    (tmp_path / "host.txt").write_text("the host's")
    with pytest.raises(ToolError, match="no file"):
        site.fill("Attach", str(tmp_path / "host.txt"))


def test_several_fields_in_one_go_stop_at_the_first_that_surprises(site):
    site.show("""<input type=checkbox aria-label=All onclick="one.checked = checked">
        <input id=one type=checkbox aria-label=One><select aria-label=Land
        onchange="fetch('/?wait=0.2').then(() => town.innerHTML = '<option>b<option>a')">
        <option>x<option>y</select><select id=town aria-label=Town><option>a<option>b</select>
        <input aria-label=Loud oninput="value = value.toUpperCase()"><input aria-label=Last>""")
    values = {"All": "true", "One": "true", "Land": "y", "Town": "a", "Loud": "q", "Last": "z"}
    assert site.surface.fill_ahead([(site.control(name), v) for name, v in values.items()]) == 4
    assert [site.control(name).value for name in values] == ["true", "true", "y", "a", "Q", ""]


def test_a_page_that_listens_for_keys_gets_one_in_each_of_several_fields(site):
    site.show("""<input aria-label=A><input aria-label=B><input aria-label=C>
        <script>addEventListener("keyup", (event) => said.append(event.key))</script>""")
    assert site.surface.fill_ahead([(site.control(name), f"to {name}") for name in "ABC"]) == 3
    assert site.said() == "ABC"
