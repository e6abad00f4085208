"""TIFFs keep every channel, page and offset. tifffile judges them."""

import struct

import numpy as np
import pytest
import tifffile
from builders import brightened, encoded, expected, shown
from helpers import dark, gap, load, tags

from daylit.pixels.types import to_unit

RANDOM = np.random.default_rng(0).integers(130, 256, (128, 192, 2), np.uint8)


def first_page(path):
    with tifffile.TiffFile(path) as file:
        page = file.pages[0]
        return np.moveaxis(page.asarray(), page.axes.index("S"), 2), page.photometric, page.extrasamples


@pytest.mark.parametrize(
    ("photometric", "count", "extras"),
    [("rgb", 3, [0]), ("rgb", 3, [2, 0]), ("rgb", 3, [0, 2]), ("minisblack", 1, [0, 0]), ("separated", 4, [2])],
)
@pytest.mark.parametrize("layout", [{}, {"planarconfig": "separate"}, {"planarconfig": "separate", "tile": (32, 32)}])
def test_further_channels_keep_their_samples_and_their_meaning(photometric, count, extras, layout, tmp_path):
    colours = dark()[..., :count] if count < 4 else np.dstack([255 - dark(), np.zeros((128, 192), np.uint8)])
    path = tmp_path / "a.tif"
    samples = np.dstack([colours, RANDOM[..., : len(extras)]])
    stored = np.moveaxis(samples, 2, 0) if layout else samples
    tifffile.imwrite(path, stored, photometric=photometric, extrasamples=extras, **layout or {"planarconfig": "contig"})
    result, *meaning = first_page(brightened(path).destination)
    assert meaning == list(first_page(path)[1:])
    assert (result[..., count:] == samples[..., count:]).all()
    assert (
        (result[..., :count] == expected(colours)).all() if count < 4 else result[..., :4].mean() < colours.mean() - 3
    )
    converted = brightened(tmp_path / "b.tif", path.read_bytes(), format="png")
    assert (converted.status, "channels" in converted.note) == ("copied", True)


def test_alpha_that_is_multiplied_in_stays_so(tmp_path):
    alpha = RANDOM[..., :1] / 255
    samples = np.rint(np.dstack([dark() * alpha, 255 * alpha]) * 257).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=[1])
    result, _, extras = first_page(brightened(tmp_path / "a.tif").destination)
    assert (extras, (result[..., 3] == samples[..., 3]).all()) == ((1,), True)
    assert gap(result[..., :3] / 65535 / alpha, expected(dark())).mean() < 1


@pytest.mark.parametrize("layout", [{}, {"tile": (48, 80)}, {"planarconfig": "separate"}, {"byteorder": ">"}])
@pytest.mark.parametrize("coding", [{}, {"compression": "zlib", "predictor": True}])
def test_64_bit_floats_are_corrected_and_stay_so(layout, coding, tmp_path):
    samples = dark() / 255
    stored = np.moveaxis(samples, 2, 0) if "planarconfig" in layout else samples
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", metadata=None, **layout, **coding)
    result = tifffile.imread(brightened(tmp_path / "a.tif").destination)
    assert result.dtype == np.float64
    assert np.allclose(result, expected(samples), atol=1e-5)


