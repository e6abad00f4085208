"""The record of outputs: who made what, across cards, moves, commands, releases and faults."""

import json
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from helpers import dark, daylit_command, errors_in, save, visible_files
from PIL import Image
from runs import fix, library, posix, summary

import daylit
from daylit.jobs.history import record

pytestmark = pytest.mark.usefixtures("here")


def shot(path, number, time=None):
    """Write one of many photos that all have the same size and file time."""
    pixels, exif = dark((48, 32)).copy(), Image.Exif()
    pixels[0, 0] = number
    if time:
        exif[306] = time
    path = save(Path(path), pixels, **({"exif": exif} if time else {}))
    os.utime(path, (1e9, 1e9))
    return path


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in visible_files(Path(folder))}


def test_two_cards_with_the_same_names_sizes_and_times_both_survive_under_lasting_names():
    for number in (1, 2):
        shot(f"card{number}/IMG.tif", number)
        Path(f"card{number}/IMG.xmp").write_text(f"<x{number}/>")
    fix("card1", output="out")
    first = contents("out")
    assert summary(fix("card2", output="out")) == [
        ("IMG.tif", "corrected", "IMG-2.tif"),
        ("IMG.xmp", "copied", "IMG-2.xmp"),
    ]
    assert summary(fix("card2", output="out"))[0] == ("IMG.tif", "up to date", "IMG-2.tif")
    assert summary(fix("card2", output="out", exposure=1, overwrite=True))[0] == ("IMG.tif", "corrected", "IMG-2.tif")
    assert first.items() < contents("out").items()
    Path("out/IMG.tif").unlink()
    assert summary(fix("card2", output="out"))[0] == ("IMG.tif", "corrected", "IMG-2.tif")


def test_cards_that_are_mounted_in_one_place_are_told_apart_by_their_capture_times():
    for number, time, name in [(1, "2020:01:01 10:00:00", "a.tif"), (2, "2021:01:01 10:00:00", "a-2.tif")] * 2:
        shot("card/a.tif", number, time)
        assert fix("card", output="out")[0].destination.name == name
    shot("card/a.tif", 3, "2020:01:01 10:00:00")
    assert summary(fix("card", output="out")) == [("a.tif", "corrected", "a.tif")]


def test_loose_files_that_want_one_name_both_survive():
    shot("a.jpg", 1), shot("a.png", 2)
    for status in ("corrected", "up to date"):
        assert summary(fix("a.jpg", format="jpg")) == [("a.jpg", status, "a-daylit.jpg")]
        assert summary(fix("a.png", format="jpg")) == [("a.png", status, "a-daylit-png.jpg")]


def test_a_name_that_the_user_chose_is_not_changed_nor_taken_from_another_source():
    daylit.fix_file(shot("a.tif", 1), "x.jpg")
    with pytest.raises(daylit.FileError, match="result of another file"):
        daylit.fix_file(shot("b.tif", 2), "x.jpg")
    daylit.fix_file("b.tif", "x.jpg", overwrite=True)
    assert summary(fix("b.tif", output="x.png")) == [("b.tif", "corrected", "x.png")]
    assert summary(fix("b.tif")) == [("b.tif", "corrected", "b-daylit.tif")]


def test_converting_beside_the_input_needs_no_fallback():
    assert daylit.fix_file(shot("a.tif", 1), "a.png").destination.name == "a.png"


@pytest.mark.parametrize("move", [shutil.move, lambda old, new: shutil.copytree(old, new, copy_function=shutil.copy)])
def test_a_library_that_was_moved_or_copied_is_recognised(move):
    library(Path("old/in"))
    fix("old/in", output="old/out")
    move("old/in", "new"), move("old/out", "out")
    shutil.rmtree("old")
    save(Path("new/1.jpg"), dark()[::-1])
    assert summary(fix("new", output="out")) == [
        ("0.jpg", "up to date", "0.jpg"),
        ("1.jpg", "corrected", "1.jpg"),
        ("2.jpg", "up to date", "2.jpg"),
    ]


def test_an_edit_of_one_of_two_identical_sources_leaves_the_others_result():
    shot("one/a.tif", 1), shot("two/a.tif", 1)
    assert [fix(card, output="out")[0].status for card in ("one", "two")] == ["corrected", "up to date"]
    shot("two/a.tif", 2)
    assert summary(fix("two", output="out")) == [("a.tif", "corrected", "a-2.tif")]


def test_commands_on_a_folder_and_on_its_parts_know_each_others_outputs():
    shot("fam/sub/a.tif", 1), shot("fam/b.tif", 2)
    fix("fam/b.tif", output="fam-daylit/b.tif")
    for step, (source, output) in enumerate(
        [("fam", None), ("fam/b.tif", "fam-daylit/b.tif"), ("fam/sub", "fam-daylit/sub"), ("fam", None)]
    ):
        assert {one.status for one in fix(source, output=output, exposure=0.1 + step / 10)} == {"corrected"}
    assert visible_files(Path("fam-daylit")) == ["b.tif", "sub/a.tif"]


