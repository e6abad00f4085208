"""The command on single files."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import COMMAND, dark, daylit_command, errors_in, ffmpeg, gap, lit, load, save, visible_files

import daylit


@pytest.fixture
def photo(tmp_path):
    return save(tmp_path / "photo.png", dark())


def test_it_writes_beside_the_input_what_python_returns(photo):
    original = photo.read_bytes()
    done = daylit_command("fix", photo, "--exposure", "-0.5", "--white-balance", "120,110,100", "--denoise", "0.5")
    assert "photo-daylit.png: corrected" in done.stdout
    assert (
        load(photo.with_name("photo-daylit.png"))
        == daylit.fix(dark(), exposure=-0.5, white_balance=(120, 110, 100), denoise=0.5)
    ).all()
    assert photo.read_bytes() == original
    assert visible_files(photo.parent) == ["photo-daylit.png", "photo.png"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(None, "no such file"), (b"", "empty"), (b"some words", "not a photo"), (b"\xff\xd8\xff\xe0", "cut short")],
)
def test_a_bad_file_gets_one_line_and_status_1(contents, cause, tmp_path):
    if contents is not None:
        (tmp_path / "a.jpg").write_bytes(contents)
    [line] = errors_in(daylit_command("fix", tmp_path / "a.jpg", status=1))
    assert line.startswith(f"daylit: {tmp_path / 'a.jpg'}: ")
    assert cause in line
    assert not list(tmp_path.glob("*daylit*"))


@pytest.mark.parametrize(
    "wrong",
    [
        ["--strength", "3"],
        ["--format", "psd"],
        ["--nonsense"],
        ["--report", "r.txt"],
        ["-o", "a.psd"],
        ["-o", "a.png", "--format", "jpg"],
    ],
)
def test_wrong_usage_has_status_2(wrong, photo):
    daylit_command("fix", photo, *wrong, status=2, cwd=photo.parent)
    assert visible_files(photo.parent) == ["photo.png"]


def test_an_input_is_never_replaced(photo):
    original, link = photo.read_bytes(), photo.with_name("link.png")
    link.symlink_to(photo)
    for destination in (photo, link):
        with pytest.raises(daylit.FileError, match="never replaced"):
            daylit.fix_file(photo, destination, overwrite=True)
    assert photo.read_bytes() == original


def test_only_its_own_unedited_output_is_replaced_unasked(photo):
    output = daylit.fix_file(photo).destination
    daylit.fix_file(photo, exposure=1)
    output.write_bytes(b"edited")
    with pytest.raises(daylit.FileError, match="--overwrite"):
        daylit.fix_file(photo)
    assert output.read_bytes() == b"edited"
    assert (load(daylit.fix_file(photo, overwrite=True).destination) == daylit.fix(dark())).all()


def test_inspect_reports_draws_and_saves_a_correction_that_fix_applies(photo):
    folder = photo.parent
    found = json.loads(
        daylit_command("inspect", photo, "--json", "-o", folder / "sheet.jpg", "--save", folder / "c.json").stdout
    )
    assert (found["width"], found["height"]) == (192, 128)
    assert 2 < found["lift"] < 4
    assert load(folder / "sheet.jpg").shape[1] > 3 * 192
    other = save(folder / "other.png", lit(dark(), -1))
    daylit_command("fix", other, "--correction", folder / "c.json", "--denoise", 0)
    assert (load(folder / "other-daylit.png") == daylit.estimate(dark(), denoise=0).apply(load(other))).all()


def test_ffmpeg_gets_the_global_correction_from_the_cube(photo):
    daylit_command("lut", photo, "-o", photo.with_name("look.cube"), "--warmth", 0.3)
    ffmpeg("-i", photo, "-vf", f"lut3d={photo.with_name('look.cube')}", photo.with_name("graded.png"))
    differences = gap(load(photo.with_name("graded.png")), daylit.fix(dark(), smoothness=1, denoise=0, warmth=0.3))
    assert differences.mean() < 1
    assert np.quantile(differences, 0.99) < 3


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "a.raf").write_bytes(b"FUJIFILMCCD-RAW" + bytes(200))
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(daylit.FileError, match=r'a\.raf: .*pip install "\.\[raw\]"'):
        daylit.fix_file(tmp_path / "a.raf")


@pytest.mark.parametrize(
    "command",
    [
        ["fix", "--report", "index.html"],
        ["inspect", "--save", "mine.json"],
        ["inspect", "-o", "mine.png"],
        ["lut", "--size", "2", "-o", "mine.cube"],
    ],
)
def test_a_users_file_is_refused_and_daylits_own_is_replaced(command, photo):
    (mine := photo.with_name(command[-1])).write_text("mine")
    assert "--overwrite" in daylit_command(*command, photo, status=1, cwd=photo.parent).stderr
    assert (mine.read_text(), len(visible_files(photo.parent))) == ("mine", 2)
    mine.unlink()
    for exposure in (1, 2):
        daylit_command(*command, photo, "--exposure", exposure, cwd=photo.parent)


def test_a_typed_default_overrides_a_saved_correction_which_no_report_replaces(photo):
    daylit.estimate(dark(), strength=0.2, exposure=0.5).save(saved := photo.with_name("light.json"))
    done = daylit_command("fix", photo, "--correction", saved, "--report", saved, "--overwrite", status=1)
    assert "never replaced" in done.stderr
    daylit_command("fix", photo, "--correction", saved, "--strength", 1)
    assert (load(photo.with_name("photo-daylit.png")) == daylit.fix(dark(), exposure=0.5)).all()


def test_a_photo_goes_through_pipes_as_it_does_through_files(photo):
    def piped(*arguments, data=b""):
        command = [*COMMAND, "fix", *arguments]
        return subprocess.run(command, input=data, capture_output=True, cwd=photo.parent)

    expected = daylit.fix_file(photo, photo.with_name("expected.jpg")).destination.read_bytes()
    assert piped("-", "-o", "-", "--format", "jpg", data=photo.read_bytes()).stdout == expected
    assert piped("photo.png", "-o", "-", "--format", "jpg").stdout == expected
    assert piped("-", "-o", "out.jpg", data=photo.read_bytes()).stdout == b"- -> out.jpg: corrected\n"
    assert photo.with_name("out.jpg").read_bytes() == expected
    refused = piped("-", data=b"some words")
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert b"standard input: not a photo" in refused.stderr
    assert visible_files(photo.parent) == ["expected.jpg", "out.jpg", "photo.png"]