@pytest.mark.parametrize("compression", ["zstd", "lzma", "jpeg", "webp"])
def test_rarer_compressions_are_corrected_or_copied_but_not_called_damaged(compression, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", dark(), compression=compression)
    outcome = brightened(tmp_path / "a.tif")
    assert gap(tifffile.imread(outcome.destination), expected(tifffile.imread(tmp_path / "a.tif"))).mean() < 1


def directory(fields, order="<"):
    entries = [
        struct.pack(f"{order}HHI{'H2x' if kind == 3 else 'I'}", tag, kind, count, value)
        for tag, kind, count, value in fields
    ]
    return struct.pack(f"{order}H", len(fields)) + b"".join(entries) + bytes(4)


def test_old_style_jpeg_is_corrected(tmp_path):
    jpeg = encoded(dark(), quality=95)
    fields = [
        (256, 3, 1, 192), (257, 3, 1, 128), (258, 3, 1, 8), (259, 3, 1, 6), (262, 3, 1, 6), (273, 4, 1, 200),
        (274, 3, 1, 3), (277, 3, 1, 3), (278, 3, 1, 128), (279, 4, 1, len(jpeg)), (512, 3, 1, 1), (513, 4, 1, 200),
        (514, 4, 1, len(jpeg)),
    ]  # fmt: skip
    result = brightened(
        tmp_path / "a.tif", (b"II*\0\x08\0\0\0" + directory(fields)).ljust(200, b"\0") + jpeg
    ).destination
    assert gap(shown(tmp_path / "a.tif"), dark()[::-1, ::-1]).mean() < 2
    assert gap(shown(result), expected(shown(tmp_path / "a.tif"))).mean() < 0.5
    stripped = brightened(tmp_path / "a.tif", strip=True, strength=0).destination
    assert (load(stripped) == load(tmp_path / "a.tif")).all()


@pytest.mark.parametrize("order", "<>")
def test_a_pyramid_and_a_thumbnail_are_refreshed_and_an_infrared_page_stays(order, tmp_path):
    deep, infrared = dark().astype(np.uint16) * 257, RANDOM[..., 0].astype(np.uint16) * 250
    with tifffile.TiffWriter(tmp_path / "a.tif", byteorder=order) as file:
        file.write(deep, subifds=1, tile=(64, 64), compression="zlib", metadata=None)
        file.write(deep[::2, ::2], subfiletype=1, tile=(64, 64), metadata=None)
        file.write(deep[::4, ::4], subfiletype=1, metadata=None)
        file.write(infrared, metadata=None, extratags=[(65000, "s", 0, "Lumen")], subfiletype=2)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[2].tags[254].overwrite(4)  # as scanners mark it, though tifffile will not
    for strip in (False, True):
        path = brightened(tmp_path / "a.tif", strip=strip).destination
        with tifffile.TiffFile(path) as file:
            main, thumbnail, mask = file.pages
            assert (main.is_tiled, (main.asarray() == expected(deep)).all(), (mask.asarray() == infrared).all()) == (
                True,
            ) * 3
            for preview, height in ((main.pages[0], 64), (thumbnail, 32)):
                assert (preview.subfiletype, preview.shape[0]) == (1, height)
                assert to_unit(preview.asarray()).mean() == pytest.approx(to_unit(main.asarray()).mean(), abs=0.005)
        assert (b"Lumen" in path.read_bytes()) != strip


@pytest.mark.parametrize("kind", ["ImageJ", "truncated", "SubIFD"])
def test_pictures_that_the_first_directory_hides_are_never_lost(kind, tmp_path):
    path, stack = tmp_path / "a.tif", np.moveaxis(dark(), 2, 0)
    if kind == "SubIFD":
        with tifffile.TiffWriter(path) as file:
            file.write(stack[0], subifds=2)
            file.write(stack[1], software="Lumen")
            file.write(stack[2])
    else:
        tifffile.imwrite(
            path, stack, imagej=kind == "ImageJ", truncate=True, photometric="minisblack", software="Lumen"
        )
    outcome = brightened(path)
    assert ("several" in outcome.note, outcome.destination.read_bytes()) == (True, path.read_bytes())
    stripped = brightened(path, strip=True).destination
    assert b"Lumen" not in stripped.read_bytes()
    with tifffile.TiffFile(stripped) as file:
        found = (
            [page.asarray() for page in (file.pages[0], *file.pages[0].pages)] if kind == "SubIFD" else file.asarray()
        )
    assert (np.array(found) == stack).all()


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("note_at", [300, 90_000])
def test_a_maker_note_still_finds_its_values(order, note_at, tmp_path):
    """Canon's is a directory with no header, in the file's byte order, whose offsets count from the file's start."""
    fields = [
        (256, 3, 1, 192), (257, 3, 1, 128), (258, 3, 1, 8), (262, 3, 1, 2), (271, 2, 6, 250), (273, 4, 1, 400),
        (277, 3, 1, 3), (279, 4, 1, dark().size), (34665, 4, 1, 200),
    ]  # fmt: skip
    note = directory([(7, 2, 12, note_at + 18)], order) + b"Firmware 42\0"
    data = bytearray(100_000)
    for at, part in {
        0: (b"II*\0\x08\0\0\0" if order == "<" else b"MM\0*\0\0\0\x08") + directory(fields, order),
        200: directory([(37500, 7, len(note), note_at)], order), 250: b"Canon\0", 400: dark().tobytes(), note_at: note,
    }.items():  # fmt: skip
        data[at : at + len(part)] = part
    result = brightened(tmp_path / "a.tif", data).destination
    found = tags(result)
    assert (found["Canon:CanonFirmwareVersion"], found.get("ExifTool:Warning")) == ("Firmware 42", None)
    assert (tifffile.imread(result) == expected(dark())).all()
    jpeg = brightened(tmp_path / "a.tif", format="jpg")
    assert ("maker note" in jpeg.note) == (note_at > 65535)
    back = tags(brightened(jpeg.destination, format="tiff").destination)
    assert (back.get("Canon:CanonFirmwareVersion"), back.get("ExifTool:Warning")) == (
        "Firmware 42" if note_at == 300 else None,
        None,
    )


def test_stripping_leaves_no_bytes_that_nothing_points_to(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", dark())
    result = brightened(tmp_path / "a.tif", (tmp_path / "a.tif").read_bytes() + b"Lumenville", strip=True, strength=0)
    assert b"Lumenville" not in result.destination.read_bytes()
    assert (tifffile.imread(result.destination) == dark()).all()
