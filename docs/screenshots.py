"""Photograph the two pages for the docs, with public-domain photos that scikit-image ships."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

DOCS = Path(__file__).parent
PHOTOS = {"astronaut": data.astronaut()[:384], "coffee": data.coffee(), "rocket": data.rocket(), "cat": data.chelsea()}
LIGHTS = {"dark": 1 / 8, "lamp": np.array([0.4, 0.24, 0.11]), "good": 1}


@contextmanager
def page_of(*arguments, height):
    command = [sys.executable, "-m", "daylit", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": height})
            page.goto(server.stdout.readline().split()[3])
            yield page
        finally:
            server.terminate()


expect.set_options(timeout=60_000)
with tempfile.TemporaryDirectory() as scratch:
    (folder := Path(scratch, "photos")).mkdir()
    for kind, light in LIGHTS.items():
        for name, photo in PHOTOS.items():
            lit = from_unit(to_srgb(to_linear(to_unit(photo)) * light))
            Image.fromarray(lit).save(folder / f"{kind}-{name}.jpg", quality=95)

    with page_of("serve", height=900) as page:
        page.set_input_files("#files", sorted(folder.glob("dark-*")))
        expect(page.locator("#strip img")).to_have_count(len(PHOTOS))
        page.screenshot(path=DOCS / "page.jpg", quality=85)

    with page_of("review", folder, height=620) as page:
        expect(page.locator("#progress")).to_contain_text("all saved")
        for key in "kko":
            page.keyboard.press(key)
        expect(page.locator("#progress")).to_have_text("3 of 12 reviewed · all saved")
        expect(page.locator(".cell.painted")).to_have_count(12)
        page.screenshot(path=DOCS / "review.jpg", quality=85)
