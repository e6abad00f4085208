"""The page of `daylit review`, in a real browser."""

import json
import os
import re

import numpy as np
import pytest
from browsing import PHONE, Server, button, nudge, seen, slider, swipe, too_small_for_a_finger
from builders import clip
from helpers import dark, daylit_command, good, lit, load, save
from playwright.sync_api import expect

import daylit

pytest_plugins = ["chromium_fixtures"]


@pytest.fixture
def fam(tmp_path):
    for number, stops in ((1, -3), (2, -5), (10, -4)):
        path = save(tmp_path / "fam" / f"{number}.jpg", lit(good()[::2, ::2], stops))
        os.utime(path, (1e9 - number, 1e9 - number))
    return tmp_path / "fam"


def names(page):
    """The names in the grid, as they are laid out."""
    cells = page.locator(".cell").evaluate_all("all => all.map(one => [+one.ariaPosInSet, one.title.split('\\n')[0]])")
    return [name for _, name in sorted(cells)]


def badge(page, name):
    return page.locator(".cell", has=page.get_by_text(name, exact=True)).locator(".badge")


def settled(page, reviewed):
    expect(page.locator("#progress")).to_have_text(f"{reviewed} reviewed · all saved")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def fixed(path, **options):
    return daylit.fix_file(
        path, path.parent.parent / "expected.jpg", overwrite=True, **options
    ).destination.read_bytes()


def test_a_folder_that_was_never_run_fills_in_filters_and_sorts(visit, fam):
    (fam / "bad.jpg").write_text("words")
    (fam / "notes.txt").write_text("words")
    save(fam / "scans" / "<i>page.png", np.full((60, 90, 3), 250, np.uint8))
    clip(fam / "clip.mp4", [dark()] * 4)
    with Server("review", fam) as server:
        page = settled(visit(server.address), "0 of 5")
        assert names(page) == ["1.jpg", "2.jpg", "10.jpg", "bad.jpg", "clip.mp4", "scans/<i>page.png"]
        expect(page.locator(".cell.painted")).to_have_count(5)
        for name in ("1.jpg", "clip.mp4"):
            before, after = np.array_split(seen(page, f".cell[title='{name}'] canvas"), 2, axis=1)
            assert after.mean() > before.mean() + 15
        button(page, "Failed").click()
        expect(page.locator(".cell")).to_have_text(re.compile("not a photo.*bad.jpgFailed", re.DOTALL))
        button(page, "Untouched").click()
        assert names(page) == ["scans/<i>page.png"]
        button(page, "Corrected").click()
        page.get_by_label("Sort by").select_option("date")
        assert names(page) == ["10.jpg", "2.jpg", "1.jpg", "clip.mp4"]
        page.get_by_label("Sort by").select_option("change")
        changes = {name: daylit.fix_file(fam / name, fam.parent / name).change for name in ("1.jpg", "2.jpg", "10.jpg")}
        assert [name for name in names(page) if name in changes] == sorted(changes, key=changes.get, reverse=True)
    assert [path.name for path in (fam.parent / "fam-daylit").iterdir()] == [".daylit.sqlite"]


def test_the_keyboard_decides_the_output_follows_and_undo_takes_it_back(visit, fam):
    daylit_command("fix", fam, "--warmth", "0.3")
    out = fam.parent / "fam-daylit"
    automatic = {path.name: path.read_bytes() for path in out.glob("*.jpg")}
    with Server("review", fam) as server:
        page = settled(visit(server.address), "0 of 3")
        press(page, "Enter")
        expect(page.locator("#verdict li")).to_have_text(list(daylit.estimate(load(fam / "1.jpg")).reasons))
        expect(slider(page, "Warmth")).to_have_value("0.3")
        press(page, "k", "o")
        expect(page.locator("#name")).to_have_text("10.jpg")
        nudge(page, "Shadows", 20)
        settled(page, "3 of 3")
        assert (out / "1.jpg").read_bytes() == automatic["1.jpg"]
        assert (out / "2.jpg").read_bytes() == (fam / "2.jpg").read_bytes()
        assert (out / "10.jpg").read_bytes() == fixed(fam / "10.jpg", warmth=0.3, shadows=0.2)

        page.reload()
        expect(slider(page, "Shadows")).to_have_value("0.2")
        expect(page.locator("#verdict strong")).to_have_text("Adjusted")
        press(page, "u", "Control+z")
        expect(page.locator("#name")).to_have_text("2.jpg")
        settled(page, "1 of 3")
        assert {path.name: path.read_bytes() for path in out.glob("*.jpg")} == automatic

        press(page, "Escape")
        button(page, "Not reviewed").click()
        assert names(page) == ["2.jpg", "10.jpg"]
        press(page, "Shift+ArrowRight", "Enter")
        expect(page.locator("#position")).to_contain_text("changes apply to all 2")
        nudge(page, "Tint", -10)
        press(page, "+")
        settled(page, "3 of 3")
        for name in ("2.jpg", "10.jpg"):
            assert (out / name).read_bytes() == fixed(fam / name, warmth=0.3, tint=-0.1, exposure=0.25)


