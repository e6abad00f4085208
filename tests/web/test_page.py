"""The page of `daylit serve`, in a real browser."""

import shlex
import zipfile

import numpy as np
import pytest
from browsing import PHONE, Server, button, nudge, seen, slider, swipe, too_small_for_a_finger
from builders import dng, still
from helpers import dark, good, lit, save
from playwright.sync_api import expect

import daylit
from daylit.settings import PixelSettings

pytest_plugins = ["chromium_fixtures"]


@pytest.fixture(scope="module")
def server():
    with Server("serve", "--max-upload", "3") as server:
        yield server


@pytest.fixture
def photos(tmp_path):
    return [save(tmp_path / f"{number}.jpg", np.roll(dark(), 9 * number, 1)) for number in range(3)]


@pytest.fixture
def bad(tmp_path):
    (tmp_path / "bad.jpg").write_text("words")
    return tmp_path / "bad.jpg"


def add(page, *paths):
    page.set_input_files("#files", paths)
    expect(page.locator("#name")).to_have_text(paths[0].name)
    expect(page.locator("#strip button:not(.failed, :has(img))")).to_have_count(0)
    return page


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path()


def expect_command(page, command):
    expect(page.locator("#command")).to_have_text(f"daylit fix {command}")


def test_the_page_corrects_adjusts_by_keyboard_and_downloads(visit, server, bad, tmp_path):
    photo = save(tmp_path / "<b>dark.jpg", lit(good(), -3))
    page = add(visit(server.address), photo, bad, still(tmp_path / "phone.heic"), dng(tmp_path / "camera.dng"))
    expect(page.locator("#notices")).to_contain_text("bad.jpg: not a photo")
    button(page, "Dismiss").click()
    assert set(page.locator("#panel [name]").evaluate_all("all => all.map(one => one.name)")) == {
        *PixelSettings.names()
    } - {"adaptation"}

    before = seen(page)
    nudge(page, "Exposure", 10)
    expect_command(page, "'<b>dark.jpg' --exposure 0.5")
    after = seen(page)
    assert after[:, -150:].mean() > before[:, -150:].mean() + 5
    assert after[:, :150].mean() == pytest.approx(before[:, :150].mean(), abs=0.5)
    expect(button(page, "Download")).to_be_in_viewport(ratio=1)
    expected = daylit.fix_file(photo, exposure=0.5).destination.read_bytes()
    assert downloaded(page, "Download").read_bytes() == expected
    assert "LUT_3D_SIZE" in downloaded(page, ".cube").read_text()

    button(page, "Apply to all").click()
    archive = zipfile.ZipFile(downloaded(page, "All as zip"))
    assert archive.namelist() == ["<b>dark-daylit.jpg", "phone-daylit.heic", "camera-daylit.jpg"]
    expected = daylit.fix_file(tmp_path / "camera.dng", exposure=0.5).destination.read_bytes()
    assert archive.read("camera-daylit.jpg") == expected
    expect(page.locator("#notices")).to_contain_text("3 of 4 photos. Left out:\nbad.jpg")


def test_work_outlasts_a_reload_and_the_files_that_it_came_from(visit, server, photos):
    page = add(visit(server.address), *photos)
    button(page, "1.jpg").click()
    nudge(page, "Shadows", 3)
    button(page, "2.jpg").click()
    button(page, "Remove").click()
    expect_command(page, "1.jpg --shadows 0.03")
    expected = daylit.fix_file(photos[1], shadows=0.03).destination.read_bytes()
    photos[1].unlink()
    page.reload()
    expect_command(page, "1.jpg --shadows 0.03")
    expect(page.locator("#strip img")).to_have_count(2)
    assert downloaded(page, "Download").read_bytes() == expected


def test_an_import_and_a_zip_wait_out_a_restart(visit, photos, tmp_path):
    with Server("serve") as server:
        page = add(visit(server.address), photos[0])
        server.kill()
        page.set_input_files("#files", [*photos[1:], save(tmp_path / "other" / "1.jpg", dark())])
        expect(page.get_by_text("server does not answer")).to_be_in_viewport()
        saved = []
        page.on("download", lambda download: saved.append(download))
        button(page, "All as zip").dblclick()
        expect(page.locator("#saving")).to_have_text("0 of 4 photos")
        expect(page.locator("#saving progress")).to_be_in_viewport()
        photos[2].unlink()
        server.start()
        expect(page.locator("#notices p")).to_have_text(["Saved daylit.zip"])
        expect(page.locator("#strip img")).to_have_count(4)
    [archive] = [zipfile.ZipFile(download.path()) for download in saved]
    assert archive.namelist() == ["0-daylit.jpg", "1-daylit.jpg", "2-daylit.jpg", "1-daylit-2.jpg"]
    assert archive.testzip() is None


def test_refused_files_are_named_make_no_zip_and_leave_no_message_behind(visit, server, bad, photos, tmp_path):
    (tmp_path / "large.jpg").write_bytes(bytes(4_000_000))
    page = add(visit(server.address), bad, tmp_path / "large.jpg")
    expect(page.locator("#notices").get_by_text("large.jpg: is over the limit")).to_be_in_viewport()
    expect(button(page, "Apply to all")).to_be_disabled()
    add(page, photos[0])
    expect(page.locator("#notices")).to_be_empty()
    button(page, "Remove").click()
    button(page, "All as zip").click()
    expect(page.locator("#notices")).to_contain_text("nothing to save:\nbad.jpg: not a photo")


