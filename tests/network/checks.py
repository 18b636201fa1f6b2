"""What `--allow` promises. `test_allow.py` runs this file in the network of `world.py`."""

import base64
import os
import socket
import subprocess
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from websockets.sync.server import serve

from longdesk.core.destinations import Destination
from longdesk.core.errors import MachineError
from tests.network import world
from tests.network.world import LINK_LOCAL, OTHER, PROXY, SHOP, SIX, Site
from tests.support.containers import use_engine
from tests.support.desk import eventually
from tests.support.vms import opened

KIND = os.environ["LONGDESK_TEST_MACHINE"]
ALLOWED = (
    "shop.example shop.example:2525 shop.example:8765 shop.example:81 *.shop.test *.office.example "
    f"localhost:8000 {SHOP}:8080 rebound.example:9000 special.example dev.example:8001"
).split()
PASSWORD = "pass-w0rd"
PROXY_SETTINGS = f"""
Listen {PROXY}
Port 3128
BasicAuth ann {PASSWORD}
ConnectPort 443
ConnectPort 2525
ConnectPort 8765
"""


@pytest.fixture(scope="module")
def net(no_real_models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("net")
    tls = world.company_certificates(folder)
    net = SimpleNamespace(asked=world.serve_names(), told=[], folder=folder)
    net.shop, net.secure = Site(SHOP, 80), Site(SHOP, 443, tls)
    net.open = [Site(SHOP, 8080), Site("::1", 8000), Site("127.0.0.1", 8001)]
    places = [(OTHER, 80), (OTHER, 443), (SHOP, 8081), ("127.0.0.1", 9000), (LINK_LOCAL, 80)]
    net.closed = [Site(*place) for place in places]
    world.in_background(serve(lambda link: link.send(link.recv() * 2), SHOP, 8765).serve_forever)
    mail = socket.create_server((SHOP, 2525))
    world.in_background(lambda: [each.send(b"220 hello\n") for each, _ in iter(mail.accept, None)])
    settings = {"timezone": "Pacific/Auckland", "locale": "de_AT", "notify": net.told.append}
    with (
        pytest.MonkeyPatch.context() as patch,
        opened(folder, KIND, allow=tuple(ALLOWED), **settings) as net.machine,
    ):
        if KIND.startswith("container"):
            use_engine(patch, KIND.partition("@")[2])
        patch.setenv("SSL_CERT_FILE", str(folder / "company.pem"))
        net.machine.start()
        yield net


@pytest.fixture
def sh(net):
    """Gives what a command printed. Afterwards, nothing that is not allowed has been reached."""
    net.machine.take_refusals()
    for seen in (net.asked, net.told, net.shop.requests, net.secure.requests):
        seen.clear()
    yield lambda command, **how: net.machine.start().shell.run(command, timeout=60, **how).stdout
    assert [site.connections for site in net.closed] == [0] * len(net.closed)


@pytest.fixture
def proxy(net, monkeypatch):
    (settings := net.folder / "proxy.conf").write_text(PROXY_SETTINGS)
    log = net.folder / "proxy.log"
    with log.open("w") as output:
        process = subprocess.Popen(["tinyproxy", "-d", "-c", settings], stdout=output)
    for name in ("http_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://ann:{PASSWORD.replace('-', '%2D')}@{PROXY}:3128/")
    try:
        eventually(lambda: "main loop" in log.read_text())
        yield log.read_text
    finally:
        process.kill()
        process.wait()


def expect_refused(net, *wanted):
    found = {}

    def so_far():
        found.update({str(each.destination): each.reason for each in net.machine.take_refusals()})
        return sorted(found)

    eventually(so_far, sorted(wanted))
    return found


def raw(host, port, text=""):
    """A program that knows nothing of proxies."""
    return f"(exec 3<>/dev/tcp/{host}/{port} && printf '{text}' >&3 && head -n 1 <&3); "


def test_allowed_hosts_answer_under_their_own_addresses(net, sh):
    sites = f"shop.example https://shop.example WWW.shop.test. localhost:8000 {SHOP}:8080"
    assert sh(f"curl -s {sites} dev.example:8001") == "hello" * 6
    assert net.open[1].requests[-1][0] == "localhost:8000"
    assert sh("curl -s https://shop.example", clean=True) == "hello"
    assert sh(raw("shop.example", 2525)) == "220 hello\n"
    assert net.machine.take_refusals() == net.told == []
    ports = net.machine.start().processes.listing().ports
    assert not [address for _, address, *_ in ports if address.startswith("198.")]


def test_uploads_and_downloads_arrive_whole(net, sh):
    send = "curl -s --data-binary @big -H Expect: shop.example https://shop.example shop.example"
    assert (
        sh(f"head -c 2000000 /dev/urandom > big; {send} | cmp - <(cat big big big); echo $?")
        == "0\n"
    )


def test_the_rest_is_refused_and_named_once(net, sh):
    sites = f"other.example https://other.example shop.example:8081 {OTHER} {SHOP} localhost:9000"
    moved = "-L shop.example/go/http://other.example/x"
    assert sh(f"curl -s {sites} shop.test localhost:9999 {moved}; {raw(OTHER, 443)}") == ""
    others = ("other.example", "shop.example:8081", "localhost:9000", "shop.test")
    expect_refused(net, *others, OTHER, SHOP)


def test_a_look_up_goes_no_further(net, sh):
    direct = (
        f"printf '\\1\\1\\1\\0\\0\\1\\0\\0\\0\\0\\0\\0\\4data\\0\\0\\1\\0\\1' >/dev/udp/{PROXY}/53"
    )
    found = sh(f"{direct}; getent ahostsv4 data.other.example data.shop.test shop.example")
    assert len({line.split()[0] for line in found.splitlines()}) == 3
    assert net.asked == net.machine.take_refusals() == []


def test_another_site_at_an_allowed_address_is_refused(net, sh):
    fronts = "--connect-to ::shop.example: shop.example http://one.example https://two.example"
    assert sh(f"curl -sk {fronts}") == "hello"
    kept_alive = "shop.example --next -s -H 'Host: three.example' shop.example"
    assert sh(f"curl -s {kept_alive}") == "hello"
    expect_refused(net, "one.example", "two.example", "three.example")
    assert {host for host, *_ in net.shop.requests + net.secure.requests} == {"shop.example"}


def test_a_name_does_not_open_the_host_or_its_private_network(net, sh):
    assert sh("curl -s rebound.example:9000 special.example wiki.office.example") == ""
    reasons = expect_refused(net, "localhost:9000", LINK_LOCAL, "wiki.office.example")
    assert all(reasons.values()) and net.shop.requests == []
    net.machine.allow(Destination.parse("wiki.office.example"))
    assert sh("curl -s wiki.office.example") == "hello"


def test_the_list_grows_at_once(net, sh):
    Site("127.0.0.1", 8002), Site(SIX, 80)
    assert sh("curl -s later.example localhost:8002") == ""
    for wanted in expect_refused(net, "later.example", "localhost:8002"):
        net.machine.allow(Destination.parse(wanted))
    assert sh("curl -s later.example localhost:8002 localhost:8000") == "hello" * 3
    if KIND == "qemu" or sh("cat /proc/sys/net/ipv6/conf/lo/disable_ipv6") == "1\n":
        with pytest.raises(MachineError, match="IPv6"):
            net.machine.allow(Destination(SIX))
    else:
        net.machine.allow(Destination(SIX))
        assert sh(f"curl -s [{SIX}]") == "hello"


def test_a_host_that_is_down_is_told_of_once(net, sh):
    assert sh("curl -s shop.example:81 shop.example:81") == ""
    assert len(net.told) == 1 and "shop.example:81" in net.told[0]


def test_a_companys_proxy_is_used_and_its_password_stays_outside(net, sh, proxy, monkeypatch):
    post = "curl -s -d body shop.example/a shop.example/b https://shop.example"
    assert sh(f"{post}; curl -s localhost:8000; {raw('shop.example', 2525)}") == (
        "body" * 3 + "hello220 hello\n"
    )
    assert all(text in proxy() for text in ("http://shop.example/b", "CONNECT shop.example:443"))
    assert sh("curl -s other.example; curl -si -X TRACE -H 'Max-Forwards: 0' shop.example") == ""
    monkeypatch.setenv("no_proxy", "localhost, *.shop.test,192.0.2.0/24")
    assert sh(f"curl -s www.shop.test {SHOP}:8080") == "hello" * 2
    assert not any(text in proxy() for text in ("other.example", "shop.test", ":8080", ":8000"))
    seen = sh("env; cat /etc/ssl/certs/ca-certificates.crt") + "".join(
        str(headers) for _, _, headers, _ in net.shop.requests
    )
    login = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    assert not any(text in seen for text in ("w0rd", login, "PRIVATE KEY"))
    monkeypatch.setenv("HTTPS_PROXY", f"ann:mistaken@{PROXY}:3128")
    assert sh("curl -s https://shop.example") == ""
    assert "proxy answered 40" in net.told[0] and "mistaken" not in net.told[0]


def test_the_guest_has_the_users_zone_and_locale_and_checks_keep_their_own(sh):
    show = "date -d @1796256000 '+%x %H %Z'; printf '%.1f\\n' 2; ls /none 2>&1"
    assert sh(show).startswith("2026-12-03 13 NZDT\n2,0\nls: cannot")
    points = "printf '1.25\\n1.5\\n' | sort -rn | awk '{ print sum += $1 }'"
    assert sh(points) == "1.5\n2.75\n"
    assert sh(show, clean=True).startswith("12/03/26 13 NZDT\n2.0\n")


def test_the_office_app_reads_numbers_and_dates_as_the_user_does(sh):
    convert = "soffice --headless --infilter=CSV:9,34,76,1,,0,false,true --convert-to fods in.csv"
    found = sh(f"printf '1,5\\t03.12.2026' > in.csv; {convert}; cat in.fods")
    assert 'office:value="1.5"' in found and 'date-value="2026-12-03"' in found


SCRIPT = """<script>
const link = new WebSocket("ws://shop.example:8765");
link.onopen = () => link.send("echo");
link.onmessage = async ({data}) => {
  const tried = url => fetch(url, {mode: "no-cors"}).then(() => "reached", () => "refused");
  const sites = await Promise.all(["https://shop.example", "https://other.example"].map(tried));
  const day = new Date(1796256000000).toLocaleString();
  document.title = [data, ...sites, navigator.onLine, navigator.language, day].join(" ") + ";";
};
</script>"""


@pytest.mark.parametrize("through_proxy", [False, True])
def test_the_browser_app_has_all_that_and_its_own_calls_are_no_refusals(
    net, sh, request, through_proxy
):
    log = request.getfixturevalue("proxy") if through_proxy else None
    computer = net.machine.start()
    page = quote(SCRIPT.replace("echo", word := "far" if log else "near"))
    computer.shell.launch(f"chromium http://localhost:8000/page/{page}")

    def titles():
        return [
            each.title.split(";")[0] for each in computer.desktop().windows() if word in each.title
        ]

    shown = f"{word * 2} reached refused true de-AT 3.12.2026, 13:00:00"
    eventually(titles, [shown], 60 * computer.slowness)
    expect_refused(net, "other.example")
    assert not log or "CONNECT shop.example:8765" in log()
