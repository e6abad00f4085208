"""What a review decided is stored whole, and every later run honours it."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from helpers import dark, daylit_command, load, save, tag
from hypothesis import given
from hypothesis import strategies as st
from reviewed import DOUBLING, KEPT, ORIGINAL, decide, made
from runs import fix

import daylit
from daylit.errors import FileError
from daylit.jobs.judging.decision_store import NAME, Decisions, approved
from daylit.jobs.judging.packing import packed, unpacked
from daylit.runtime.access import Access


@pytest.fixture
def fam(tmp_path):
    for shift, name in enumerate(("kept", "original", "other")):
        save(tmp_path / "fam" / "2019" / f"{name}.png", np.roll(dark(), 40 * shift, 1))
    decide(tmp_path / "fam", tmp_path / "out", {"2019/kept.png": KEPT, "2019/original.png": ORIGINAL})
    return tmp_path / "fam"


def is_doubled(output, source):
    return np.abs(load(output) - 2 * load(source).astype(int)).max() <= 1


def assert_honoured(fam, out, kept="2019/kept.png"):
    assert is_doubled(out / kept, fam / kept)
    assert (out / "2019/original.png").read_bytes() == (fam / "2019/original.png").read_bytes()
    assert not is_doubled(out / "2019/other.png", fam / "2019/other.png")


def test_decisions_hold_under_other_options_and_say_so(fam, tmp_path):
    out, report = tmp_path / "out", tmp_path / "report.jsonl"
    assert "2 as reviewed" in daylit_command("fix", fam, "-o", out, "--match").stdout
    assert_honoured(fam, out)
    save(out / "2019/kept.png", dark())
    options = ["--exposure", 1, "--white-balance", "grey-world", "--overwrite"]
    daylit_command("fix", fam, "-o", out, *options, "--report", report)
    assert_honoured(fam, out)
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    assert [(line["status"], line["reviewed"], line["note"]) for line in lines if "original" in line["input"]] == [
        ("up to date", True, "the original, as reviewed")
    ]
    converted = daylit.fix_file(fam / "2019/kept.png", out / "2019/kept.tiff", strength=0.2)
    assert is_doubled(converted.destination, fam / "2019/kept.png")


def test_a_newer_release_leaves_reviewed_photos_as_they_are(fam, tmp_path, monkeypatch):
    fix(fam, output=tmp_path / "out")
    monkeypatch.setattr("daylit.jobs.outcome.__version__", "99")
    assert [outcome.status for outcome in fix(fam, output=tmp_path / "out")] == ["up to date"] * 2 + ["corrected"]


def test_decisions_follow_a_library_that_is_copied_and_a_photo_that_is_renamed(fam, tmp_path):
    moved, out = tmp_path / "disk" / "photos", tmp_path / "elsewhere"
    shutil.copytree(fam, moved, copy_function=shutil.copyfile)
    shutil.rmtree(fam)
    (tmp_path / "out").rename(out)
    (moved / "2019/kept.png").rename(moved / "best.png")
    shutil.copy(moved / "2019/original.png", moved / "twin.png")
    fix(moved, output=out)
    assert_honoured(moved, out, kept="best.png")
    assert load(out / "twin.png").mean() > load(moved / "twin.png").mean() + 10
    found = {path: correction.apply(dark()) for path, correction in approved(out)}
    assert found.keys() == {moved / "best.png", moved / "2019/original.png"}
    assert (found[moved / "best.png"] == DOUBLING.apply(dark())).all()
    assert (found[moved / "2019/original.png"] == dark()).all()


def test_a_decision_outlasts_new_tags_but_not_a_new_picture(fam, tmp_path):
    tag(fam / "2019/kept.png")
    save(fam / "2019/original.png", dark()[::-1])
    outcomes = [daylit.fix_file(fam / f"2019/{name}.png", tmp_path / "out/2019") for name in ("kept", "original")]
    assert [outcome.is_reviewed for outcome in outcomes] == [True, False]
    assert is_doubled(outcomes[0].destination, fam / "2019/kept.png")


@pytest.mark.parametrize("message", ["upgrade daylit", "cannot be used"])
def test_decisions_that_cannot_be_read_stop_a_run_before_it_writes(fam, tmp_path, message):
    with closing(sqlite3.connect(tmp_path / "out" / NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    if message == "cannot be used":
        (tmp_path / "out" / NAME).write_text("words" * 1000)
    with pytest.raises(FileError, match=message):
        daylit.fix_file(fam / "2019/kept.png", tmp_path / "out/2019/kept.png")
    assert not (tmp_path / "out/2019").exists()


def test_a_folder_without_decisions_is_named(tmp_path):
    with pytest.raises(FileError, match="holds no decisions"):
        next(approved(tmp_path))


@given(st.lists(st.tuples(st.sampled_from(["add", "undo", "redo"]), st.integers(0, 3), st.sets(st.sampled_from("ab")))))
def test_the_latest_step_that_stands_decides_whichever_tab_made_it(tmp_path_factory, actions):
    folder = tmp_path_factory.mktemp("steps")
    photos = {name: made(folder, save(folder / f"{name}.png", dark((8, 8))).name, KEPT) for name in "ab"}
    history, undone = [], set()
    with closing(Decisions(folder)) as first, closing(Decisions(folder)) as second:
        for number, (action, earlier, names) in enumerate(actions[:6]):
            tab = (first, second)[number % 2]
            if action == "add":
                decision = replace(KEPT, options={"exposure": number / 10})
                tab.add(str(len(history)), [photos[name]._replace(decision=decision) for name in names], Access())
                history.append((names, decision))
            elif earlier < len(history):
                tab.set_undone(str(earlier), action == "undo")
                (undone.add if action == "undo" else undone.discard)(earlier)
        for name, photo in photos.items():
            standing = [one for step, (names, one) in enumerate(history) if name in names and step not in undone]
            found = first.find(photo.name, photo.source)
            assert (found and found.decision) == (standing[-1] if standing else None)


def test_a_packed_correction_gives_the_same_pixels_and_reasons():
    correction = daylit.estimate(dark(), exposure=0.3, white_balance="grey-world")
    again = unpacked(packed(correction))
    assert (again.apply(dark()) == correction.apply(dark())).all()
    assert (again.to_json(), again.reasons) == (correction.to_json(), correction.reasons)
