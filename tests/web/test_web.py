"""The HTTP API and the page, against a real server on 127.0.0.1."""

import io
import select
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from builders import dng, encoded, still
from helpers import COMMAND, dark, daylit_command, good, lit, load, program, save
from playwright.sync_api import expect, sync_playwright

import daylit
from daylit.web.limits import RefusalError
from daylit.web.store import Store, Upload

PHOTO = encoded(dark())


@contextmanager
def serving(*arguments):
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--no-browser", *arguments], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().split()[3], timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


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
    keys = [
        post(client, name=name, path="/page/photos", headers=mine).json()["key"]
        for name in ("../../é\r\n;.jpg", "x.jpg", "x.jpg")
    ]
    assert client.get(f"/page/photos/{keys[0]}/file", headers=theirs).status_code == 404
    assert client.get(f"/page/photos/{keys[0]}/file", headers=mine).headers["content-disposition"].count(";") == 2
    names = zipfile.ZipFile(
        io.BytesIO(client.post("/page/archive", json={key: {} for key in keys}, headers=mine).content)
    ).namelist()
    assert names[1:] == ["x-daylit.jpg", "x-daylit-2.jpg"]
    assert "/" not in names[0]


def test_the_store_drops_what_was_used_longest_ago():
    store = Store(capacity=250)
    first, second = (store.put("page", Upload("a", bytes(100), None, np.zeros(0), None)) for _ in range(2))
    store.put("page", store.get("page", first))
    assert store.get("page", first)
    with pytest.raises(RefusalError):
        store.get("page", second)


def test_the_api_keeps_to_its_openapi_document(client, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    arguments = ["run", f"{client.base_url}openapi.json", "--checks", checks, "--max-examples", "25", "--seed", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout
    assert "Tested: 3" in done.stdout


@pytest.fixture
def page(client):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, problems = browser.new_page(viewport={"width": 1280, "height": 800}), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "request",
            lambda request: (
                request.url.removeprefix("blob:").startswith(str(client.base_url)) or problems.append(request.url)
            ),
        )
        expect.set_options(timeout=60_000)
        page.goto(str(client.base_url))
        yield page
        browser.close()
        assert problems == []


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=True).click()
    return download.value


def test_the_page_corrects_adjusts_by_keyboard_and_downloads(page, tmp_path):
    photo = save(tmp_path / "<b>dark.jpg", lit(good(), -3))
    (tmp_path / "bad.jpg").write_text("words")
    page.set_input_files(
        "#files", [photo, tmp_path / "bad.jpg", still(tmp_path / "phone.heic"), dng(tmp_path / "camera.dng")]
    )
    expect(page.locator("#strip img")).to_have_count(3)
    expect(page.locator("#strip .failed")).to_contain_text("bad.jpg: not a photo")
    expect(page.locator("#name")).to_have_text("<b>dark.jpg")

    before = load(io.BytesIO(page.locator("#frame").screenshot()))
    page.get_by_role("slider", name="Exposure").focus()
    for _ in range(10):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#command")).to_have_text("daylit fix '<b>dark.jpg' --exposure 0.5")
    after = load(io.BytesIO(page.locator("#frame").screenshot()))
    assert after[:, -200:].mean() > before[:, -200:].mean() + 5
    assert after[:, :200].mean() == pytest.approx(before[:, :200].mean(), abs=0.5)
    assert (
        downloaded(page, "Download").path().read_bytes()
        == daylit.fix_file(photo, exposure=0.5).destination.read_bytes()
    )
    assert "LUT_3D_SIZE" in downloaded(page, ".cube").path().read_text()

    page.get_by_role("button", name="Apply to all").click()
    archive = zipfile.ZipFile(downloaded(page, "All as zip").path())
    assert archive.namelist() == ["<b>dark-daylit.jpg", "phone-daylit.heic", "camera-daylit.jpg"]
    assert (
        archive.read("camera-daylit.jpg")
        == daylit.fix_file(tmp_path / "camera.dng", exposure=0.5).destination.read_bytes()
    )


def test_the_page_picks_grey_divides_zooms_and_fits_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 720})
    page.set_input_files("#files", save(tmp_path / "a.png", lit(good(), -2, (1, 0.7, 0.4))))
    expect(page.locator("#command")).to_have_text("daylit fix a.png")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="Pick grey").click()
    page.locator("#frame").click(position={"x": 250, "y": 40})
    expect(page.locator("#command")).to_contain_text("--white-balance")
    page.locator("#divider").press("Home")
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "0")
    with page.expect_response("**/preview/illumination*"):
        page.get_by_role("button", name="Illumination").press("Enter")
    with page.expect_response("**/full/before*"):
        page.get_by_role("button", name="100%").press("Enter")
    assert page.locator("#frame").bounding_box()["width"] == 512
