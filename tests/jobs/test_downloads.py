import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from longdesk.agent.jobs.tasks.downloads import fetch_missing
from longdesk.agent.jobs.tasks.evaluator import EvaluatorError
from longdesk.agent.jobs.tasks.task import Task


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(404 if self.path == "/absent" else 200)
        self.send_header("Content-Length", "99" if self.path == "/cut" else "4")
        self.end_headers()
        self.wfile.write(b"data")


@pytest.fixture
def site():
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def task(url, dest="gold.txt", config=()):
    evaluator = {"func": "f", "expected": {"type": "cloud_file", "path": url, "dest": dest}}
    return Task(id="a", instruction="Do.", evaluator=evaluator, config=config, file="a.json")


def test_files_are_fetched_once_into_upstreams_layout(site, tmp_path):
    url = f"{site.url}/my café.txt"
    step = {"type": "download", "parameters": {"files": [{"url": url, "path": "/home/user/in"}]}}
    for _ in range(2):
        fetch_missing(task(f"{site.url}/a%20b", config=[step]), tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        f"{uuid.uuid5(uuid.NAMESPACE_URL, url)}_in": "data",
        "gold.txt": "data",
    }
    assert site.asked == ["/my%20caf%C3%A9.txt", "/a%20b"]


@pytest.mark.parametrize(
    ("url", "dest", "said"),
    [
        ("{site}/absent", "a", "404"),
        ("{site}/cut", "a", "/cut"),
        ("file://{folder}/private", "a", "https"),
        ("{site}/a", "../a", r"\.\./a"),
    ],
)
def test_a_bad_download_leaves_nothing(site, tmp_path, url, dest, said):
    (private := tmp_path / "private").write_text("secret")
    with pytest.raises(EvaluatorError, match=said):
        fetch_missing(task(url.format(site=site.url, folder=tmp_path), dest), tmp_path / "cache")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [private]
