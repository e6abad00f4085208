"""The HTTP API, against a real server on 127.0.0.1."""

import mimetypes
import select
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from browsing import Server
from builders import encoded
from helpers import dark, daylit_command
from starlette.testclient import TestClient

import daylit
from daylit.web.limits import Limits
from daylit.web.server import create_app, run

PHOTO = encoded(dark())


@contextmanager
def serving(*arguments):
    with Server("serve", *arguments) as server, server.client() as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with serving("--max-upload", "3", "--max-megapixels", "2") as client:
        yield client


def post(client, data=PHOTO, name="a.jpg", path="/v1/fix", headers=None, **options):
    return client.post(path, files={"file": (name, data)}, data=options, headers=headers)


def test_fix_returns_what_the_command_writes(client, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PHOTO)
    response = post(client, exposure="0.5", white_balance="grey-world", format="png")
    assert (
        response.content
        == daylit.fix_file(
            tmp_path / "a.jpg", exposure=0.5, white_balance="grey-world", format="png"
        ).destination.read_bytes()
    )
    assert response.headers["content-type"] == "image/png"
    assert 'filename="a-daylit.png"' in response.headers["content-disposition"]


def test_estimate_returns_a_correction_that_loads(client, tmp_path):
    (tmp_path / "c.json").write_bytes(post(client, encoded(dark(), "PNG"), path="/v1/estimate").content)
    assert (daylit.Correction.load(tmp_path / "c.json").apply(dark()) == daylit.fix(dark())).all()


@pytest.mark.parametrize(
    ("request_parts", "status", "message"),
    [
        ({"data": b"words"}, 415, "a.jpg: not a photo"),
        ({"data": PHOTO[:900]}, 415, "cut short"),
        ({"data": encoded(dark((2000, 1100)))}, 413, "megapixels"),
        ({"strength": "7"}, 422, "strength must be a number from 0 to 1"),
        ({"white_balance": str(daylit.__path__[0]) + "/weights/illuminant.onnx"}, 422, "white_balance must be"),
        ({"model": "look.onnx"}, 422, "unknown option"),
        ({"max_megapixels": "900"}, 422, "unknown option"),
        ({"headers": {"Origin": "https://other.example"}}, 403, "another site"),
        ({"headers": {"Origin": "null"}}, 403, "another site"),
        ({"headers": {"Sec-Fetch-Site": "cross-site"}}, 403, "another site"),
        ({"headers": {"Host": "other.example"}}, 403, "host"),
    ],
)
def test_refusals_have_their_status_and_a_clear_message(client, request_parts, status, message):
    response = post(client, **request_parts)
    assert (response.status_code, message in response.json()["detail"]) == (status, True)


def opened_post(client, length, more=""):
    """Send a request's head and none of its body."""
    address = urlsplit(str(client.base_url))
    connection = socket.create_connection((address.hostname, address.port), 30)
    head = (
        f"POST /v1/fix HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: multipart/form-data; boundary=x\r\n"
        f"Content-Length: {length}\r\n{more}\r\n"
    )
    connection.sendall(head.encode())
    return connection


def test_too_large_is_refused_before_the_body_is_read(client):
    with opened_post(client, 10**9) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunks = iter([b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n', *[bytes(2**20)] * 3])
    assert (
        client.post("/v1/fix", content=chunks, headers={"Content-Type": "multipart/form-data; boundary=x"}).status_code
        == 413
    )


def test_a_token_is_required_and_a_full_queue_says_when_to_return():
    with serving("--token", "secret", "--queue", "1") as client:
        assert [
            post(client, headers={"Authorization": f"Bearer {token}"}).status_code for token in ("wrong", "secret")
        ] == [401, 200]
        with opened_post(client, 1000, "Authorization: Bearer secret\r\nExpect: 100-continue\r\n") as connection:
            assert connection.recv(12) == b"HTTP/1.1 100"
            response = post(client, headers={"Authorization": "Bearer secret"})
            assert (response.status_code, response.headers["retry-after"]) == (503, "2")
            assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize("trickle", [b"", b"\r\n"])
def test_a_stalled_upload_gives_up_its_place_in_the_queue(trickle):
    with serving("--queue", "1", "--max-idle", "1") as client, opened_post(client, 10**6) as connection:
        while not select.select([connection], [], [], 0.1)[0]:
            connection.sendall(trickle)
        assert connection.recv(12) == b"HTTP/1.1 408"
        assert post(client).status_code == 200


def test_a_slow_upload_that_keeps_coming_is_taken():
    def slowly(body):
        for start in range(0, len(body), 4000):
            time.sleep(0.1)
            yield body[start : start + 4000]

    request = httpx.Request("POST", "/", files={"file": ("a.jpg", PHOTO + bytes(80_000))})
    with serving("--max-idle", "1") as client:
        headers = {"Content-Type": request.headers["Content-Type"]}
        assert client.post("/v1/fix", content=slowly(request.read()), headers=headers).status_code == 200


def test_another_host_is_refused_without_a_token():
    assert "needs a token" in daylit_command("serve", "--host", "127.0.0.2", "--no-browser", status=2).stderr


def test_an_upload_is_its_sender_s_alone_and_its_name_stays_text(client):
    mine, theirs = ({"Daylit-Page": letter * 32} for letter in "ab")
    key = post(client, name="../../é\r\n;.jpg", path="/page/photos", headers=mine).json()["key"]
    assert client.get(f"/page/photos/{key}/file", headers=theirs).status_code == 404
    offered = client.get(f"/page/photos/{key}/file", headers=mine).headers["content-disposition"]
    assert (offered.count(";"), "/" in offered, "%2F" in offered) == (2, False, False)


def test_scripts_have_their_own_type_whatever_the_system_says(monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    client = TestClient(create_app("serve", [], Limits(), "127.0.0.1", None), "http://127.0.0.1")
    assert client.get("/static/shared/editor.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/static/%2e%2e/server.py").status_code == 404


def test_the_browser_gets_the_token_once_and_not_on_its_command_line(monkeypatch):
    app, opened = create_app("serve", [], Limits(), "127.0.0.1", "a+b"), []
    monkeypatch.setattr("webbrowser.open", opened.append)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    run(app, None, "http://127.0.0.1/", "a+b", open_browser=True)
    places = [TestClient(app).get(opened[0], follow_redirects=False).headers["location"] for _ in range(2)]
    assert (places, "a+b" in opened[0]) == (["/#token=a%2Bb", "/"], False)


def test_the_api_keeps_to_its_openapi_document(client, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    arguments = ["run", f"{client.base_url}openapi.json", "--checks", checks, "--max-examples", "25", "--seed", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout
    assert "Tested: 3" in done.stdout
