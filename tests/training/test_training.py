"""Short runs of every recipe, on invented data and with tiny stand-ins for pretrained networks."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from helpers import dark, daylit_command, gap, good, lit, load, save
from reviewed import decide
from safetensors.torch import save_file
from transformers import ResNetConfig, ResNetModel, ViTConfig, ViTModel
from typer.testing import CliRunner

import daylit
from daylit import nn
from daylit.cli import app
from daylit.jobs.judging.decision import Decision
from daylit.jobs.judging.packing import packed
from daylit.nn.networks.paper import LastBlockNet
from daylit.pixels.metrics import angular_error, psnr
from daylit.pixels.transfer import to_linear
from daylit.pixels.types import from_unit, to_unit
from daylit.runtime import WEIGHTS, model_file
from daylit.training import hub, loop, presets
from daylit.training.data.pairs import Pair
from daylit.training.denoise.meter_task import train_meter
from daylit.training.exposure import library_scores
from daylit.training.look.look_task import LookTask
from daylit.training.papers.paper_task import PaperTask, cached_views
from daylit.training.run import Run

pytestmark = pytest.mark.xdist_group("training")


def command(*arguments):
    """Run the command in this process, which has PyTorch loaded already."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def crop(number, side=128):
    rng, photo = np.random.default_rng(number), good(("astronaut", "coffee", "chelsea")[number % 3])
    top, left = (rng.integers(length - side) for length in photo.shape[:2])
    return photo[top : top + side, left : left + side]


def styled(photo):
    """A look that darkens, adds contrast, tones and has a vignette."""
    srgb, axis = to_unit(photo), np.linspace(-1, 1, len(photo))
    return from_unit(srgb**2 * (3 - 2 * srgb) * [1, 0.95, 0.8] * (1 - 0.2 * np.add.outer(axis**2, axis**2))[..., None])


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    for number in range(16):
        save(folder / "before" / f"{number}.png", crop(number))
        save(folder / "after" / f"{number}.PNG", styled(crop(number)))
    return folder


