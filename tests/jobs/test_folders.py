"""Whole folders: mirroring, resuming, reporting, matching, and faults injected on the way."""

import json
import os
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, dark, daylit_command, errors_in, gap, good, lit, load, save, visible_files
from runs import injecting, library, posix

import daylit
from daylit.estimation.series import match_series
from daylit.jobs.outcome import Job
from daylit.jobs.planning.plan import Plan
from daylit.jobs.running import batch
from daylit.settings import FileSettings, PixelSettings


def planned(*inputs, output=None, format=None):
    return {task.source.name: task for _, tasks in Plan(inputs, output, format) for task in tasks}


@posix
def test_the_tree_is_mirrored_without_clutter_loops_or_its_own_output(tmp_path):
    source = tmp_path / "in"
    names = ["a.JPG", "trip/é 1.png", "trip/deep/-x.jpg", "new\nline.jpg", os.fsdecode(b"\xff.jpg"), "<b>.jpg"]
    for name in [*names, "._a.jpg", ".hidden/b.jpg", "@eaDir/c.jpg"]:
        save(source / name, dark())
    save(source / "no extension", dark(), format="JPEG")
    (source / "notes.txt").write_text("words")
    (source / "a.JPG.xmp").write_text("<x/>")
    (source / "bad.jpg").write_text("words")
    (source / "trip" / "loop").symlink_to(source)
    reports = ["--report", tmp_path / "r.jsonl", "--report", tmp_path / "r.html"]
    done = daylit_command("fix", source, "-o", source / "out", *reports, status=1)
    assert visible_files(source / "out") == sorted([*names, "no extension", "a.JPG.xmp"])
    assert "7 corrected, 1 " in done.stdout
    assert [line for line in errors_in(done) if "bad.jpg" in line] == errors_in(done)
    lines = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert sorted(line["status"] for line in lines) == ["copied", *["corrected"] * 7, "failed", *["passed over"] * 5]
    assert "5 passed over (not handled: 3 hidden, 1 .txt, 1 link to a folder)" in done.stdout
    page = (tmp_path / "r.html").read_text()
    assert page.count("<img") == 14
    assert "&lt;b&gt;.jpg" in page
    assert "<b>" not in page
    assert all(name in page for name in ("notes.txt", "._a.jpg", ".hidden/b.jpg", "@eaDir/c.jpg", "trip/loop"))
    assert "8 up to date" in daylit_command("fix", source, "-o", source / "out", status=1).stdout


def test_two_inputs_never_share_an_output(tmp_path):
    for name in ("a.jpg", "a.png", "A.tif", "a-png.jpg", "a.png.xmp", "sub/a.jpg"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).touch()
    tasks = [task for _, tasks in Plan([tmp_path / "in"], None, "jpg") for task in tasks]
    names = {task.source.name: task.destination.name for task in tasks}
    assert len({str(task.destination).casefold() for task in tasks}) == 6
    assert (names["a.jpg"], names["a.png.xmp"]) == ("a.jpg", names["a.png"] + ".xmp")
    loose = [
        task
        for _, tasks in Plan([tmp_path / "in/a.jpg", tmp_path / "in/sub/a.jpg"], tmp_path / "out", None)
        for task in tasks
    ]
    assert [task.destination.name for task in loose] == ["a.jpg", "a-2.jpg"]


def test_no_output_lands_on_an_input(tmp_path):
    library(tmp_path / "in" / "in", 1)
    with pytest.raises(daylit.OptionError, match="never replaced"):
        planned(tmp_path / "in", output=tmp_path / "in" / ".." / "in")
    assert "never replaced" in planned(tmp_path / "in", output=tmp_path)["0.jpg"].refusal
    first, second = save(tmp_path / "a.jpg", dark()), save(tmp_path / "a-daylit.jpg", dark())
    assert "never replaced" in planned(first, second)["a.jpg"].refusal


def test_a_rerun_does_only_what_is_missing_or_stale_and_spares_edits(tmp_path):
    photos, out = library(tmp_path / "in", 4), tmp_path / "in-daylit"
    assert "4 corrected" in daylit_command("fix", tmp_path / "in", "--dry-run").stdout
    assert not out.exists()
    daylit_command("fix", tmp_path / "in")
    (out / "0.jpg").unlink()
    save(photos[1], dark()[::-1])
    (out / "2.jpg").write_bytes(b"edited")
    assert {"2 corrected", "1 up to date", "1 skipped"} == set(
        daylit_command("fix", tmp_path / "in").stdout.splitlines()[-1].split(" in ")[0].split(", ")
    )
    done = daylit_command("fix", tmp_path / "in", "--exposure", 1, status=1)
    assert "3 corrected, 1 failed" in done.stdout
    assert (out / "2.jpg").read_bytes() == b"edited"
    assert "3 up to date, 1 corrected" in daylit_command("fix", tmp_path / "in", "--exposure", 1, "--overwrite").stdout


def test_outputs_are_recognised_when_the_record_is_lost(tmp_path):
    library(tmp_path / "in")
    daylit_command("fix", tmp_path / "in")
    (tmp_path / "in-daylit" / ".daylit.sqlite").unlink()
    assert "3 corrected" in daylit_command("fix", tmp_path / "in").stdout


