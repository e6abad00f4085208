"""The server of `daylit review`, without a browser."""

import io
import json
import os
import sqlite3
import stat
from contextlib import closing, contextmanager

import httpx
import numpy as np
import pytest
from browsing import Server, eventually
from builders import clip, dng
from helpers import dark, daylit_command, gap, load, save, tag, tags
from PIL import Image, ImageOps

import daylit
from daylit.jobs.judging.decision_store import NAME


class Review:
    def __init__(self, client):
        self.client, self.steps = client, 0

    def photos(self):
        """Every photo by name, once all are judged and written."""

        def is_at_rest():
            self.news = self.client.get("/page/library").json()
            waiting = [photo for photo in self.news["photos"] if photo["state"] == "waiting"]
            return not (self.news["is_listing"] or self.news["behind"] or waiting)

        eventually(is_at_rest)
        return {photo["name"]: photo for photo in self.news["photos"]}

    def decide(self, choice, name, **options):
        photo, self.steps = self.photos()[name], self.steps + 1
        step = {"choice": choice, "photos": {photo["id"]: photo["options"] | options}}
        self.client.put(f"/page/steps/{self.steps}", json=step).raise_for_status()
        return self.photos()[name]


@contextmanager
def reviewing(*arguments):
    with Server("review", *arguments) as server, server.client() as client:
        yield Review(client)


def test_outputs_follow_as_the_last_run_wrote_them_and_an_edited_one_is_kept(tmp_path):
    fam, out = tmp_path / "fam", tmp_path / "out"
    photos = [tag(save(fam / name, dark())) for name in ("a.jpg", "edited.jpg", os.fsdecode(b"\xff.jpg"))]
    save(fam / "hidden" / "b.jpg", dark())
    photos[0].chmod(0o600)
    daylit_command("fix", fam, "-o", out, "--format", "png", "--strip", "--exclude", "hidden")
    edited = save(out / "edited.png", dark()).read_bytes()
    with reviewing(fam, "-o", out) as review:
        assert list(review.photos()) == [photo.name for photo in photos]
        assert review.photos()["a.jpg"]["date"] == "2020-02-03 04:05:06"
        assert review.decide("original", "a.jpg")["state"] == "untouched"
        assert (load(out / "a.png") == load(photos[0])).all()
        assert not [name for name in tags(out / "a.png") if "GPS" in name]
        assert review.decide("keep", photos[2].name)["trouble"] == ""
        assert "edited since" in review.decide("original", "edited.jpg")["trouble"]
    assert (out / "edited.png").read_bytes() == edited
    assert stat.S_IMODE((out / NAME).stat().st_mode) == 0o600
    daylit_command("fix", fam, "-o", out, "--format", "png", "--overwrite")
    assert (load(out / "edited.png") == load(photos[1])).all()


def test_an_output_that_was_stripped_alone_or_by_0_1_0_stays_stripped(tmp_path):
    fam, out = tmp_path / "fam", tmp_path / "out"
    names = ["alone.jpg", "old.jpg", "old-and-whole.jpg"]
    for name in names:
        tag(save(fam / name, dark()))
    daylit_command("fix", fam, "-o", out)
    for name in names[:2]:
        daylit.fix_file(fam / name, out / name, strip=True)
    with closing(sqlite3.connect(out / ".daylit.sqlite")) as record, record:
        record.execute("UPDATE results SET details = json_remove(details, '$.is_stripped') WHERE name >= ?", [b"old"])
    with reviewing(fam, "-o", out) as review:
        assert [review.decide("adjust", name, exposure="1")["trouble"] for name in names] == [""] * 3
    assert ["GPS:GPSLatitude" in tags(out / name) for name in names] == [False, False, True]


