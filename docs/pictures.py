"""Make the docs' pictures, from public-domain photos that scikit-image ships. Run `demo.py` first."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

import daylit
from daylit.media.sheet import save_sheet, thumbnail_image
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit

DOCS = Path(__file__).parent


def lit(photo, light, noise=0.0):
    srgb = to_srgb(to_linear(to_unit(photo)) * light)
    return from_unit(srgb + np.random.default_rng(0).normal(0, noise, srgb.shape))


shutil.copy("demo/before-after.jpg", DOCS)

originals = [data.astronaut()[:342], data.coffee(), data.astronaut()[:342], data.rocket()]
shots = [lit(originals[0], 1 / 300, 0.006), originals[1], lit(originals[2], np.array([0.1, 0.062, 0.03])), originals[3]]
save_sheet(
    [[thumbnail_image(p, 300) for p in row] for row in (shots, map(daylit.fix, shots), originals)],
    DOCS / "failures.jpg",
)

for name in ("rocket", "coffee"):
    Image.fromarray(lit(getattr(data, name)(), 1 / 8)).save(f"demo/{name}.jpg", quality=95)
command = [sys.executable, "-m", "daylit", "serve", "--port", "0", "--no-browser"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
        viewport={"width": 1200, "height": 800}
    )
    page.goto(server.stdout.readline().split()[3])
    page.set_input_files("#files", [f"demo/{name}.jpg" for name in ("astronaut", "rocket", "coffee")])
    expect(page.locator("#strip img")).to_have_count(3, timeout=60_000)
    page.screenshot(path=DOCS / "page.jpg", quality=85)
    page.set_viewport_size({"width": 375, "height": 800})
    page.screenshot(path="demo/phone.png")
    server.terminate()
