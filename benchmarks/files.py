"""Files, folders and whole commands."""

import shutil
import sys
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
from PIL import Image

import daylit
from benchmarks.common import COMMAND, compare, expect, photo, row, run, run_measured
from daylit.media.formats.heif.codec import AV1, HEVC, QUALITY
from daylit.pixels.types import Pixels

JPEG_QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 92]
CLAHE_SCRIPT = """import sys, cv2
lab = cv2.cvtColor(cv2.imread(sys.argv[1]), cv2.COLOR_BGR2LAB)
lab[..., 0] = cv2.createCLAHE(2, (8, 8)).apply(lab[..., 0])
cv2.imwrite(sys.argv[2], cv2.cvtColor(lab, cv2.COLOR_LAB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 92])"""


def jpeg(path: Path, rgb: Pixels) -> Path:
    """Write a baseline JPEG."""
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(path, rgb[..., ::-1], JPEG_QUALITY)
    return path


def rewrite(path: Path, to: Path) -> None:
    """Read and write with OpenCV, correcting nothing."""
    cv2.imwrite(to, cv2.imread(path), JPEG_QUALITY)


def formats(folder: Path) -> None:
    """Time `fix_file` against the bare codec."""
    path = jpeg(folder / "a.jpg", expect(photo(24)))
    compare(
        "24 MP JPEG, file to file",
        partial(daylit.fix_file, path),
        {"OpenCV read and write": partial(rewrite, path, folder / "b.jpg")},
    )
    path = jpeg(folder / "c.jpg", photo(12, -4, noise=2))
    compare(
        "12 MP JPEG, noisy",
        partial(daylit.fix_file, path),
        {"OpenCV read and write": partial(rewrite, path, folder / "b.jpg")},
        3,
    )
    _against_decoding(folder)
    pillow_heif.register_heif_opener()
    settings = {
        "png": {"compress_level": 3}, "tiff": {}, "webp": {"quality": 92, "method": 2},
        "avif": {"quality": QUALITY[AV1], "speed": 8},
        "heic": {"quality": QUALITY[HEVC], "enc_params": {"preset": "superfast"}},
    }  # fmt: skip
    for name, given in settings.items():
        Image.fromarray(photo(2)).save(path := folder / f"a.{name}", **given)

        def bare(path: Path = path, given: dict = given) -> None:
            Image.open(path).save(path.with_stem("b"), **given)

        compare(f"2 MP {name}", partial(daylit.fix_file, path, denoise=0), {"Pillow read and write": bare}, 3)
    imagecodecs.imwrite(path := folder / "a.jxl", photo(2), level=92, effort=4)
    compare(
        "2 MP jxl",
        partial(daylit.fix_file, path, denoise=0),
        {
            "imagecodecs read and write": lambda: imagecodecs.imwrite(
                folder / "b.jxl", imagecodecs.imread(path), level=92, effort=4
            )
        },
        3,
    )


def _against_decoding(folder: Path) -> None:
    """Time the two commonest files of a library against a bare decode."""
    good = jpeg(folder / "good.jpg", photo(12, 0, noise=2))
    one_thread = daylit.Corrector(threads=1)
    if one_thread.fix_file(good).status != "copied":
        sys.exit("the good photo is not left alone")
    compare(
        "a good 12 MP JPEG, one thread", partial(one_thread.fix_file, good), {"OpenCV read": partial(cv2.imread, good)}
    )
    path = folder / "phone.heic"
    pillow_heif.from_pillow(Image.fromarray(expect(photo(12)))).save(path, quality=QUALITY[HEVC], tile_size=512)
    decode = {"pillow-heif read": lambda: np.asarray(pillow_heif.open_heif(path))}
    compare("12 MP HEIC in tiles, corrected", partial(daylit.fix_file, path), decode, 3)


def commands(folder: Path) -> None:
    """Time whole processes on one photo."""
    path, out = jpeg(folder / "a.jpg", expect(photo(12))), folder / "out.jpg"

    def ours() -> None:
        out.unlink(missing_ok=True)
        run(*COMMAND, "fix", path, "-o", out)

    peers = {"a CLAHE script": partial(run, sys.executable, "-c", CLAHE_SCRIPT, path, folder / "b.jpg")}
    if autolevels := shutil.which("autolevels", path=Path(sys.executable).parent):
        peers["autolevels"] = partial(run, autolevels, "--outdir", folder / "levels", path)
    compare("`daylit fix`, one 12 MP JPEG", ours, peers, 5)


def folders(folder: Path) -> None:
    """Time many large files, and very many small ones."""
    paths = [jpeg(folder / "large" / "0.jpg", expect(photo(12)))]
    paths += [shutil.copy(paths[0], paths[0].with_stem(str(number))) for number in range(1, 100)]
    loop = {"OpenCV read and write, in a loop": lambda: [rewrite(path, folder / f"{path.stem}.jpg") for path in paths]}
    compare("100 JPEGs of 12 MP", partial(run, *COMMAND, "fix", folder / "large"), loop, 1, warm=False)
    small = jpeg(folder / "small.jpg", np.ascontiguousarray(photo(0.3)[::4, ::4]))
    for count in (1000, 10_000):
        (folder / str(count)).mkdir()
        for number in range(count):
            (folder / str(count) / str(number // 500)).mkdir(exist_ok=True)
            shutil.copy(small, folder / str(count) / str(number // 500) / f"{number}.jpg")
        seconds, peak = run_measured(*COMMAND, "fix", folder / str(count))
        row(f"{count:,} small files", f"{seconds:.1f} s, {peak:.0f} MB")
    again = run_measured(*COMMAND, "fix", folder / str(count))[0]
    row("a rerun with nothing to do", f"{again:.2f} s", "the first run", f"{seconds:.1f} s", f"{again / seconds:.1%}")


def giant(folder: Path) -> None:
    """Check that time is linear and memory bounded at ten times the usual size."""
    for megapixels in (24, 100, 240):
        seconds, peak = run_measured(*COMMAND, "fix", jpeg(folder / f"{megapixels}.jpg", photo(megapixels)))
        row(f"`daylit fix`, {megapixels} MP JPEG", f"{seconds:.2f} s, {peak:.0f} MB")