@pytest.fixture
def made_by_0_1_0(here):
    """What 0.1.0 made with `fix in -o out --format jpg --exposure 0.5 --report ...`, `lut` and `inspect --save`."""
    with tarfile.open(Path(__file__).with_name("made_by_0.1.0.tar.xz")) as archive:
        archive.extractall(here, filter="data")


@pytest.mark.parametrize("in_state_folder", [False, True])
def test_version_1_is_migrated_with_every_output_its_own(made_by_0_1_0, here, in_state_folder):
    if in_state_folder:
        with closing(sqlite3.connect("out/.daylit.sqlite")) as old, old:
            old.execute("UPDATE outputs SET name = CAST(? || name AS BLOB)", [f"{here}/out/"])
        os.renames("out/.daylit.sqlite", here.parent / "state/daylit/outputs.sqlite")
    names, stored = visible_files(Path("out")), {path: path.read_bytes() for path in here.parent.rglob("*.sqlite")}
    assert "failed" not in {one.status for one in fix("in", output="out", format="jpg", exposure=1, dry_run=True)}
    assert all(path.read_bytes() == data for path, data in stored.items())
    Path("in/trip/b.png.xmp").write_text("<edited/>")
    shot("card/a.jpg", 1)
    assert summary(fix("card", output="out")) == [("a.jpg", "corrected", "a-2.jpg")]
    assert {one.status for one in fix("in", output="out", format="jpg", exposure=1)} == {"corrected", "copied"}
    assert {one.status for one in fix("in", output="out", format="jpg", exposure=1)} == {"up to date"}
    assert visible_files(Path("out")) == sorted([*names, "a-2.jpg"])
    assert Path("out/trip/b.jpg.xmp").read_text() == "<edited/>"


def test_the_reports_table_and_correction_of_0_1_0_are_known_as_daylits_own(made_by_0_1_0):
    from daylit.runtime.own_file import Kind

    kinds = {"report.html": Kind.REPORT, "report.jsonl": Kind.REPORT, "look.cube": Kind.LOOK_UP_TABLE}
    for name, kind in {**kinds, "light.json": Kind.CORRECTION}.items():
        assert [other for other in Kind if other.describes(Path(name))] == [kind]


def test_a_locked_record_ends_the_run_before_any_work(monkeypatch):
    library(Path("in"), 2)
    fix("in", output="out")
    before = contents("out")
    monkeypatch.setattr(record, "PATIENCE", 0.05)
    with closing(sqlite3.connect("out/.daylit.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(daylit.FileError, match=r"\.daylit\.sqlite: .* locked"):
            fix("in", output="out", exposure=1)
    assert contents("out") == before
    assert {one.status for one in fix("in", output="out", exposure=1)} == {"corrected"}


def test_a_read_only_record_ends_the_run_before_any_work():
    library(Path("in"), 1)
    fix("in", output="out")
    with Path("out/.daylit.sqlite").open("rb+") as file:
        file.seek(18)  # a write version above 2 makes SQLite take it as read-only, even for root
        file.write(b"\3")
    with pytest.raises(daylit.FileError, match="read-only"):
        fix("in", output="out", exposure=1)


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_record_gets_one_line(start):
    library(Path("in"), 1)
    fix("in", output="out")
    data = Path("out/.daylit.sqlite").read_bytes()
    Path("out/.daylit.sqlite").write_bytes(data[:start].ljust(len(data), b"x"))
    [line] = errors_in(daylit_command("fix", "in", "-o", "out", status=1))
    assert "damaged; delete it" in line


@posix
def test_the_record_is_opened_by_its_path_and_never_as_an_address(here):
    library(Path("in"), 1)
    output = f"/{here}/file:a?b#c%41"  # two slashes first, as a Windows share has
    assert [fix("in", output=output)[0].status for _ in range(2)] == ["corrected", "up to date"]


@posix
def test_without_a_state_folder_a_file_is_corrected_with_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("XDG_STATE_HOME", str(shot("a.tif", 1).absolute() / "state"))
    assert daylit.fix_file("a.tif").status == "corrected"
    assert "not recorded" in caplog.text


def test_a_reruns_reports_have_the_changes_and_the_pictures():
    library(Path("in"), 2)
    changes = {str(one.source): round(one.change, 2) for one in fix("in")}
    assert "2 up to date" in daylit_command("fix", "in", "--report", "r.jsonl", "--report", "r.html").stdout
    lines = map(json.loads, Path("r.jsonl").read_text().splitlines())
    assert {line["input"]: line["change"] for line in lines} == changes
    assert min(changes.values()) > 5
    assert Path("r.html").read_text().count("<img") == 4
