"""Awkward places, names and limits: nothing is lost, leaked, or passed over in silence."""

import os
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, dark, daylit_command, errors_in, ffmpeg, load, save, visible_files
from runs import fix, injecting, library, posix, summary

import daylit
from daylit.jobs import file
from daylit.jobs.planning.output_names import format_for

pytestmark = pytest.mark.usefixtures("here")


def clip(name, frames=3):
    ffmpeg("-loop", 1, "-i", save(Path("frame.png"), dark()), "-frames:v", frames, "-pix_fmt", "yuv420p", name)
    return Path(name)


def mode(path):
    return Path(path).stat().st_mode & 0o777


@posix
@pytest.mark.parametrize("link, target", [("in/z/keep.jpg", "out/sub/0.jpg"), ("in/z/kept", "out/sub")])
def test_an_input_that_is_reached_by_a_later_link_is_not_overwritten(link, target):
    library(Path("in/sub"), 1)
    kept = save(Path("out/sub/0.jpg"), dark()[::-1]).read_bytes()
    Path("in/z").mkdir()
    Path(link).symlink_to(Path(target).absolute())
    assert "never replaced" in fix("in", output="out", overwrite=True)[0].note
    assert Path("out/sub/0.jpg").read_bytes() == kept


@posix
def test_a_pipe_is_neither_replaced_nor_waited_for():
    [photo] = library(Path("in"), 1)
    os.mkfifo("in/p.jpg")
    assert "only a regular file" in fix(photo, output="in/p.jpg", overwrite=True)[0].note
    assert "not a regular file" in fix("in/p.jpg")[0].note
    assert summary(fix("in"))[1] == ("p.jpg", "passed over", None)
    assert Path("in/p.jpg").is_fifo()


def test_a_file_that_is_saved_while_a_video_is_encoded_is_kept(monkeypatch):
    from daylit.jobs import fix_video

    def encode(*arguments, real=fix_video.fix_video):
        Path("out.mp4").write_text("theirs")
        return real(*arguments)

    monkeypatch.setattr(fix_video, "fix_video", encode)
    assert "while daylit worked" in fix(clip("a.mp4"), output="out.mp4")[0].note
    assert Path("out.mp4").read_text() == "theirs"
    assert not list(Path().glob("*.part"))


@pytest.mark.parametrize("format", [None, "jpg"])
def test_a_developed_picture_is_not_given_a_raw_files_name(format):
    with pytest.raises(daylit.OptionError):
        format_for(Path("a.dng"), Path("x.dng"), format, is_raw=True)
    assert format_for(Path("a.tif"), Path("x.tif"), None, is_raw=True) == "tif"


@posix
def test_nothing_is_more_readable_than_what_it_was_made_from():
    library(Path("in"), 1), library(Path("in/private/deep"), 1)
    Path("in/private").chmod(0o700)
    daylit_command("fix", "in", "-o", "out", "--report", "r.html", "--report", "r.jsonl", umask=0o022)
    assert list(map(mode, ["out", "out/0.jpg", "out/private"])) == [0o755, 0o644, 0o700]
    assert set(map(mode, ["out/private/deep/0.jpg", "out/.daylit.sqlite", "r.html", "r.jsonl"])) == {0o600}


def test_a_dry_run_opens_videos():
    Path("cut.mp4").write_bytes(clip("a.mp4").read_bytes()[:600])
    assert [one.status for one in fix("a.mp4", "cut.mp4", dry_run=True, exposure=0.5)] == ["corrected", "failed"]
    assert visible_files(Path()) == ["a.mp4", "cut.mp4", "frame.png"]


def test_match_does_not_balance_again_what_a_method_balanced_in_development(monkeypatch):
    from dataclasses import replace

    from daylit.jobs.running import matching

    def as_raw(*arguments):
        opened = file_open(*arguments)
        return replace(opened, options=opened.options.changed(white_balance="off"))

    library(Path("in"), 2)
    fix("in", output="off", match=True, white_balance="off")
    file_open = matching.open_photo
    monkeypatch.setattr(matching, "open_photo", as_raw)
    monkeypatch.setattr(matching, "in_workers", lambda work, tasks, _: ((task, work(task)) for task in tasks))
    fix("in", output="named", match=True, white_balance="grey-world")
    assert (load("named/1.jpg") == load("off/1.jpg")).all()


