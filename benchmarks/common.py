"""Pictures, peers and the stopwatch."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import psutil
from skimage import data

import daylit
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import Pixels, from_unit
from daylit.runtime.threads import available

cv2.setNumThreads(available())
COMMAND = [sys.executable, "-m", "daylit"]
#: Widths and heights by megapixels. Most are odd on purpose.
SHAPES = {0.3: (641, 479), 2: (1921, 1081), 12: (4033, 3023), 24: (6001, 3999), 100: (12251, 8163), 240: (19001, 12631)}
TUNGSTEN = (1, 0.55, 0.2)


@lru_cache(maxsize=2)
def photo(megapixels: float, stops: float = -1.5, light: tuple[float, ...] = (1, 1, 1), noise: float = 0.5) -> Pixels:
    """Return a photo that is too dark, with grain of `noise` levels. By default it needs a lift but no denoising."""
    small = from_unit(to_srgb(to_linear(data.astronaut() / 255) * light * 2.0**stops), np.uint16)
    width, height = SHAPES[megapixels]
    large = cv2.resize(small, (width, height))
    grain = np.random.default_rng(0).normal(0.5, noise, (97, width, 3)).astype(np.float32)
    out = np.empty(large.shape, np.uint8)
    for top in range(0, height, len(grain)):
        band = large[top : top + len(grain)]
        out[top : top + len(grain)] = np.clip(band * np.float32(1 / 257) + grain[: len(band)], 0, 255)
    return out


def expect(pixels: Pixels, denoised: bool = False, balanced: bool = False) -> Pixels:
    """Stop unless the photo really gets the work that its row says."""
    correction = daylit.estimate(pixels)
    found = (correction.pixel_pass() is not None, correction.denoises, bool((correction.illuminant != 1).any()))
    if found != (True, denoised, balanced):
        sys.exit(f"this photo gets other work than intended (corrected, denoised, balanced): {found}")
    return pixels


def clahe(rgb: Pixels) -> Pixels:
    """Equalise Lab lightness, with both colour conversions."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
    cv2.insertChannel(cv2.createCLAHE(2, (8, 8)).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def compare(
    job: str, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]], rounds: int = 7, warm: bool = True
) -> None:
    """Time each in turn, round after round, and print the medians."""
    works, times = [ours, *peers.values()], [[] for _ in range(len(peers) + 1)]
    for _ in range(rounds + warm):
        for work, taken in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            taken.append(time.perf_counter() - started)
    own, *others = (statistics.median(taken[warm:]) for taken in times)
    for name, other in zip(peers, others, strict=True):
        ratio = f"{other / own:.1f}× as fast" if own < other / 1.05 else f"{own / other:.2f}× the time"
        row(job, _duration(own), name, _duration(other), ratio)


def row(job: str, own: str, peer: str = "", theirs: str = "", ratio: str = "") -> None:
    """Print a line of the table."""
    print(f"| {job} | {own} | {peer} | {theirs} | {ratio} |", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def run(*command: Any) -> None:
    """Run a command quietly."""
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def run_measured(*command: Any) -> tuple[float, float]:
    """Run a command, and return its seconds and the peak megabytes of all its processes, sampled as it runs."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(member.memory_info().rss for member in (process, *process.children())))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.03)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, peak / 1e6
