"""MiniWoB++'s tasks, each scripted by the names in its instruction. Its pages are not ours."""

import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from platformdirs import user_cache_path

from longdesk.vm.link.bundle import tar_of
from tests.web.site import HERE, fields

VERSION = "1.1.0"
SCRIPTS = {}


def installed():
    """The folder of its pages."""
    folder = user_cache_path("longdesk") / f"miniwob-{VERSION}"
    if not (pages := folder / "miniwob/html").is_dir():
        uv = Path(sys.executable).with_name("uv")
        where = ["--python", sys.executable, "--no-deps", "--target", folder]
        subprocess.run([uv, "pip", "install", "-q", *where, f"miniwob=={VERSION}"], check=True)
    return pages


def install(site):
    pages = installed()
    files = [file for file in pages.rglob("*") if file.is_file()]
    archive = tar_of({str(file.relative_to(pages)): file.read_bytes() for file in files})
    site.desk.sh("tar -x -C site", archive)


class Player:
    """Has only the executor's tools."""

    def __init__(self, desk):
        self.desk = desk

    def click(self, *targets):
        return [self.desk.do("click", target=target).text for target in targets][-1]

    def fill(self, values):
        self.desk.do("fill", **fields(values).arguments)

    def text(self):
        return re.sub(r"(?m)^\| ", "", self.desk.do("read_window").text) + "\n"

    def references(self, query):
        return re.findall(r"@\d+", self.desk.do("find_controls", query=query).text)

    def fill_all(self, role, *values):
        self.fill(dict(zip(self.references(role), values, strict=False)))


def reward(site, task, seed):
    """As the page itself scores it."""
    setting = f"<script>core.EPISODE_MAX_TIME = 6e5; Math.seedrandom({seed})</script>"
    page = site.desk.read(f"site/miniwob/{task}.html") + setting
    site.desk.write(f"site/miniwob/{task}.{seed}.html", page)
    player = Player(site.go(f"{HERE}/miniwob/{task}.{seed}.html").desk.but())
    player.click("START")
    pattern, script = SCRIPTS[task]
    instruction = re.search(pattern, player.text())
    assert instruction, player.text()
    script(player, *instruction.groups())
    return float(re.search(r"Last reward: ?(\S+)", player.text())[1].replace("-", "-0"))


def task(names, pattern):
    def register(script):
        SCRIPTS.update(dict.fromkeys(names.split(), (pattern, script)))

    return register


@task("click-button", r'Click on the "(.+)" button')
def _(play, name):
    listed = play.desk.do("find_controls", query=f"button {name}").text
    play.click(re.search(rf'(@\d+) button "{name}"', listed)[1])


@task("click-link", r'Click on the link "(.+)"')
def _(play, name):
    listed = play.desk.do("find_controls", query=name).text
    play.click(re.search(rf'(@\d+) "{re.escape(name)}"', listed)[1])


@task("click-button-sequence", r"Click button (\w+), then click button (\w+)")
def _(play, *names):
    play.click(*names)


@task("click-test-2", r"Click button (\w+)")
def _(play, name):
    play.click(name)


@task("click-checkboxes click-checkboxes-large click-option", r"Select (.+) and click Submit")
def _(play, names):
    if names != "nothing":
        play.fill(dict.fromkeys(names.split(", "), "true"))
    play.click("Submit")


@task("choose-list", r"Select (.+) from the list")
def _(play, name):
    play.fill_all("list", name)
    play.click("Submit")


@task("click-scroll-list", r"Select (.+) from the scroll list")
def _(play, names):
    play.fill_all("list", names.replace(", ", "\n"))
    play.click("Submit")


@task("click-dialog", r"Close the dialog box")
def _(play):
    play.click("Close")


@task("click-dialog-2", r'labeled "(.+)"')
def _(play, name):
    play.click("Close" if name == "x" else name)


@task("click-tab", r"Click on (Tab #\d)")
def _(play, name):
    play.click(name)


@task("click-collapsible", r"(?s)Expand the section.*?(Section #\d+)")
def _(play, name):
    play.click(name, "Submit")


@task("click-menu", r"Select (.+>.+|\w+)\n")
def _(play, path):
    play.desk.do("menu", path=path.replace(">", " > "))


@task("enter-text enter-text-dynamic", r'Enter "(.+)" into')
def _(play, text):
    play.fill_all("field", text)
    play.click("Submit")


@task("enter-password", r'password "(.+)" into')
def _(play, word):
    play.fill({"Password": word, "Verify password": word})
    play.click("Submit")