def camera_set(camera, numbers):
    """Linear pictures of one camera, under lights from cool to warm."""
    lines = ["file,r,g,b"]
    camera.mkdir(parents=True)
    for number, warmth in zip(numbers, np.linspace(-0.3, 0.3, len(numbers)), strict=True):
        light = np.exp([warmth - 0.9, 0, -warmth - 0.1])
        np.save(camera / f"{number}.npy", (to_linear(to_unit(crop(number, 64))) + 0.05) * light * 2)
        lines.append(",".join([f"{number}.npy", *map(str, light)]))
    (camera / "labels.csv").write_text("\n".join(lines))
    return camera


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("data"), ["input,target,scene,split,kind"]
    for number in range(24):
        photo, part = crop(number), "train" if number < 22 else "test"
        save(root / "pool" / ("own" if number < 20 else "bsds") / f"{number}.jpg", photo)
        save(root / "masks" / "own" / f"{number}.png", np.pad(np.full((64, 64), 255, np.uint8), 32))
        save(root / "good" / part / f"{number}.png", photo)
        save(root / "lol" / part / "input" / f"{number * 20}.png", lit(photo, -5, noise=1))
        save(root / "lol" / part / "target" / f"{number * 20}.png", photo)
        for kind, stops in (("under", -2), ("target", 0), ("over", 1.5)):
            save(root / "brackets" / f"{number}{kind}.jpg", lit(photo, stops))
        rows += [f"{number}{kind}.jpg,{number}target.jpg,{number},{part},{kind}" for kind in ("under", "over")]
    (root / "brackets" / "pairs.csv").write_text("\n".join(rows))
    (root / "lol" / "train.csv").write_text("name,note\n" + "".join(f"{number * 20},\n" for number in range(22)))
    camera_set(root / "illuminants" / "cube", range(18))
    return root


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Random weights in the layouts of timm's VGG and torchvision's AlexNet, and two tiny newer networks."""
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("weights")
    shapes = {
        "vgg": {"features.0": (8, 3, 3, 3), **{f"features.{n}": (8, 8, 3, 3) for n in (3, 6, 9, 12)},
        "pre_logits.fc1": (32, 8, 7, 7), "pre_logits.fc2": (32, 32, 1, 1), "head.fc": (10, 32)},
        "alexnet": {"features.0": (8, 3, 11, 11), "features.3": (8, 8, 5, 5), **{f"features.{n}": (8, 8, 3,
        3) for n in (6, 8, 10)}, "classifier.1": (32, 288), "classifier.4": (32, 32), "classifier.6": (10, 32)},
    }  # fmt: skip
    for name, layers in shapes.items():
        tensors = {
            f"{layer}.weight": torch.nn.init.kaiming_normal_(torch.empty(shape)) for layer, shape in layers.items()
        }
        save_file(
            tensors | {f"{layer}.bias": torch.zeros(shape[0]) for layer, shape in layers.items()},
            folder / f"{name}.safetensors",
        )
    backbones = {
        "resnet": ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8, 32], depths=[1, 1])),
        "vit": ViTModel(ViTConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)),
    }
    for name, network in backbones.items():
        network.save_pretrained(folder / name)
        settings = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
        (folder / name / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def test_a_look_is_learnt_exported_within_a_level_and_used(edits, tmp_path):
    model = tmp_path / "look.onnx"
    said = command(
        "train", "exposure", "--input", edits / "before", "--target", edits / "after", "-o", model, "--steps", 200
    )
    assert "input unchanged" in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["look-loss.png", "look-samples.jpg", "look.onnx"]
    photo = crop(100, 200)
    daylit_command("fix", save(tmp_path / "a.png", photo), "--model", model)
    result = load(tmp_path / "a-daylit.png")
    assert psnr(result, styled(photo)) > max(28, psnr(photo, styled(photo)) + 10)
    original = nn.Enhancer(model)(torch.from_numpy(to_unit(photo)).permute(2, 0, 1)[None])[0].detach().permute(1, 2, 0)
    assert gap(daylit.fix(photo, model=model, denoise=0), original.numpy()).max() < 1
    correction = daylit.estimate(photo, model=model)
    correction.save(tmp_path / "c.json")
    assert (daylit.Correction.load(tmp_path / "c.json").apply(photo) == result).all()
    assert str(sys.prefix).encode() not in model.read_bytes()


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    pairs, schedule = [Pair(crop(n), styled(crop(n)), str(n)) for n in range(3)], loop.Schedule(6, 2, 1e-3)

    def task():
        torch.manual_seed(0)
        return LookTask(nn.LookNet(), pairs[:2], pairs[2:])

    unbroken, broken, resumed = task(), task(), task()
    loop.fit(unbroken, schedule)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    batches = iter([broken.batch] * 3)
    monkeypatch.setattr(broken, "batch", lambda *arguments: next(batches)(*arguments))
    with pytest.raises(StopIteration):
        loop.fit(broken, schedule, tmp_path / "c.safetensors")
    with pytest.raises(daylit.ModelError, match="other steps"):
        loop.fit(task(), loop.Schedule(9, 2, 1e-3), tmp_path / "c.safetensors")
    monkeypatch.setattr(loop, "_workers", lambda place: 2)  # as beside a GPU, which must not change the batches
    loop.fit(resumed, schedule, tmp_path / "c.safetensors")
    assert unbroken.network.colours.abs().sum() > 0
    assert all(
        torch.equal(a, b) for a, b in zip(unbroken.network.parameters(), resumed.network.parameters(), strict=True)
    )


def test_torchrun_trains_with_two_processes(edits, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    arguments = ["-m", "daylit", "train", "exposure", edits, "-o", tmp_path / "look.onnx", "--steps", "20"]
    said = subprocess.check_output(
        [*launch, *arguments],
        text=True,
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    assert said.count("Wrote") == 1
    assert (
        psnr(daylit.fix(crop(50), model=tmp_path / "look.onnx"), styled(crop(50)))
        > psnr(crop(50), styled(crop(50))) + 1
    )


def test_the_noise_meter_learns_and_its_file_gives_the_same(data, tmp_path):
    train_meter(Run(tmp_path / "noise.onnx", steps=30), data)
    grain = [np.random.default_rng(0).normal(0.3, noise, (192, 16, 16)).astype(np.float32) for noise in (0.005, 0.02)]
    with torch.no_grad():
        defined = nn.pretrained("noise", tmp_path / "noise.onnx")(torch.from_numpy(np.stack(grain)))[:, 0].tolist()
    file = model_file.load("noise", tmp_path / "noise.onnx")
    assert [file(patches)[0] for patches in grain] == pytest.approx(defined, rel=1e-3)
    assert defined[1] > 2 * defined[0] > 0
    assert abs(defined[1] / (0.75 * 0.02) - 1) > 0.05  # which is what it starts from


def test_the_shipped_recipes_run_and_their_files_work(data, tmp_path, monkeypatch):
    def shipped_encoder(encoder, source):
        encoder.load_state_dict(nn.pretrained("exposure").encoder.state_dict())

    monkeypatch.setattr(presets, "load_mobilenet", shipped_encoder)
    for kind in ("exposure", "denoise"):
        command("train", kind, data, "-o", tmp_path / f"{kind}.onnx", "--steps", 2)
    assert isinstance(nn.pretrained("exposure", tmp_path / "exposure.onnx"), nn.LightNet)
    models = ["--model", tmp_path / "exposure.onnx", "--denoiser", tmp_path / "denoise.onnx"]
    scores = json.loads(command("eval", "exposure", data, *models, "--json", "--sheet", tmp_path / "sheet.png"))
    assert list(scores) == ["lol", "brackets", "good", "lowered", "tinted", "second pass"]
    inputs, targets = (
        [load(path) for path in sorted((data / "lol" / "test" / side).iterdir())] for side in ("input", "target")
    )
    by_hand = [
        10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2)) for a, b in zip(inputs, targets, strict=True)
    ]
    assert scores["lol"]["input_psnr"] == pytest.approx(np.mean(by_hand), abs=1e-3)
    assert (tmp_path / "sheet.png").exists()


def test_the_paper_preset_keeps_its_bound_and_the_ablation_has_five_rows(data, weights, tmp_path):
    vgg, model = weights / "vgg.safetensors", tmp_path / "paper.onnx"
    command("train", "exposure", data / "lol", "--preset", "paper", "--encoder", vgg, "-o", model, "--steps", 1)
    light = daylit.estimate(dark(), model=model).illumination(dark())
    assert (light <= 1 + 1e-4).all()
    assert (light >= to_unit(dark()) - 1e-4).all()
    table = json.loads(command("eval", "ablation", data / "lol", "--weights", vgg, "--steps", 40, "--json"))
    assert list(table) == ["direct regression", "Lr", "Lr+Ls", "Lr+Ls+Lc", "affine grid"]
    unchanged = np.mean([psnr(lit(crop(number), -5, noise=1), crop(number)) for number in (22, 23)])
    assert all(row["seeds"] == 2 and row["psnr"] > unchanged + 4 for row in table.values())
    # Dividing by an illumination keeps the picture's detail, which a grid of colours alone cannot hold.
    assert table["Lr"]["ssim"] > table["direct regression"]["ssim"]


def test_only_the_encoder_s_last_block_learns_on_cached_features(weights):
    network = LastBlockNet(hub.pretrained_weights(str(weights / "vgg.safetensors")))
    pairs = [Pair(lit(crop(number), -2), crop(number), str(number)) for number in range(3)]
    task = PaperTask(network, nn.IlluminationLoss(), pairs, [], cached_views(network, pairs, "cpu"))
    first, last = network.vgg[0].weight.clone(), network.last_block[0].weight.clone()
    loop.fit(task, loop.Schedule(steps=3, batch=2, learning_rate=1e-3, annealed=False))
    assert network.vgg[0].weight.equal(first)
    assert not network.last_block[0].weight.equal(last)


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_a_model_fitted_to_a_camera_works_as_a_method_and_a_white_balance(method, data, weights, tmp_path):
    camera, model = data / "illuminants" / "cube", tmp_path / "camera.onnx"
    command(
        "train",
        "illuminant",
        camera,
        "--method",
        method,
        "--weights",
        weights / "vgg.safetensors",
        "--steps",
        80,
        "-o",
        model,
    )
    scores = json.loads(
        command(
            "eval",
            "illuminant",
            camera_set(tmp_path / "unseen", range(100, 114)),
            "--method",
            model,
            "--method",
            "grey-world",
            "--json",
            "--plot",
            tmp_path / "p.png",
        )
    )
    assert scores[str(model)]["mean"] < scores["grey-world"]["mean"] / 2
    assert (
        angular_error(
            daylit.estimate(good(), white_balance=model).illuminant,
            daylit.illuminant(to_linear(to_unit(good())), model),
        )
        < 5
    )


def test_the_paper_s_tables_and_cross_validation_run(data, weights):
    camera = data / "illuminants" / "cube"
    networks = [f"--weights={weights / name}" for name in ("vgg.safetensors", "alexnet.safetensors", "resnet", "vit")]
    table = json.loads(command("eval", "illuminant", camera, "--paper", *networks, "--splits", 1, "--json"))
    assert {name.split()[0] for name in table} == {"I", "II", "III", "IV"}
    assert all(
        table[f"I fc6 + {name}"]["mean"] < table["I doing nothing"]["mean"] / 2 for name in ("RR", "SVR", "MRR", "MSVR")
    )
    for row in ("alexnet.safetensors fc6", "resnet pooled", "vit pooled"):
        assert table[f"II {row} + MSVR"]["mean"] < table["I doing nothing"]["mean"] / 2
    with pytest.raises(daylit.ModelError, match="has no fc6"):
        command("eval", "illuminant", camera, "--paper", "--weights", weights / "resnet")
    assert "trimean" in command("eval", "illuminant", camera, "--cross-validate", "--steps", 2)


def test_a_wrong_or_damaged_model_is_refused_with_the_reason(tmp_path):
    whole = (WEIGHTS / "exposure.onnx").read_bytes()
    foreign, newer = onnx.load_from_string(whole), whole.replace(b'"format_version": 2', b'"format_version": 9')
    del foreign.metadata_props[:]
    cases = {
        "not an ONNX model": whole[:1000],
        "checksum": whole[:500_000] + bytes([whole[500_000] ^ 1]) + whole[500_001:],
        "not one that daylit train wrote": foreign.SerializeToString(),
        "upgrade": newer,
        "a model for denoise": (WEIGHTS / "denoise.onnx").read_bytes(),
    }
    for number, (reason, contents) in enumerate(cases.items()):
        (tmp_path / f"{number}.onnx").write_bytes(contents)
        with pytest.raises(daylit.ModelError, match=reason):
            daylit.Corrector(tmp_path / f"{number}.onnx")
    (tmp_path / "w.safetensors").write_bytes(b"words")
    with pytest.raises(daylit.ModelError, match="not a safetensors file"):
        hub.pretrained_weights(str(tmp_path / "w.safetensors"))


def test_the_recipe_runs_on_a_folder_of_good_photos_alone(data, tmp_path, monkeypatch):
    monkeypatch.setattr(presets, "load_mobilenet", lambda encoder, source: None)
    command("train", "exposure", "--photos", data / "pool", "-o", tmp_path / "own.onnx", "--steps", 2)
    training = daylit.Corrector(tmp_path / "own.onnx").network.metadata["training"]
    assert (training["data"]["photos"] > 15, training["data"]["pairs"], training["data"]["labelled"]) == (True, 0, 0)
    assert {"dark", "backlit", "faded", "cast"} <= training["mix"].keys()


def test_a_run_goes_on_from_a_trained_model(data, tmp_path, monkeypatch):
    # Adam's first step moves every weight by the whole rate, so only a low one leaves the starting point to be seen.
    monkeypatch.setattr(presets, "REFINING", replace(presets.REFINING, learning_rate=1e-5))
    start, model = WEIGHTS / "exposure.onnx", tmp_path / "refined.onnx"
    command("train", "exposure", data / "lol", "--preset", "lol", "--start", start, "-o", model, "--steps", 1)
    assert gap(daylit.fix(dark(), model=model), daylit.fix(dark())).mean() < 1
    moved = nn.pretrained("exposure", model).whole.weight - nn.pretrained("exposure").whole.weight
    assert moved.abs().max().item() == pytest.approx(1e-5, rel=0.1)
    assert daylit.Corrector(model).network.metadata["training"]["started_from"]["preset"] == "shipped"
    with pytest.raises(daylit.OptionError, match="not for the look preset"):
        command("train", "exposure", data / "lol", "--start", start, "-o", tmp_path / "look.onnx")


def test_only_clear_cases_of_the_held_out_pool_are_scored(tmp_path, monkeypatch):
    labels = {
        "bsds/good": ("good", "monochrome", ""), "bsds/night": ("on purpose", "on purpose", ""),
        "bsds/dark": ("very dark", "slight", ""), "bsds/warm": ("dull", "warm", ""),
        "bsds/unsure": ("good", "slight", ""), "bsds/dull": ("dull", "good", ""),
    }  # fmt: skip
    monkeypatch.setattr(library_scores, "pool_labels", lambda: labels)
    for name in labels:
        save(tmp_path / f"{name}.png", crop(0, 16))
    scored = {photo.path.stem: photo.label for photo in library_scores.held_out_of(tmp_path)}
    assert scored == {"good": "good", "night": "good", "dark": "dark", "warm": "warm"}


def test_a_library_is_scored_by_its_labels(tmp_path):
    shots = {"good": good()[::2, ::2], "dark": dark(), "warm": lit(good()[::2, ::2], light=(1, 0.55, 0.2))}
    for label, shot in shots.items():
        save(tmp_path / "library" / f"{label}.png", shot)
    (tmp_path / "library" / "labels.csv").write_text(
        "file;label\n" + "".join(f"{name}.png;{name.title()}\n" for name in shots)
    )

    def percentages(*options):
        scores = json.loads(command("eval", "library", tmp_path / "library", "--json", *options))
        return [
            scores[name]["percent"] for name in ("good: left alone", "good: spoilt", "dark: lifted", "casts: reduced")
        ]

    assert percentages("--sheet", tmp_path / "sheet.jpg") == [100, 0, 100, 100]
    assert percentages("--strength", 0) == [100, 0, 0, 0]
    assert percentages("--exposure", -2, "--white-balance", "off")[:2] == [0, 100]
    assert (tmp_path / "sheet.jpg").exists()


def test_a_look_from_a_review_brings_the_taste_and_keeps_the_judgement(tmp_path):
    taste, decisions = {"warmth": 0.7, "contrast": 0.5, "denoise": 0}, {}
    for number in range(16):
        shot = lit(crop(number, 200), -3 * (number % 2))
        save(tmp_path / "fam" / f"{number}.png", shot)
        decisions[f"{number}.png"] = Decision("keep", taste, packed(daylit.estimate(shot, **taste)))
    decide(tmp_path / "fam", tmp_path / "out", decisions)
    command("train", "exposure", "--from-review", tmp_path / "out", "-o", tmp_path / "taste.onnx", "--steps", 120)
    for shot in (good("motorcycle"), lit(good("motorcycle"), -3)):
        wanted, learnt = daylit.fix(shot, **taste), daylit.fix(shot, model=tmp_path / "taste.onnx", denoise=0)
        assert gap(learnt, wanted).mean() < 0.5 * gap(daylit.fix(shot, denoise=0), wanted).mean()