@pytest.mark.parametrize("is_copied", [False, True])
def test_what_is_kept_is_what_the_run_made_though_no_estimate_would_give_it(tmp_path, is_copied):
    photo = save(tmp_path / "fam" / "a.png", dark())
    daylit.estimate(dark()[::-1], exposure=-1).save(tmp_path / "light.json")
    daylit_command("fix", photo.parent, "--correction", tmp_path / "light.json")
    shown = (output := tmp_path / "fam-daylit" / "a.png").read_bytes()
    if is_copied:
        os.utime(photo, (1e9, 1e9))
    with reviewing(photo.parent) as review:
        assert review.decide("keep", "a.png")["options"] == {"exposure": "-1"}
    output.unlink()
    daylit_command("fix", photo.parent)
    assert output.read_bytes() == shown


def test_a_raw_file_keeps_its_development_and_a_video_its_options(tmp_path):
    (fam := tmp_path / "fam").mkdir()
    raw, video = dng(fam / "a.dng"), clip(fam / "b.mp4", [dark()] * 3)
    clip(fam / "c.mp4", [dark()] * 3)
    with reviewing(fam) as review:
        review.decide("adjust", "a.dng", white_balance="white-patch", exposure="0.5")
        review.decide("adjust", "b.mp4", warmth="0.5")
        review.decide("original", "c.mp4")
    out = tmp_path / "fam-daylit"
    assert "3 up to date" in daylit_command("fix", fam, "--white-balance", "grey-edge").stdout
    expected = daylit.fix_file(raw, tmp_path / "a.jpg", white_balance="white-patch", exposure=0.5)
    assert (out / "a.jpg").read_bytes() == expected.destination.read_bytes()
    assert (out / "b.mp4").read_bytes() == daylit.fix_file(video, tmp_path, warmth=0.5).destination.read_bytes()
    assert (out / "c.mp4").read_bytes() == (fam / "c.mp4").read_bytes()


def test_a_large_jpeg_is_shown_as_it_will_be_written(tmp_path):
    (exif := Image.Exif())[274] = 6
    photo = save(tmp_path / "fam" / "a.jpg", dark((2400, 1600)), exif=exif, quality=95)
    with reviewing(photo.parent) as review:
        key = review.decide("adjust", "a.jpg", shadows="0.5")["id"]
        answers = [review.client.get(f"/page/photos/{key}/{size}/after?shadows=0.5") for size in ("preview", "full")]
    facts = json.loads(answers[0].headers["daylit-facts"])
    assert (facts["width"], facts["height"]) == (1600, 2400)
    written = ImageOps.exif_transpose(Image.open(tmp_path / "fam-daylit" / "a.jpg"))
    for shown in (load(io.BytesIO(answer.content)) for answer in answers):
        assert gap(shown, np.asarray(written.resize(shown.shape[1::-1]))).mean() < 2.5


def test_a_client_needs_the_token_and_can_name_no_path(tmp_path):
    save(tmp_path / "fam" / "a.png", dark())
    secret = save(tmp_path / "secret.png", dark())
    with reviewing(tmp_path / "fam") as review:
        key, client = review.photos()["a.png"]["id"], review.client
        for path in ("/page/library", f"/page/photos/{key}/pair"):
            assert httpx.get(client.base_url.join(path), trust_env=False).status_code == 401
        for name in ("a.png", "..%2Fsecret.png", str(secret)):
            assert client.get(f"/page/photos/{name}/pair").status_code == 404
        step = {"choice": "keep", "photos": {key: {"white_balance": f"{daylit.__path__[0]}/weights/illuminant.onnx"}}}
        assert client.put("/page/steps/1", json=step).status_code == 422
        assert review.photos()["a.png"]["choice"] == ""


@pytest.mark.parametrize(("name", "message"), [("absent", "no such file"), ("a.png", "is not a folder")])
def test_only_a_folder_is_reviewed(tmp_path, name, message):
    save(tmp_path / "a.png", dark())
    assert message in daylit_command("review", tmp_path / name, "--port", 0, "--no-browser", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
