"""What a page's view and text hold."""

from longdesk.vm.computer.controls.web import Browser
from tests.web.site import ELSEWHERE

MANY = "".join(f"<button onclick='say({n})'>Item {n}</button>" for n in range(2000))


def test_fields_are_named_by_their_labels_or_the_words_beside_them(site):
    site.show("""<h1>Order</h1>
        <label for=a>First name:</label><input id=a> <label>Town <input value=Oslo></label>
        <input aria-label=Search> <span id=l>Code</span><input aria-labelledby=l>
        <div><div>Phone</div><div><input placeholder="e.g. 555"></div></div>
        <input placeholder=Nickname> <p><input type=checkbox checked> Gift wrap</p>
        <table><tr><td>Street<td><input><tr><td>Floor<td><input type=number></table>
        <select title=Size><option>S<option selected>M</select>
        <input type=password aria-label=PIN value=hunter2 required>
        <input hidden aria-label=Hidden> <input style="visibility:hidden" aria-label=Unseen>""")
    assert [(one.role, one.name, one.value) for one in site.view().controls] == [
        ("heading", "Order", ""),
        ("field", "First name:", ""),
        ("field", "Town", "Oslo"),
        ("field", "Search", ""),
        ("text", "Code", ""),
        ("field", "Code", ""),
        ("field", "Phone", ""),
        ("field", "Nickname", ""),
        ("checkbox", "Gift wrap", "true"),
        ("field", "Street", ""),
        ("spinner", "Floor", ""),
        ("list", "Size", "M"),
        ("password", "PIN", "*"),
    ]
    assert site.control("Size").options == ("S", "M")
    assert site.control("PIN").states == ("required",)


def test_namesakes_are_told_by_their_row_card_or_group(site):
    site.show("""<table><tr><th>Name<th>Count<th>
        <tr><td>Ann<td><input><td><button>Edit</button>
        <tr><td>Bob<td><input><td><button onclick="say('Bob')">Edit</button></table>
        <div><h3>Lamp</h3><button>Buy</button></div><div><h3>Desk</h3><button>Buy</button></div>
        <fieldset><legend>Pay by</legend><label><input type=radio name=p>Card</label></fieldset>
        <p>Insured?</p><input type=radio name=i> Yes <input type=radio name=i> No""")
    controls = site.view().controls
    assert [(one.name, one.within) for one in controls if one.role not in ("text", "heading")] == [
        *[("Count", "Ann"), ("Edit", "Ann"), ("Count", "Bob"), ("Edit", "Bob")],
        *[("Buy", "Lamp"), ("Buy", "Desk")],
        *[("Card", "Pay by"), ("Yes", "Insured?"), ("No", "Insured?")],
    ]


def test_a_link_is_marked_if_it_repeats_an_earlier_ones_name_and_address(site):
    site.show("".join(f"<a href={to}>Bills</a> " for to in ("/a", "/b", "/a", "#", "#")))
    assert [one.states for one in site.view().controls] == [(), (), ("repeated",), (), ()]


def test_an_icon_is_named_by_its_action_before_its_class(site):
    site.show("<button class=btn data-action=bookmark><svg width=9 height=9></svg></button>")
    assert site.names() == ["bookmark"]


def test_plain_elements_that_take_clicks_are_clickable(site):
    site.show("""<div onclick="say(1)">Handler</div><div style="cursor:pointer">Pointer</div>
        <p>Some <span id=s>listener</span> words</p><i class=trash id=bin style="padding:9px"></i>
        <script>for (const one of [s, bin]) one.addEventListener("click", () => say(one.id))
        document.body.addEventListener("click", () => {})</script>""")
    clickable = [one.name for one in site.view().controls if "clickable" in one.states]
    assert clickable == ["Handler", "Pointer", "listener", "bin"]
    site.click("listener")
    assert site.said() == "s"


def test_frames_and_shadow_roots_are_read_and_worked_in_place(site):
    def inner(name):
        return f"""<div style="height:900px"></div><input aria-label="{name} field">
            <button onclick="this.textContent = '{name} ' + event.isTrusted">{name}</button>"""

    nested = site.put(inner("Nested"))
    far = site.put(f"<iframe src=http://127.0.0.1:8000/{nested}></iframe>{inner('Far')}")
    site.show(f"""<iframe title=Near src={site.put(inner("Near"))}></iframe>
        <div style="height:2000px"></div>
        <iframe width=500 height=300 src={ELSEWHERE}/{far}></iframe>
        <div id=o></div><div id=c>light</div><script>
        o.attachShadow({{mode: "open"}}).innerHTML = `{inner("Open")}`;
        c.attachShadow({{mode: "closed"}}).innerHTML = `{inner("Closed")}<slot></slot>`</script>""")
    names = ["Near", "Nested", "Far", "Open", "Closed"]
    assert site.names("button") == names
    for name in names:
        assert site.fill(f"{name} field", f"in {name}") == f"in {name}"
        site.click(name)
    assert site.names("button") == [f"{name} true" for name in names]
    assert all(f"[in {name}]" in site.surface.text() for name in names)


def test_a_view_reuses_what_has_not_changed(site):
    site.show(MANY)
    before = site.view()
    assert site.view().controls is before.controls
    site.click("Item 1999")
    after = site.view()
    assert after.key == before.key and after.controls[-1].name == "1999"
    assert all(old is new for old, new in zip(before.controls, after.controls[:-1], strict=True))