def test_a_token_is_taken_from_the_open_tab_or_typed(visit, photos):
    token = "a+b/é%41="
    with Server("serve", "--token", token) as server:
        page = visit(server.address)
        expect(page.get_by_role("dialog")).to_contain_text("Enter the token")
        expect(page.locator("#add")).to_be_disabled()
        page.get_by_label("Token", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("not accepted")
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        expect_command(add(page, photos[0]), "0.jpg")
    with Server("serve", "--token", "a+b/%41=") as server:
        page = visit(server.address)
        expect(page.get_by_role("dialog")).to_be_visible()
        page.goto(f"{server.address}#token=a+b/%41=")
        expect_command(add(page, photos[0]), "0.jpg")
        assert "token" not in page.url


def test_on_a_phone_a_swipe_scrolls_and_only_a_sideways_one_slides(visit, server, photos):
    page = add(visit(server.address, PHONE), *photos)
    expect_command(page, "0.jpg")
    assert (page.evaluate("document.documentElement.scrollWidth"), too_small_for_a_finger(page)) == (375, [])
    expect(button(page, "Download")).to_be_in_viewport(ratio=1)
    slider(page, "Exposure").evaluate("slider => slider.scrollIntoView({ block: 'center' })")
    swipe(page, "[name=exposure]", 40, 0)
    expect(page.locator("#command")).to_contain_text("--exposure 1.")
    top = page.evaluate("scrollY")
    swipe(page, "[name=contrast]", 6, -90)
    expect(slider(page, "Contrast")).to_have_value("0")
    assert page.evaluate("scrollY") > top + 30
    expect(page.locator("#frame")).to_be_in_viewport(ratio=1)


def test_grey_picked_on_a_raw_file_turns_grey_whatever_was_chosen_before(visit, server, tmp_path):
    page = add(visit(server.address), dng(tmp_path / "camera.dng"))
    page.get_by_label("White balance").select_option("white-patch")
    expect_command(page, "camera.dng --white-balance white-patch")
    button(page, "Pick grey").click()
    page.locator("#frame").click(position={"x": 432, "y": 314})
    expect(page.locator("#command")).to_contain_text(",")
    assert np.ptp(seen(page)[312:317, 430:435].mean((0, 1))) < 4


def test_the_keyboard_alone_picks_any_grey_and_resets_a_slider(visit, server, tmp_path):
    picture = dark().copy()
    picture[:40, :60] = 90, 70, 50
    page = add(visit(server.address), save(tmp_path / "a.png", picture))
    nudge(page, "Warmth", -2)
    expect_command(page, "a.png --warmth -0.02")
    page.keyboard.press("Delete")
    button(page, "Pick grey").press("Enter")
    for key in ["Shift+ArrowLeft", "Shift+ArrowUp"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect_command(page, "a.png --white-balance 90,70,50")


def test_apply_to_all_and_remove_can_be_undone(visit, server, photos):
    page = add(visit(server.address), *photos)
    nudge(page, "Exposure", 2)
    button(page, "1.jpg").click()
    nudge(page, "Tint", 5)
    button(page, "Apply to all").click()
    button(page, "0.jpg").click()
    expect_command(page, "0.jpg --tint 0.05")
    button(page, "Remove all").click()
    expect(page.locator("#message")).to_contain_text("Drop or paste")
    button(page, "Undo").click()
    page.keyboard.press("Control+z")
    expect_command(page, "0.jpg --exposure 0.1")
    page.keyboard.press("Control+Shift+z")
    expect_command(page, "0.jpg --tint 0.05")


def test_at_full_size_the_divider_and_both_labels_stay_in_view(visit, server, tmp_path):
    page = add(visit(server.address), save(tmp_path / "a.jpg", dark((3000, 900))))
    page.locator("#divider").press("ArrowLeft")
    with page.expect_response("**/full/before*"):
        button(page, "100%").click()
    page.locator("#frame").drag_to(page.locator("#frame"), source_position={"x": 900, "y": 99})
    box = page.locator("#after").bounding_box()
    assert box["width"] == 3000
    assert box["x"] < -1200
    for part in (page.locator("#divider"), page.get_by_text("Before", exact=True), page.locator("#after-label")):
        expect(part).to_be_in_viewport(ratio=1)
    button(page, "Illumination").click()
    expect(page.locator("#after-label")).to_have_text("Illumination")


def test_transparency_shows_and_a_photo_that_needs_nothing_says_so(visit, server, tmp_path):
    drawing = np.full((120, 180, 4), 250, np.uint8)
    drawing[..., 3], drawing[60:] = 255, 0
    name = '-.it\'s "a": $x\\.png'
    page = add(visit(server.address), save(tmp_path / name, drawing))
    expect(page.locator("#verdict")).to_contain_text("needs no change")
    assert shlex.split(page.locator("#command").inner_text()) == ["daylit", "fix", f"./{name}"]
    assert np.percentile(seen(page)[-100:, -200:], [20, 80]) == pytest.approx([150, 200], abs=6)