def test_a_photo_too_large_for_its_share_of_memory_is_done_alone(tmp_path, monkeypatch):
    library(tmp_path / "in", 2)
    save(tmp_path / "in" / "0-large.jpg", dark((1200, 1000)))
    monkeypatch.setattr(batch, "megapixels_in", lambda memory: 1)
    outcomes = []
    batch.Batch(Plan([tmp_path / "in"], None, None), Job(FileSettings(), threads=2), outcomes.append).run()
    assert [outcome.status for outcome in outcomes] == ["corrected"] * 3
    assert outcomes[-1].source.name == "0-large.jpg"


@posix
def test_a_crashing_decoder_costs_one_file(tmp_path):
    library(tmp_path / "in", 5)
    crash = """import os, sys
sys.addaudithook(lambda event, what: event == 'open' and str(what[0]).endswith('in/2.jpg') and os.abort())"""
    done = daylit_command("fix", tmp_path / "in", status=1, env=injecting(tmp_path, crash))
    assert "2.jpg: its decoder crashed" in done.stderr
    assert visible_files(tmp_path / "in-daylit") == ["0.jpg", "1.jpg", "3.jpg", "4.jpg"]


@posix
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_midway_leaves_no_partial_output_and_resumes(how, tmp_path):
    photos, out = library(tmp_path / "in", 5), tmp_path / "in-daylit"
    stall = f"""import signal, sys, time, pathlib
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it as ignored
def hook(event, what):
    if event == 'os.rename' and str(what[1]).endswith('3.jpg'):
        pathlib.Path({str(tmp_path / "stalled")!r}).touch()
        time.sleep(100)
sys.addaudithook(hook)"""
    run = subprocess.Popen(
        [*COMMAND, "fix", tmp_path / "in"],
        env=injecting(tmp_path, stall),
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
    )
    while not (tmp_path / "stalled").exists() and run.poll() is None:
        time.sleep(0.02)
    os.killpg(run.pid, how)
    assert "Traceback" not in run.communicate()[1]
    assert run.returncode != 0
    assert not (out / "3.jpg").exists()
    assert all(load(path).shape == dark().shape for path in out.glob("*.jpg"))
    assert bool(list(out.glob("*.part"))) == (how == signal.SIGKILL)
    daylit_command("fix", tmp_path / "in")
    assert visible_files(out) == [path.name for path in photos]


@posix
def test_a_worker_that_is_killed_while_it_writes_leaves_no_hidden_file(tmp_path):
    library(tmp_path / "in")
    kill = """import os
sync = os.fsync
os.fsync = lambda file: os.kill(os.getpid(), 9) if ".part" in os.readlink(f"/proc/self/fd/{file}") else sync(file)
"""
    done = daylit_command("fix", tmp_path / "in", status=1, env=injecting(tmp_path, kill))
    assert done.stderr.count("crashed") == 3
    assert visible_files(tmp_path / "in-daylit") == []


@posix
def test_a_full_disk_leaves_no_partial_output_and_the_rerun_completes(tmp_path):
    photos = [save(tmp_path / "in" / f"{number}.png", dark((400, 300))) for number in range(2)]
    daylit.fix_file(photos[0], tmp_path / "compiled.png")
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))"
    done = daylit_command("fix", tmp_path / "in", status=1, env=injecting(tmp_path, limit))
    assert "file too large" in done.stderr
    assert visible_files(tmp_path / "in-daylit") == []
    assert "2 corrected" in daylit_command("fix", tmp_path / "in").stdout


def test_match_makes_the_overlaps_of_a_panorama_agree(tmp_path):
    wide = good("coffee")
    for number, (stops, light) in enumerate([(-2, (1, 1, 1)), (-3, (1, 0.9, 0.75)), (-1.3, (0.85, 0.95, 1))]):
        save(tmp_path / "in" / f"{number}.png", lit(wide[:, 150 * number :][:, :300], stops, light))
    daylit_command("fix", tmp_path / "in", "--match", "--denoise", 0)
    parts = [load(Path(tmp_path, "in-daylit", f"{number}.png")) for number in range(3)]
    assert max(gap(left[:, 150:], right[:, :150]).mean() for left, right in pairwise(parts)) < 3
    assert parts[1].mean() > 1.5 * load(tmp_path / "in" / "1.png").mean()


def test_match_deflickers_a_time_lapse_and_follows_its_drift():
    from daylit.pixels.sampling import thumbnail

    flicker = np.random.default_rng(0).uniform(-0.3, 0.3, 60)
    frames = [lit(dark(), 0.8 - number / 60 + flicker[number]) for number in range(60)]
    corrections = match_series(60, lambda index: thumbnail(frames[index]), daylit.Corrector(), PixelSettings(denoise=0))
    before, after = (
        np.log([frame.mean() for frame in side])
        for side in (frames, [c.apply(f) for c, f in zip(corrections, frames, strict=True)])
    )
    assert np.abs(np.diff(after)).mean() < np.abs(np.diff(before)).mean() / 8