@posix
def test_a_worker_stops_when_the_command_is_killed(here):
    library(Path("in"), 2)
    stall = """import pathlib, sys, time
def hook(event, what):
    if event == 'os.utime':
        pathlib.Path('stalled').write_text('')
        while True:
            time.sleep(0.01)
sys.addaudithook(hook)"""
    run = subprocess.Popen([*COMMAND, "fix", "in", "--threads", "1"], env=injecting(here, stall))
    while not Path("stalled").exists() and run.poll() is None:
        time.sleep(0.02)
    workers = psutil.Process(run.pid).children()
    run.kill(), run.wait()
    try:
        deadline = time.monotonic() + 30
        while visible_files(Path("in-daylit")) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert visible_files(Path("in-daylit")) == []
    finally:
        for worker in psutil.wait_procs(workers, 1)[1]:
            worker.kill()


@posix
@pytest.mark.parametrize("name", ["x" * 248 + ".jpg", "x" * 251 + ".jpg", "x." + "y" * 250, "é" * 125 + ".jpg"])
def test_the_longest_names(name):
    photo = save(Path("in", name), dark((48, 32)), format="JPEG")
    assert [one.status for one in (*fix("in", format="png"), *fix(photo))] == ["corrected"] * 2
    assert "too long" in fix(name + "z" * 9)[0].note


@posix
def test_folders_nested_deeper_than_pythons_recursion():
    places = [Path(top, *["d"] * depth) for top in ("in", "out") for depth in range(1100)]
    for folder in places[:1100]:
        folder.mkdir()
    save(places[1099] / "a.jpg", dark((48, 32)))
    try:
        assert [fix("in", output="out")[0].status for _ in range(2)] == ["corrected", "up to date"]
    finally:
        subprocess.run(["rm", "-rf", "in", "out"], check=True)  # pytest's own removal recurses


def test_a_forbidden_folder_is_reported_and_the_rest_is_done(monkeypatch):
    def forbidding(real):
        def call(path, *more, **named):
            if "closed" in Path(str(path)).parts[: None if real is scandir else -1]:
                raise PermissionError(13, "Permission denied")
            return real(path, *more, **named)

        return call

    library(Path("in"), 1), library(Path("in/closed"), 1)
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", forbidding(scandir))
    monkeypatch.setattr(os, "stat", forbidding(os.stat))
    assert [one.in_words for one in fix("in")] == ["corrected", "failed; permission denied"]
    assert fix("in/closed/0.jpg")[0].in_words == "failed; permission denied"
    assert "permission denied" in fix("in/0.jpg", output="in/closed/x.jpg")[0].note


@posix
def test_match_under_a_limit_on_the_size_of_files(here):
    library(Path("in"), 2)
    fix("in", output="compiled", match=True)
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"
    assert not errors_in(daylit_command("fix", "in", "--match", env=injecting(here, limit)))


def test_changed_only_writes_no_copies_and_keeps_earlier_outputs_true():
    library(Path("in"), 1)
    Path("in/0.xmp").write_text("<x/>")
    for _ in range(2):
        assert {one.status for one in fix("in", output="out", changed_only=True, strength=0)} == {"unchanged"}
        assert visible_files(Path("out")) == []
    assert [one.status for one in fix("in", output="out", changed_only=True)] == ["corrected", "copied"]
    fix("in", output="out", changed_only=True, strength=0)
    assert Path("out/0.jpg").read_bytes() == Path("in/0.jpg").read_bytes()


def test_changed_only_does_not_judge_a_photo_again_nor_hide_it_from_a_full_run(monkeypatch):
    library(Path("in"), 1)
    fix("in", changed_only=True, strength=0)
    with monkeypatch.context() as patch:
        patch.delattr(file, "fix_photo")
        assert fix("in", changed_only=True, strength=0)[0].status == "unchanged"
    assert fix("in", strength=0)[0].status == "copied"


def test_what_is_excluded_is_reported_and_takes_its_sidecars_along():
    for name in ("a.jpg", "b.PNG", "trip/private/c.jpg", "trip/d.jpg", "2019/e.jpg"):
        save(Path("in", name), dark((48, 32)))
    Path("in/b.xmp").write_text("<x/>")
    outcomes = fix("in", output="out", exclude=["*.png", "private", "in/2019/"])
    assert visible_files(Path("out")) == ["a.jpg", "trip/d.jpg"]
    assert sorted(one.source.name for one in outcomes if "excluded" in one.note) == ["b.PNG", "b.xmp", "c.jpg", "e.jpg"]
    assert [one.status for one in fix("in/b.PNG", exclude=["b.png"])] == ["passed over"] * 2
