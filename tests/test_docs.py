"""The docs' examples run, and their links lead somewhere."""

import io
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from builders import clip
from fastapi.testclient import TestClient
from helpers import COMMAND, dark, gap, good, lit, load, save
from typer.testing import CliRunner

import daylit
from daylit.cli import app
from daylit.pixels.types import from_unit, to_unit
from daylit.settings import FileSettings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(python|sh)\n", page.read_text())]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    for name in ("photo.jpg", "trip/a.jpg", "trip/b.png"):
        save(tmp_path / name, dark())
    clip(tmp_path / "clip.mp4", [dark()] * 3)
    (tmp_path / "camera").mkdir()
    for number in range(3):
        photo = good()[100 * number :][:128, :128]
        save(tmp_path / "before" / f"{number}.png", photo)
        save(tmp_path / "after" / f"{number}.png", lit(photo, -1))
        np.save(tmp_path / "camera" / f"{number}.npy", photo / 255)
    (tmp_path / "camera" / "labels.csv").write_text("file,r,g,b\n0,1,1,1\n1,1,1,1\n2,1,1,1\n")


def check_the_exported_enhancer_matches_fix_at_any_size():
    session = onnxruntime.InferenceSession("enhancer.onnx")
    barred = np.pad(dark(), [(30, 30), (0, 0), (0, 0)])
    for shot in (lit(good(), -1, (1, 0.55, 0.2)), barred, good()[:301], 0 * dark() + 2):
        [result] = session.run(None, {session.get_inputs()[0].name: to_unit(shot).transpose(2, 0, 1)[None]})
        assert gap(from_unit(result[0].transpose(1, 2, 0)), daylit.fix(shot, denoise=0)).max() < 1.5


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, files):
    names, ran = {}, 0
    for language, code in re.findall("```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
            ran += 1
        for line in re.findall("^daylit (.*)", code, re.MULTILINE):
            result = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            ran += 1
        for line in re.findall(r"^cat .*\| daylit .*", code, re.MULTILINE):
            subprocess.run(line.replace("daylit", shlex.join(COMMAND), 1), shell=True, check=True)
            assert load(line.split("> ")[1]).mean() > 1.5 * dark().mean()
    assert ran
    if page.name == "recipes.md":
        check_the_exported_enhancer_matches_fix_at_any_size()
        answer = TestClient(names["app"]).post("/photos", files={"file": Path("photo.jpg").read_bytes()})
        assert load(io.BytesIO(answer.content)).mean() > 1.5 * dark().mean()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    assert [
        link for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()) if not (page.parent / link).exists()
    ] == []


def test_every_option_is_documented():
    text = (ROOT / "docs" / "command-line.md").read_text()
    assert [name for name in FileSettings.names() if f"`{name}`" not in text] == []
