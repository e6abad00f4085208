"""`daylit.fix`, `estimate`, `Correction` and `Corrector` on pictures in memory."""

import json
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import still
from helpers import dark, gap, good, lit
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import daylit
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import from_unit, to_unit


@pytest.mark.parametrize("dtype", ["uint16", "float32", "float64", "float16", ">u2"])
def test_every_sample_type_gets_the_same_picture(dtype):
    deep = from_unit(to_unit(dark()), dtype)
    result = daylit.fix(deep, denoise=0)
    assert result.dtype == deep.dtype
    assert gap(result, daylit.fix(dark(), denoise=0)).max() < 1


def test_alpha_is_kept_and_grey_stays_grey():
    rgba = np.dstack([dark(), np.tile(np.arange(192, dtype=np.uint8) // 4 + 200, (128, 1))])
    result = daylit.fix(rgba)
    assert (result[..., 3] == rgba[..., 3]).all()
    assert (result[..., :3] == daylit.fix(dark())).all()
    grey = daylit.fix(dark()[..., 1], warmth=1)
    assert grey.shape == (128, 192)
    assert grey.mean() > 1.5 * dark()[..., 1].mean()


def test_black_under_transparent_pixels_does_not_brighten_a_good_photo():
    cut_out = np.pad(np.dstack([good(), np.full((512, 512), 255, np.uint8)]), [(300, 300), (300, 300), (0, 0)])
    assert gap(daylit.fix(cut_out), cut_out)[300:-300, 300:-300].mean() < 3


@pytest.mark.parametrize("view", [np.s_[::-1], np.s_[:, ::2], np.s_[..., ::-1], np.s_[5:90, 7:101]])
def test_a_view_gives_what_its_copy_gives(view):
    assert (daylit.fix(dark()[view]) == daylit.fix(dark()[view].copy())).all()


@given(height=st.integers(1, 40), width=st.integers(1, 40), level=st.floats(0, 1), denoise=st.sampled_from(["auto", 1]))
def test_any_tiny_or_flat_picture_gives_a_valid_one(height, width, level, denoise):
    result = daylit.fix(np.full((height, width, 3), [level, level / 2, 0], np.float32), denoise=denoise)
    assert result.shape == (height, width, 3)
    assert ((result >= 0) & (result <= 1)).all()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_a_pil_image_comes_back_as_one_with_its_info(mode):
    image = Image.fromarray(dark()).convert(mode)
    image.info["dpi"] = (300, 300)
    result = daylit.fix(image)
    assert (result.mode, result.size, result.info["dpi"]) == (mode.replace("P", "RGB"), image.size, (300, 300))
    assert np.asarray(result.convert("L")).mean() > 1.4 * np.asarray(image.convert("L")).mean()


@pytest.mark.parametrize("layout", [lambda t: t, lambda t: t.permute(2, 0, 1), lambda t: t.permute(2, 0, 1)[None]])
def test_a_tensor_comes_back_in_its_layout(layout):
    assert (daylit.fix(layout(torch.tensor(dark()))) == layout(torch.tensor(daylit.fix(dark())))).all()


@pytest.mark.parametrize(
    ("image", "remedy"),
    [
        (np.zeros((3, 50, 50), np.uint8), "transpose"),
        (np.zeros((2, 5, 5, 3), np.uint8), "one picture at a time"),
        (np.zeros((0, 5, 3), np.uint8), "some pixels"),
        (np.zeros((5, 5, 3), np.int64), "astype"),
        (np.full((5, 5, 3), np.nan), "nan_to_num"),
        (np.full((5, 5, 3), 200.0), "divide by 255"),
        (np.full((5, 5, 3), -0.5), "np.clip"),
        ("photo.jpg", "fix_file"),
        (Image.new("CMYK", (5, 5)), "convert"),
    ],
)
def test_a_wrong_array_names_the_remedy(image, remedy):
    with pytest.raises(daylit.ArrayError, match=remedy):
        daylit.fix(image)


@pytest.mark.parametrize(
    "option",
    [{"strength": 2}, {"exposure": float("nan")}, {"exposure": "1"}, {"denoise": "much"}, {"white_balance": "sunny"},
     {"white_balance": (1, 0, 1)}, {"adaptation": "none"}, {"threads": 0}, {"brightness": 1}, {"device": "tpu"},
     {"quality": 9}],
)  # fmt: skip
def test_a_wrong_option_is_named(option):
    with pytest.raises(daylit.OptionError, match=next(iter(option))):
        daylit.fix(dark(), **option)


def test_strength_runs_from_the_input_to_the_result():
    none, half, whole = (daylit.fix(dark(), strength=share, denoise=0, white_balance="off") for share in (0, 0.5, 1))
    assert (none == dark()).all()
    assert not np.shares_memory(none, dark())
    assert half.mean() == pytest.approx((none.mean() + whole.mean()) / 2, rel=0.04)
    assert (daylit.fix(dark(), strength=0, exposure=2, warmth=1, denoise=1) == dark()).all()


@pytest.mark.parametrize("stops", [-1, 1])
def test_exposure_is_in_stops_from_the_automatic_result(stops):
    plain, moved = (to_linear(to_unit(daylit.fix(dark(), exposure=value, denoise=0))).max(2) for value in (0, stops))
    middle = (plain > 0.03) & (plain < 0.12)
    assert np.median(np.log2(moved[middle] / plain[middle])) == pytest.approx(stops, abs=0.15)


def test_full_smoothness_is_one_curve():
    correction, flat = daylit.estimate(dark()), np.full((64, 64, 3), 0.15, np.float32)
    assert (
        np.ptp(correction.apply(flat, smoothness=1, denoise=0)[..., 1])
        < 1e-4
        < np.ptp(correction.apply(flat, denoise=0)[..., 1])
    )


def test_a_named_colour_becomes_grey_and_warmth_and_tint_move_it():
    tinted = lit(good(), light=(1, 0.7, 0.4)).copy()
    tinted[:20, :20] = (150, 120, 90)
    r, g, b = daylit.fix(tinted, white_balance="150,120,90")[10, 10].astype(int)
    assert max(r, g, b) - min(r, g, b) <= 4
    r, g, b = daylit.fix(tinted, white_balance=(150, 120, 90), warmth=0.5)[10, 10]
    assert r > g > b
    r, g, b = daylit.fix(tinted, white_balance=(150, 120, 90), tint=0.5)[10, 10]
    assert g < min(r, b)


def test_a_correction_applies_at_any_size_and_its_illumination_divides():
    correction = daylit.estimate(dark(), denoise=0)
    result = correction.apply(dark())
    assert (result == daylit.fix(dark(), denoise=0)).all()
    assert gap(correction.apply(dark().repeat(3, 0).repeat(3, 1))[1::3, 1::3], result).max() <= 2
    assert np.quantile(gap(to_unit(dark()) / correction.illumination(dark()), result)[dark() > 0], 0.999) < 1


def test_a_saved_correction_gives_the_same_pixels(tmp_path):
    correction = daylit.estimate(dark(), exposure=0.3, white_balance="grey-world")
    correction.save(tmp_path / "c.json")
    assert (daylit.Correction.load(tmp_path / "c.json").apply(dark()) == correction.apply(dark())).all()
    assert (tmp_path / "c.json").stat().st_size < 100_000


def test_format_version_1_of_a_correction_opens(tmp_path):
    grid = [[[[value] * 16] * 16] * 8 for value in (0.5, 0.5, 0.5, 1)]
    saved = {
        "format": "daylit-correction",
        "format_version": 1,
        "illuminant": [1, 1, 1],
        "noise": 0,
        "adjustments": {"denoise": 0},
        "grid": grid,
    }
    (tmp_path / "c.json").write_text(json.dumps(saved))
    assert daylit.Correction.load(tmp_path / "c.json").apply(np.full((1, 1, 3), 50, np.uint8)).tolist() == [[[100] * 3]]
    (tmp_path / "c.json").write_text(json.dumps({**saved, "format_version": 3}))
    with pytest.raises(daylit.FileError, match="upgrade"):
        daylit.Correction.load(tmp_path / "c.json")


def test_threads_share_a_corrector_and_the_budget_changes_no_pixel():
    corrector, photos = daylit.Corrector(), [lit(good(), -stops, noise=2) for stops in (1, 2, 3, 4)] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(corrector.fix, photos))
    assert all((result == daylit.fix(photo, threads=1)).all() for result, photo in zip(results, photos, strict=True))
    assert (pickle.loads(pickle.dumps(corrector)).fix(photos[0]) == results[0]).all()


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_it_works_in_a_worker_process_after_use_in_the_parent(method, tmp_path):
    photo, path = lit(good(), -3), still(tmp_path / "a.png")
    expected, written = daylit.fix(photo), daylit.fix_file(path).destination
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert (pool.apply_async(daylit.fix, [photo]).get(100) == expected).all()
        again = pool.apply_async(daylit.fix_file, [path, tmp_path / "b.png"]).get(100).destination
    assert again.read_bytes() == written.read_bytes()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import daylit", "numba onnxruntime torch"),
        ("from daylit.cli import app; app(['fix', '--help'], standalone_mode=False)", "numba onnxruntime torch"),
        ("import daylit, numpy; daylit.fix(numpy.full((64, 64, 3), 9, 'u1'))", "torch sklearn"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], text=True
    ).split()
    assert "daylit" in loaded
    assert not set(absent.split()) & set(loaded)


def test_the_shipped_weights_fit_their_budget_and_say_how_they_were_made():
    from daylit.runtime.model_file import load

    files = list((Path(daylit.__file__).parent / "weights").glob("*.onnx"))
    assert len(files) == 4
    assert sum(path.stat().st_size for path in files) < 10_000_000
    assert all({"steps", "seed", "data"} <= load(path.stem).metadata["training"].keys() for path in files)


def test_a_checker_knows_the_options_and_what_comes_back(tmp_path):
    (tmp_path / "use.py").write_text(
        """
import numpy as np, torch, daylit
from PIL import Image
from typing import assert_type
rgb = np.zeros((4, 4, 3), np.uint8)
daylit.fix(rgb, exposure=1, adaptation="bradford", denoise="auto", threads=1).shape
assert_type(daylit.fix(Image.new("RGB", (4, 4))), Image.Image)
assert_type(daylit.fix(torch.zeros(3, 4, 4)), torch.Tensor)
assert_type(daylit.fix_file("a.jpg", strip=True), daylit.Outcome)
daylit.fix(rgb, exposur=1)
daylit.fix(rgb, adaptation="bradfort")
daylit.estimate(rgb).adjust(white_balance="off")
"""
    )
    said = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parent.parent,
    ).stdout
    assert sorted({int(line.split(":")[1]) for line in said.splitlines() if ": error:" in line}) == [10, 11, 12], said
