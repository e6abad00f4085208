"""The main paths through both pages, in Firefox."""

import io
import zipfile

from browsing import Server, eventually
from firefox import DELETE, ENTER, ESCAPE, RIGHT, firefox
from helpers import dark, load, save

import daylit


def test_both_pages_work_in_firefox(tmp_path):
    photos = [save(tmp_path / "fam" / name, dark()) for name in ("a.jpg", "b.jpg")]
    with Server("serve") as serving, Server("review", tmp_path / "fam") as reviewing, firefox(tmp_path) as tab:
        tab.goto(serving.address)
        tab.find("#message", "Drop or paste")
        tab.choose_files(*photos)
        tab.find("#command", "a.jpg")
        tab.click("[name=warmth]")
        tab.press(DELETE + RIGHT * 5)
        tab.find("#command", "a.jpg --warmth 0.05")
        tab.find("#strip li:last-child img")
        tab.reload()
        tab.find("#command", "a.jpg --warmth 0.05")
        screen = load(io.BytesIO(tab.screenshot()))
        assert screen[200:500, 600:800].mean() > 1.3 * screen[200:500, 250:450].mean() > 15
        tab.click("#download-all")
        eventually(lambda: zipfile.is_zipfile(tmp_path / "daylit.zip"))
        expected = daylit.fix_file(photos[0], tmp_path / "a.jpg", warmth=0.05).destination.read_bytes()
        assert zipfile.ZipFile(tmp_path / "daylit.zip").read("a-daylit.jpg") == expected

        tab.goto(reviewing.address)
        tab.find(".cell.painted:last-child")
        tab.press(ENTER)
        tab.find("#verdict", "Corrected")
        tab.press("o")
        tab.find("#name", "b.jpg")
        tab.click("[name=exposure]", right=20)
        tab.find("#verdict", "Adjusted")
        tab.press(ESCAPE)
        tab.find(".cell:last-child", "Adjusted")
        tab.find("#progress", "2 of 2 reviewed · all saved")
        assert (tmp_path / "fam-daylit" / "a.jpg").read_bytes() == photos[0].read_bytes()
