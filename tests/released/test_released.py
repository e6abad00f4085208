"""What release 0.1.0 stored still opens, and gives what it gave then. `make.py` made the files."""

import json
import lzma
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import gap, load, save
from safetensors import safe_open

import daylit
from daylit import nn
from daylit.pixels.spaces import SRGB
from daylit.pixels.types import to_unit
from daylit.training import loop
from daylit.training.data.pairs import Pair
from daylit.training.denoise.denoise_task import train_denoiser
from daylit.training.look.look_task import LookTask
from daylit.training.run import Run

FOLDER = Path(__file__).parent / "0.1.0"
PHOTO = load(FOLDER / "input.png")
BATCH = torch.from_numpy(to_unit(PHOTO)).permute(2, 0, 1)[None]


@pytest.fixture
def unpacked(tmp_path):
    def unpack(name):
        (tmp_path / name).write_bytes(lzma.decompress((FOLDER / f"{name}.xz").read_bytes()))
        return tmp_path / name

    return unpack


def assert_same(result, name):
    expected = load(FOLDER / f"{name}.png")
    assert gap(expected, PHOTO).mean() > 5
    assert gap(result, expected).max() < 1.01  # processors round differently


def test_a_correction_gives_the_same_picture(unpacked):
    assert_same(daylit.Correction.load(unpacked("correction.json")).apply(PHOTO), "correction")


@pytest.mark.parametrize(("name", "white_balance"), [("look", "auto"), ("exposure", "off")])
def test_a_model_gives_the_same_picture(name, white_balance, unpacked):
    model = unpacked(f"{name}.onnx")
    assert_same(daylit.fix(PHOTO, model=model, white_balance=white_balance, denoise=0), name)
    assert_same(nn.Enhancer(model, white_balance == "auto")(BATCH)[0].detach().permute(1, 2, 0).numpy(), name)


def test_a_cast_model_gives_its_unit_vector(unpacked):
    found = nn.pretrained("cast", unpacked("cast.onnx"))(nn.thumbnail(BATCH))
    assert found[0, :3].norm().item() == pytest.approx(1, abs=1e-4)


def test_a_denoiser_gives_the_same_picture(unpacked):
    corrector, photo = daylit.Corrector(denoiser=unpacked("denoise.onnx")), PHOTO[:61, :59]
    plain = daylit.Correction.load(unpacked("correction.json"))
    correction = replace(plain, noise=0.01, denoiser=corrector.denoiser).adjust(denoise="auto")
    expected = load(FOLDER / "denoise.png")
    assert gap(expected, plain.apply(photo)).mean() > 1
    assert gap(correction.apply(photo), expected).max() < 1.01
    assert gap(correction.apply(photo[..., ::-1], channel_order="bgr")[..., ::-1], expected).max() < 1.01
    assert gap(corrector.on("cpu").rendering(correction, photo, SRGB, 1).whole(), expected).max() < 1.01


def test_a_run_of_the_denoiser_is_finished_with_its_own_network(unpacked, tmp_path):
    with safe_open(unpacked("halted-checkpoint.safetensors"), "pt") as file:
        before = file.get_tensor("network.context.weight").clone()
    for name in "ab":
        save(tmp_path / "photos" / f"{name}.png", PHOTO)
    train_denoiser(Run(tmp_path / "halted.onnx", steps=2), tmp_path / "photos")
    assert torch.allclose(nn.pretrained("denoise", tmp_path / "halted.onnx").context.weight, before, atol=0.005)


def test_a_checkpoint_resumes_where_it_was(unpacked):
    checkpoint = unpacked("checkpoint.safetensors")
    with safe_open(checkpoint, "pt") as file:
        [first_loss] = json.loads(file.metadata()["daylit"])["losses"]
        frozen = file.get_tensor("network.encoder.stem.0.weight").clone()
    task = LookTask(nn.LookNet(), [Pair(PHOTO, PHOTO // 2, "a")], [Pair(PHOTO, PHOTO // 2, "b")])
    losses = loop.fit(task, loop.Schedule(2, 2, 1e-3), checkpoint)["losses"]
    assert losses[0] == first_loss > losses[1]
    assert torch.equal(task.network.encoder.stem[0].weight, frozen)