def test_a_suggestion_is_counted_marked_shown_and_accepted_with_one_key(visit, tmp_path):
    photo, sensitivity = next(
        (photo, sensitivity)
        for photo in (lit(good()[::2, ::2], -stops / 4) for stops in range(12))
        for sensitivity in (0, 0.2, 0.4, 0.6)
        if daylit.estimate(photo, sensitivity=sensitivity).verdict == "suggest"
    )
    source, output = save(tmp_path / "fam" / "a.png", photo), tmp_path / "fam-daylit" / "a.png"
    reports = ["--report", tmp_path / "r.jsonl", "--report", tmp_path / "r.html"]
    for _ in ("first run", "rerun"):
        assert "1 suggested" in daylit_command("fix", source.parent, "--sensitivity", sensitivity, *reports).stdout
        assert json.loads((tmp_path / "r.jsonl").read_text())["suggested"]
        assert re.search("<h2>Suggested</h2><ul><li>[^<]*a.png", (tmp_path / "r.html").read_text())
    assert output.read_bytes() == source.read_bytes()
    with Server("review", source.parent) as server:
        page = settled(visit(server.address), "0 of 1")
        button(page, "Suggested").click()
        press(page, "Enter")
        expect(page.locator("#verdict strong")).to_contain_text("Suggested")
        expect(button(page, "Accept")).to_be_enabled()
        press(page, "k")
        settled(page, "1 of 1")
        assert (load(output) == daylit.estimate(photo, sensitivity=sensitivity).suggestion.apply(photo)).all()
        press(page, "u")
        settled(page, "0 of 1")
        assert output.read_bytes() == source.read_bytes()


def test_neither_a_killed_server_nor_a_second_tab_loses_a_decision(visit, fam):
    with Server("review", fam) as server:
        first, second = (settled(visit(server.address), "0 of 3") for _ in range(2))
        with first.expect_response("**/steps/*"):
            press(first, "o")
        server.kill()
        press(second, "End", "o")
        expect(second.get_by_text("server does not answer")).to_be_in_viewport()
        server.start()
        for page in (first, second):
            expect(settled(page, "2 of 3").locator("#notices")).to_be_empty()
        for name in ("1.jpg", "10.jpg"):
            assert (fam.parent / "fam-daylit" / name).read_bytes() == (fam / name).read_bytes()

        press(second, "Home", "k")
        expect(badge(first, "1.jpg")).to_have_text("✓ Kept")
        with first.expect_response("**/undone"):
            press(first, "u")
        first.reload()
        expect(badge(first, "1.jpg")).to_have_text("✓ Kept")


def test_a_phone_scrolls_a_long_grid_with_few_cells_and_decides_by_touch(visit, fam):
    for number in range(11, 300):
        os.link(fam / "1.jpg", fam / f"{number}.jpg")
    with Server("review", fam) as server:
        page = visit(server.address, PHONE)
        expect(page.locator(".cell.painted").first).to_be_visible()
        assert (page.evaluate("document.documentElement.scrollWidth"), too_small_for_a_finger(page)) == (375, [])
        for name in ("1.jpg", "2.jpg"):
            page.locator(f".cell[title='{name}'] .tick").tap()
        button(page, "Use original").tap()
        expect(badge(page, "2.jpg")).to_have_text("✓ Original")
        page.locator(".cell[title='10.jpg']").tap()
        expect(page.locator("#frame")).to_be_visible()
        assert too_small_for_a_finger(page) == []
        button(page, "Keep").tap()
        expect(page.locator("#name")).to_have_text("11.jpg")
        page.go_back()
        expect(badge(page, "10.jpg")).to_have_text("✓ Kept")
        swipe(page, "#grid", 0, -250)
        assert page.locator("#grid").evaluate("grid => grid.scrollTop") > 150
        press(page, "End")
        expect(badge(page, "299.jpg")).to_be_in_viewport()
        assert len(names(page)) < 10
        expect(page.locator("#progress")).to_contain_text("3 of 292 reviewed")
