"""`daylit inspect` on folders and videos, and `daylit lut` on videos."""

import json

import av
import numpy as np
import pytest
from builders import clip
from helpers import dark, daylit_command, save

import daylit


def test_inspect_lists_a_folder_in_order_and_goes_on_past_a_bad_file(tmp_path):
    save(tmp_path / "fam" / "sub" / "a.png", dark())
    save(tmp_path / "fam" / "c.gif", dark())
    clip(tmp_path / "fam" / "b.mp4", [dark()] * 3)
    (tmp_path / "fam" / "bad.jpg").write_text("words")
    done = daylit_command("inspect", "fam", "--json", status=1, cwd=tmp_path)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(one["input"], one.get("verdict")) for one in found] == [
        ("fam/b.mp4", "correct"),
        ("fam/bad.jpg", None),
        ("fam/c.gif", "leave"),
        ("fam/sub/a.png", "correct"),
    ]
    assert "fam/bad.jpg: not a photo" in done.stderr
    assert found[3]["change"] == pytest.approx(daylit.fix_file(tmp_path / "fam/sub/a.png", tmp_path).change, abs=0.01)
    assert "correct: 2" in daylit_command("inspect", tmp_path / "fam", status=1).stdout
    assert "one photo" in daylit_command("inspect", tmp_path / "fam", "--save", "a.json", status=2).stderr
    assert not (tmp_path / "fam-daylit").exists()


def test_a_video_s_table_and_findings_are_those_of_its_body_and_not_of_its_fades(tmp_path):
    black = np.zeros_like(dark())
    video = clip(tmp_path / "a.mp4", [black] * 4 + [dark()] * 16 + [black] * 2)
    before, after = (
        [frame.to_ndarray(format="rgb24") for frame in av.open(path).decode(video=0)][12]
        for path in (video, daylit.fix_file(video, denoise=0).destination)
    )
    daylit_command("lut", video, "--size", 33)
    table = np.loadtxt(tmp_path / "a-daylit.cube", skiprows=2).reshape(33, 33, 33, 3)
    red, green, blue = np.rint(before / 255 * 32).astype(int).transpose(2, 0, 1)
    assert 255 * table[blue, green, red].mean() == pytest.approx(after.mean(), abs=4)
    found = json.loads(daylit_command("inspect", video, "--json", "-o", tmp_path / "sheet.jpg").stdout)
    assert (found["format"], found["width"], found["lift"] > 1) == ("video", 192, True)
