"""The server, on 127.0.0.1."""

import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import sync_playwright

import daylit
from benchmarks.common import COMMAND, compare, photo, row
from benchmarks.files import jpeg

CLIENTS, SECONDS = 32, float(os.environ.get("LOAD_SECONDS", 60))
#: Moves a slider, and resolves with the milliseconds until the new picture has been painted.
SLIDE = """value => new Promise(resolve => {
  const slider = document.querySelector('[name=exposure]'), started = performance.now();
  document.getElementById('after').onload = () => requestAnimationFrame(() => resolve(performance.now() - started));
  slider.value = value;
  slider.dispatchEvent(new Event('input'));
})"""


def requests(folder: Path) -> None:
    """Time the API, the page's sliders, and the server under load."""
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().split()[3], timeout=120, trust_env=False) as client:
                path = jpeg(folder / "a.jpg", photo(12))
                compare(
                    "`POST /v1/fix`, 12 MP JPEG",
                    partial(post, client, path.read_bytes()),
                    {"`fix_file`": partial(daylit.fix_file, path)},
                )
                if chromium := shutil.which("chromium"):
                    slider(str(client.base_url), chromium, jpeg(folder / "b.jpg", photo(24)))
                load(
                    client, psutil.Process(server.pid), [jpeg(folder / f"{n}.jpg", photo(2, -1 - n)) for n in range(3)]
                )
        finally:
            server.terminate()


def post(client: httpx.Client, data: bytes) -> httpx.Response:
    """Send a photo."""
    return client.post("/v1/fix", files={"file": ("a.jpg", data)})


def slider(address: str, chromium: str, path: Path) -> None:
    """Time a slider in a real browser."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(address)
        page.set_input_files("#files", path)
        page.wait_for_selector("#before[src]")
        values = iter(range(1, 80))
        compare(
            "slider to painted preview, 24 MP",
            lambda: page.evaluate(SLIDE, next(values) / 20),
            {"`fix_file`": partial(daylit.fix_file, path)},
            11,
        )


def load(client: httpx.Client, server: psutil.Process, paths: list[Path]) -> None:
    """Run many clients, a tenth of them with bad files, and check every answer."""
    cases = [(path.read_bytes(), daylit.fix_file(path).destination.read_bytes()) for path in paths]
    end, waits, memory = time.monotonic() + SECONDS, [], []

    def visit(number: int) -> Counter[str]:
        answers: Counter[str] = Counter()
        data, expected = cases[number % len(cases)]
        while time.monotonic() < end:
            is_bad = number % 10 == 0
            response = post(client, data[: len(data) // 2] if is_bad else data)
            is_right = response.status_code == 415 if is_bad else response.content == expected
            answers["right" if is_right else "wrong"] += 1
        return answers

    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(visit, range(CLIENTS))
        while (started := time.monotonic()) < end:
            client.get("/healthz").raise_for_status()
            waits.append(time.monotonic() - started)
            memory.append(server.memory_info().rss / 1e6)
            time.sleep(0.2)
        answers = sum(results, Counter())
    halves = [statistics.mean(memory[len(memory) * part // 4 : len(memory) * (part + 1) // 4]) for part in (1, 3)]
    row(
        f"{CLIENTS} clients for {SECONDS:.0f} s",
        f"{answers['right']} answers right, {answers['wrong']} wrong; "
        f"`/healthz` within {1000 * max(waits):.0f} ms; {halves[0]:.0f} MB, later {halves[1]:.0f} MB",
    )