def test_changes_without_a_mutation_are_seen(site):
    site.show("""<style>#more { display: none } :checked ~ #more { display: block }</style>
        <input type=checkbox aria-label=More onclick="total.value = 7"><p id=more>Shown</p>
        <input id=total aria-label=Total>""")
    assert "Shown" not in site.names()
    site.fill("More", "true")
    assert "Shown" in site.names() and site.control("Total").value == "7"


def test_the_text_is_whole_and_reading_it_changes_nothing(site):
    site.show("""<h1>Bills</h1><p>One <b>bold</b>word.<br>Two</p><pre>a  b\n  c</pre>
        <input type=password value=hunter2><p hidden>secret</p><div style="height:3000px"></div>
        <table><tr><th>Who<th>Note<th>Sum<tr><td rowspan=2>Ann<td><td>1<tr><td><p>x<p>y<td>2
        <tr><td colspan=2>All<td><input value=3></table>
        <script>onscroll = onfocusin = () => say("disturbed")</script>""")
    assert site.surface.text() == (
        "Bills\nOne boldword.\nTwo\na  b\n  c\n[*]\nWho\tNote\tSum\nAnn\t\t1\n\tx y\t2\nAll\t\t[3]"
    )
    assert site.said() == ""


def test_a_password_that_the_page_shows_stays_unread(site):
    site.show("""<input id=p type=password aria-label=Word>
        <button onclick="p.type = 'text'">Show</button>""")
    assert site.fill("Word", "hunter2") == "*"
    site.click("Show")
    assert "hunter2" not in site.surface.text() + str(site.view())


def test_a_page_cannot_reach_or_confuse_our_script(site):
    site.show("""<form><input name=getAttribute aria-label=A><input name=parentNode aria-label=B>
        <input name=checkVisibility aria-label=C><input name=shadowRoot aria-label=D></form>
        <img name=querySelector><img name=longdesk><button onclick="say(typeof longdesk.view)">Go
        </button><script>Element.prototype.checkVisibility = JSON.stringify = () => false
        </script>""")
    site.click("Go")
    assert site.names() == ["A", "B", "C", "D", "Go", "undefined"]


def test_a_modal_dialog_hides_the_rest(site):
    site.show("""<button onclick="d.showModal()">Ask</button><canvas width=300 height=200></canvas>
        <dialog id=d><p>Sure?</p><button onclick="d.close()">No</button></dialog>""")
    assert len(site.view().drawn) == 1
    site.click("Ask")
    view = site.view()
    assert view.asks and not view.drawn and site.names() == ["Sure?", "No"]
    site.click("No")
    assert site.names() == ["Ask"]


def test_boxes_are_where_a_pixel_click_lands(site):
    inner = site.put("<button style='margin:40px' onclick='this.append(1)'>In</button>")
    site.show(f"""<button style="width:6px;height:6px;padding:0;margin:30px;overflow:hidden"
        onclick="say('hit')">Tiny</button><iframe src={ELSEWHERE}/{inner}></iframe>
        <button style="margin-top:3000px;display:block">Low</button>""")
    *boxes, low = site.surface.boxes([site.control(name) for name in ("Tiny", "In", "Low")])
    middles = [(left + width // 2, top + height // 2) for left, top, width, height in boxes]
    assert [site.surface.at(point)[0].name for point in middles] == ["Tiny", "In"]
    assert site.surface.at((900, 600)) is None
    for left, top, width, height in boxes:
        site.desk.do("left_click", coordinate=[left + width // 2, top + height // 2])
    assert low is None and site.names() == ["Tiny", "In1", "Low", "hit"]


def test_another_app_is_no_browser(site):
    site.desk.xterm("Plain")
    assert Browser(site.computer.link).surface(site.window) is None
    site.desk.close("Plain")


def test_a_name_never_comes_from_another_row_and_a_row_gives_all_its_words(site):
    row = """<div class=mail><input type=checkbox class=pick><span class=star onclick=0>☆</span>
        <div>{0}</div><div>Subject</div><div>More</div><div>{0}'s day</div></div>"""
    site.show(f"""<p>New label</p><div>{row.format("Ann")}{row.format("Bob")}</div>
        <table><tr><td>Language<td>French</table><input name=answer>
        <div class=toast>Sent</div><div class=toast style="opacity:0">Earlier</div>""")
    assert site.names("checkbox", "field") == ["Ann", "Bob", "answer"]
    assert site.control("star", within="Bob's day").value == "☆"
    assert site.said() == "Sent"


def test_what_a_component_gets_later_is_seen(site):
    site.show("""<div id=c></div><x-late id=l> </x-late>
        <button onclick="l.attachShadow({mode: 'open'}).innerHTML = 'Drawn'">Draw</button>
        <button onclick="c.innerHTML = '<p>Late</p>'">Add</button>
        <button onclick="c.innerHTML = 'Other'">Swap</button>
        <script>c.attachShadow({mode: "open"}).innerHTML = "<div><slot></slot></div>"</script>""")
    site.click("Draw")
    assert "Drawn" in site.names()
    site.click("Add")
    assert "Late" in site.names()
    site.click("Swap")
    assert "Other" in site.names() and "Late" not in site.names()
