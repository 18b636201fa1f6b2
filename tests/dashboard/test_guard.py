import re

import httpx2
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from longdesk.agent.runs import RunStore
from tests.support.stories import finished_run


@pytest.mark.slow
def test_every_route_of_the_api_needs_the_token(api):
    run = finished_run()
    paths = api.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 15
    with httpx2.Client(base_url=api.origin, trust_env=False) as stranger:
        for method, path in routes:
            address = re.sub(r"{\w+}", "1", path.replace("{run_id}", run.id))
            for headers in (
                {},
                {"authorization": "Bearer wrong"},
                {"cookie": f"token={api.token}"},
            ):
                assert stranger.request(method, address, headers=headers).status_code == 401
        assert stranger.get("/api/runs?token=é").status_code == 401
        assert stranger.get(f"/api/runs?token={api.token}").json()[0]["id"] == run.id
        assert stranger.get("/").status_code == stranger.get("/static/main.js").status_code == 200


def test_other_hosts_and_origins_are_refused_even_with_the_token(api):
    for host in ("example.test", "127.0.0.1.example.test", "localhost@example.test"):
        assert api.get("/api/runs", headers={"host": host}).status_code == 403
        assert api.get("/", headers={"host": host}).status_code == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1"):
        refused = api.post("/api/runs", json={"task": "Go"}, headers={"origin": origin})
        assert refused.status_code == 403
    assert RunStore().all() == []
    forwarded = {"host": "localhost:9999", "origin": "http://localhost:9999"}
    assert api.get("/api/runs", headers=forwarded).status_code == 200


@pytest.mark.parametrize("name", ["screen", "changes"])
def test_a_websocket_needs_the_token_and_our_origin(api, name):
    address = api.socket_address(finished_run().id, name)
    for wrong, origin in ((address.partition("?")[0], None), (address, "http://example.test")):
        with pytest.raises(InvalidStatus, match="403"):
            connect(wrong, origin=origin, proxy=None, open_timeout=120)
    with connect(address, origin=api.origin, proxy=None, open_timeout=120) as accepted:
        assert accepted.response.status_code == 101


def test_bodies_are_capped(api):
    run = finished_run()
    json = {"content-type": "application/json"}
    small = api.post(f"/api/runs/{run.id}/resume", content=b" " * 100_000, headers=json)
    assert small.status_code == 413
    unannounced = (b" " * 2**20 for _ in range(90))
    assert api.post("/api/runs", content=unannounced, headers=json).status_code == 413


def test_nothing_outside_a_runs_outputs_and_pictures_is_served(api, tmp_path):
    run = finished_run()
    (tmp_path / "private").write_text("private")
    (run.outputs / "link").symlink_to(tmp_path / "private")
    (run.outputs / "folder").symlink_to(tmp_path)
    not_a_picture = run.journal.blobs.put([b"<script>private</script>"])
    for path in (
        "outputs/link",
        "outputs/folder/private",
        "outputs/..%2Fjournal.sqlite",
        f"outputs/{tmp_path}/private",
        "outputs/Desktop",
        "images/..%2Fjournal.sqlite",
        f"images/{not_a_picture}",
    ):
        assert api.get(f"/api/runs/{run.id}/{path}").status_code == 404, path
    assert api.get("/static/..%2Fserver.py").status_code == 404
    assert [file["path"] for file in api.read(f"/runs/{run.id}/outputs")] == [
        "Desktop/café 表.html"
    ]
    assert b"private" not in api.get(f"/api/runs/{run.id}/outputs.zip").content


@pytest.mark.parametrize("path", ["outputs/Desktop/café 表.html", "report"])
def test_a_download_cannot_run_as_a_page(api, path):
    response = api.get(f"/api/runs/{finished_run().id}/{path}")
    assert "total: 42" in response.text
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment")
    assert response.headers["content-security-policy"].startswith("sandbox")
    assert response.headers["x-content-type-options"] == "nosniff"
