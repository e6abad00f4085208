"""The server, on 127.0.0.1."""

import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import Page, sync_playwright

import daylit
from benchmarks.common import COMMAND, compare, photo, row, run
from benchmarks.files import jpeg

CLIENTS, SECONDS = 32, float(os.environ.get("LOAD_SECONDS", 60))
LIBRARY = int(os.environ.get("REVIEW_PHOTOS", 10_000))
#: The library's first photos have 24 MP, as many as fill the first screen and its margin. The rest are small.
LARGE = 24
#: Runs an action, and resolves with the milliseconds until the editor has painted another picture.
UNTIL_PAINTED = """value => new Promise(resolve => {
  const started = performance.now(), watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
  });
  watcher.observe(document.getElementById('after').parentElement, { childList: true });
  const slider = document.querySelector('[name=exposure]');
  %s;
})"""
SLIDE = UNTIL_PAINTED % "slider.value = value; slider.dispatchEvent(new Event('input'))"
NEXT = UNTIL_PAINTED % "document.getElementById('next').click()"
IS_SCREEN_FULL = """() => {
  const cells = [...document.querySelectorAll('.cell')].filter(cell => cell.getBoundingClientRect().top < innerHeight);
  return cells.length && cells.every(cell => cell.matches('.painted'));
}"""


@contextmanager
def listening(*arguments: object) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Yield a server and its address."""
    command = [*COMMAND, *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[3]
        finally:
            server.terminate()


@contextmanager
def browser_page() -> Iterator[Page]:
    """Yield a page of Chromium, the size of a laptop's."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1366, "height": 768})


def requests(folder: Path) -> None:
    """Time the API, the page's sliders, and the server under load."""
    with (
        listening("serve") as (server, address),
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
    ):
        path = jpeg(folder / "a.jpg", photo(12))
        compare(
            "`POST /v1/fix`, 12 MP JPEG",
            partial(post, client, path.read_bytes()),
            {"`fix_file`": partial(daylit.fix_file, path)},
        )
        if shutil.which("chromium"):
            slider(address, jpeg(folder / "b.jpg", photo(24)))
        load(client, psutil.Process(server.pid), [jpeg(folder / f"{n}.jpg", photo(2, -1 - n)) for n in range(3)])


def post(client: httpx.Client, data: bytes) -> httpx.Response:
    """Send a photo."""
    return client.post("/v1/fix", files={"file": ("a.jpg", data)})


def slider(address: str, path: Path) -> None:
    """Time a slider in a real browser."""
    with browser_page() as page:
        page.goto(address)
        page.set_input_files("#files", path)
        page.wait_for_selector("#strip img")
        values = iter(range(1, 80))
        compare(
            "slider to painted preview, 24 MP",
            lambda: page.evaluate(SLIDE, next(values) / 20),
            {"`fix_file`": partial(daylit.fix_file, path)},
            11,
        )


def review(folder: Path) -> None:
    """Time the review of a library that has been run, with no thumbnail cached."""
    if not shutil.which("chromium"):
        return
    large, small = jpeg(folder / "large.jpg", photo(24)), jpeg(folder / "small.jpg", photo(0.3))
    (library := folder / "library").mkdir()
    for number in range(LIBRARY):
        os.link(large if number < LARGE else small, library / f"{number}.jpg")
    run(*COMMAND, "fix", library)
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    with browser_page() as page:
        typed = time.perf_counter()
        with listening("review", library) as (_, address):
            opened = time.perf_counter()
            page.goto(address)
            page.wait_for_function(IS_SCREEN_FULL)
            full = time.perf_counter()
            taken = f"{full - opened:.2f} s; {full - typed:.2f} s from the command"
            row(f"review, first screen of {LIBRARY:,} photos", taken)
            _step_through(page)
            _scroll_through(page)


def _step_through(page: Page) -> None:
    def median_of(script: str, values: range, pause: float) -> str:
        times = [time.sleep(pause) or page.evaluate(script, value / 20) for value in values]
        return f"{statistics.median(times):.0f} ms, at most {max(times):.0f} ms"

    page.keyboard.press("Enter")
    page.wait_for_selector("#frame")
    row("review, next photo to painted preview, 24 MP, one a second", median_of(NEXT, range(11), 1))
    row("review, the same without a pause", median_of(NEXT, range(11), 0))
    row("review, slider to painted preview, 24 MP", median_of(SLIDE, range(1, 22), 0.1))
    page.keyboard.press("Escape")


def _scroll_through(page: Page, screens: int = 200) -> None:
    """Stop at screens all along the library, and watch the browser's processes."""
    megabytes = []
    for screen in range(screens):
        page.locator("#grid").evaluate("(grid, share) => grid.scrollTop = share * grid.scrollHeight", screen / screens)
        page.wait_for_timeout(50)
        page.wait_for_function(IS_SCREEN_FULL)
        browser = [one for one in psutil.Process().children(recursive=True) if "chromium" in one.name()]
        megabytes.append(sum(one.memory_info().rss for one in browser) / 1e6)
    row(f"review, the browser's memory over {screens} screens", _earlier_and_later(megabytes))


def _earlier_and_later(megabytes: list[float]) -> str:
    """Compare the second quarter of a run with the last."""
    count = len(megabytes)
    halves = [statistics.mean(megabytes[count * part // 4 : count * (part + 1) // 4]) for part in (1, 3)]
    return f"{halves[0]:.0f} MB, later {halves[1]:.0f} MB"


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
    row(
        f"{CLIENTS} clients for {SECONDS:.0f} s",
        f"{answers['right']} answers right, {answers['wrong']} wrong; "
        f"`/healthz` within {1000 * max(waits):.0f} ms; {_earlier_and_later(memory)}",
    )