@task("login-user", r'username "(.+)" and the password "(.+)" into')
def _(play, user, word):
    play.fill({"Username": user, "Password": word})
    play.click("Login")


@task("enter-date", r"Enter (\d\d)/(\d\d)/(\d+) as")
def _(play, month, day, year):
    play.fill_all("date", f"{year}-{month}-{day}")
    play.click("Submit")


@task("enter-time", r"Enter (\d+:\d+)\s(\w+) as")
def _(play, time, half):
    play.fill_all("date", f"{datetime.strptime(time + half, '%I:%M%p'):%H:%M}")
    play.click("Submit")


@task("choose-date", r"Select (\d\d)/(\d\d)/(\d+) as")
def _(play, month, day, _year):
    play.click("Date")
    for _ in range(12 - int(month)):
        play.click("Prev")
    play.click(f"link {int(day)}", "Submit")


@task("use-spinner", r"Select (-?)(\d+) with")
def _(play, minus, number):
    play.click(*[f"ui-spinner-{'down' if minus else 'up'}"] * int(number), "Submit")


@task("use-autocomplete", r'starts with "(.+?)"(?: and ends with "(.+)")?')
def _(play, start, end):
    play.fill({"Tags": start})
    play.click(re.search(rf"(?m)^{start}.*{end or ''}$", play.text())[0], "Submit")


@task("read-table", r"Enter the value of (.+) into")
def _(play, key):
    play.fill_all("field", re.search(rf"(?m)^{key}\t(.+)", play.text())[1])
    play.click("Submit")


@task("copy-paste", r"Copy the text")
def _(play):
    listed = play.desk.do("find_controls", query="field").text
    play.fill({"answer-input": re.search(r'= "(.*?)"', listed)[1]})
    play.click("Submit")


@task("multi-layouts multi-orderings", r"Search for (.+) movies directed by (.+) from year (\d+)")
def _(play, genre, director, year):
    listed = play.desk.do("find_controls").text
    values = {"genre": genre, "director": director, "year|date": year}
    play.fill(
        {re.search(f'(?i)field "([^"]*({k})[^"]*)"', listed)[1]: v for k, v in values.items()}
    )
    play.click(re.search(r'"(Submit|Search|Go!)"', listed)[1])


@task("search-engine", r'enter "(.+)" and press "Search", then find and click the (\d+)')
def _(play, query, place):
    play.fill_all("field", query)
    play.click("Search")
    if (page := (int(place) - 1) // 3) > 0:
        play.click(f"link {page + 1}")
    play.click(play.references("link")[(int(place) - 1) % 3])


@task("email-inbox-delete", r"email by (.+) and click the trash")
def _(play, sender):
    play.click(f"trash in {sender}")


@task("email-inbox-reply", r'email by (.+) and reply to them with the text "(.+)"')
def _(play, sender, text):
    play.click(sender, "Reply")
    play.fill_all("field", text)
    play.click("send-reply")


@task("social-media", r'user (@\S+), click on the "(.+)" button')
def _(play, user, action):
    if action in ("Reply", "Retweet", "Like"):
        play.click(f"{action} in {user}")
    else:
        play.click(f"more in {user}")
        play.click(re.search(rf"(?m)^{action}.*", play.text())[0])


@task("navigate-tree", r'folder or file named "(.+)"')
def _(play, name):
    while not re.search(rf"(?m)^{name}$", play.text()):
        play.click(play.references("expandable")[0])
    if not re.search(
        "Episodes done: 1|is over", play.text()
    ):  # To open the folder is to click on it.
        play.click(name)


@task("book-flight", r"Book the (\w+) one-way flight from: (.+) to: (.+) on (\d+)/(\d+)/")
def _(play, kind, start, end, month, day):
    for field, place in (("From", start), ("To", end)):
        play.fill({field: place})
        play.click(
            re.search(
                rf"(?m)^(?!Book|.?\[).*{re.escape(place)}.*\)$|^{re.escape(place)} \(.*",
                play.text(),
            )[0]
        )
    play.click("Departure Date")
    for _ in range(12 - int(month)):
        play.click("Prev")
    play.click(f"link {int(day)}", "Search")
    text = play.text()
    prices = [int(price) for price in re.findall(r"for \$(\d+)", text)]
    times = [int(h) * 60 + int(m) for h, m in re.findall(r"(\d+)h (\d+)m", text)]
    costs = prices if kind == "cheapest" else times
    play.click(play.references("button book")[costs.index(min(costs))])
