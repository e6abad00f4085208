"""Reading pairs and illuminant sets, as people save them and as they were published."""

import imagecodecs
import numpy as np
import pytest
import scipy.io
from helpers import dark, good, save

from daylit.errors import DataError
from daylit.pixels.metrics import angular_error
from daylit.pixels.transfer import to_srgb
from daylit.pixels.types import from_unit
from daylit.training.data.pair_files import find_pairs, load_pairs, match_names
from daylit.training.illuminant.camera_sets import load_illuminants

LIGHTS = np.array([[0.8, 0.6, 0.25], [0.35, 0.7, 0.6]])


def grey_scene(light, shape=(80, 120)):
    return np.random.default_rng(0).uniform(0.05, 0.9, (*shape, 1)) * light


def write16(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    imagecodecs.imwrite(path, samples.astype(np.uint16), codec="tiff" if path.suffix == ".tif" else "png")


def assert_read_right(pictures):
    assert np.allclose(pictures.illuminants, LIGHTS / np.linalg.norm(LIGHTS, axis=1, keepdims=True))
    assert angular_error(pictures.images.sum((1, 2)), LIGHTS).max() < 0.3


def test_pairs_match_by_name_and_bad_ones_are_listed(tmp_path):
    photo, said = good("coffee"), []
    targets = {
        "Same": photo,
        "smaller": photo[::2, ::2],
        "cropped": photo[:, :500],
        "zoomed": photo[40:-40, 60:-60],
        "shifted": np.roll(photo, 12, 1),
        "other": photo[::-1],
        "orphan": photo,
    }
    for name, target in targets.items():
        save(tmp_path / "after" / f"{name}.PNG", target)
        save(tmp_path / "before" / f"{name.lower().replace('orphan', 'alone')}.jpg", photo // 3)
    pairs = load_pairs(match_names(tmp_path / "before", tmp_path / "after", said.append), 640, said.append)
    assert [pair.scene for pair in pairs] == ["same", "smaller"]
    assert sorted(line.split(":")[0].split("/")[-1].split(".")[0] for line in said) == [
        "alone",
        "cropped",
        "orphan",
        "other",
        "shifted",
        "zoomed",
    ]


def test_lol_and_fivek_load_as_published(tmp_path):
    for name in ("lol/our485/{}/2.png", "lol/our485/{}/5.png", "lol/eval15/{}/1.png"):
        for side in ("low", "high"):
            save(tmp_path / name.format(side), dark())
    for name in ("a0001-jmac_DSC1459", "a4500-kme_0428", "a4501-DSC_0354"):
        save(tmp_path / "fivek" / "raw_photos" / "HQa1to700" / "photos" / f"{name}.jpg", dark())
        save(tmp_path / "fivek" / "tiff16_c" / f"{name}.tif", dark())
    for name in ("lol", "fivek"):
        found = find_pairs(tmp_path / name, pytest.fail)
        assert (len(found.train), len(found.test)) == (2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "file,r,g,b\na.png,0.8,0.6,0.25\nb.png,0.35,0.7,0.6\n",
        "\ufeffMy camera\r\n\r\nFile ;R;G;B\r\nA.PNG;0,8;0,6;0,25\r\n;;;\r\nb;0,35;0,7;0,6\r\n",
        "note\tred\tgreen\tblue\timage\nx\t80\t60\t25\t./a.png\n\t35\t70\t60\tb.png",
    ],
)
@pytest.mark.parametrize("encoded", [False, True])
def test_a_label_file_as_people_save_it(text, encoded, tmp_path):
    for name, light in zip("ab", LIGHTS, strict=True):
        save(tmp_path / f"{name}.png", from_unit(to_srgb(grey_scene(light)) if encoded else grey_scene(light)))
    (tmp_path / "Lights.CSV").write_bytes(text.encode())
    assert_read_right(load_illuminants([tmp_path]))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,1,x,1", "line 2: g is 'x'"),
        ("c.png,1,1,1", "line 2: 'c.png' is not in"),
        ("a.png,1,0,1", "above 0"),
        ("a.png,0,8,0,6,0,2", "more cells"),
        ("", "no pictures"),
    ],
)
def test_a_bad_label_file_names_the_cause(rows, cause, tmp_path):
    save(tmp_path / "a.png", dark())
    (tmp_path / "labels.csv").write_text(f"file,r,g,b\n{rows}\n")
    with pytest.raises(DataError, match=cause):
        load_illuminants([tmp_path])


def test_gehler_shi_loads_with_its_black_level_and_its_chart_masked(tmp_path):
    (tmp_path / "coordinates").mkdir()
    for name, black, light in zip(("8D5U5524", "IMG_0284"), (0, 129), LIGHTS, strict=True):
        scene = grey_scene(light) * 3000
        scene[22:38, 32:58] = (2500, 0, 0)
        write16(tmp_path / "png" / f"{name}.png", scene + black)
        (tmp_path / "coordinates" / f"{name}_macbeth.txt").write_text("60 40\n15 10\n30 10\n15 20\n30 20\n1 1\n")
    scipy.io.savemat(tmp_path / "real_illum_568.mat", {"real_rgb": LIGHTS * 1000})
    assert_read_right(load_illuminants([tmp_path]))


def test_cube_plus_loads_with_its_black_level_and_its_cube_masked(tmp_path):
    for number, light in enumerate(LIGHTS, 1):
        scene = grey_scene(light).repeat(17, 0).repeat(21, 1) * 9000
        scene[1060:, 2060:] = (0, 0, 8000)
        write16(tmp_path / "PNG" / f"{number}.PNG", scene + 2048)
    np.savetxt(tmp_path / "cube+_gt.txt", LIGHTS)
    assert_read_right(load_illuminants([tmp_path]))


def test_sfu_indoor_loads(tmp_path):
    for name, light in zip(("ph-ulm", "syl-cwf"), LIGHTS, strict=True):
        write16(tmp_path / "mondrian_16_bit" / "apples" / f"{name}.tif", grey_scene(light) * 60000)
        np.savetxt(tmp_path / "mondrian_16_bit" / "apples" / f"{name}.rgb", light[None] * 255)
    assert_read_right(load_illuminants([tmp_path]))
