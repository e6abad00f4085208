"""The public PyTorch modules, and the path that runs on a device (here the CPU)."""

import math

import numpy as np
import pytest
import torch
from helpers import dark, gap, good, lit

import daylit
from daylit import nn
from daylit.nn.backend import device
from daylit.nn.backend.tensors import on_device
from daylit.nn.networks.curves import Curves, node_shares
from daylit.pixels.grid import neutral
from daylit.pixels.spaces import SRGB, from_codes
from daylit.pixels.types import from_unit, to_unit


def picture(*pixels):
    return torch.tensor(pixels, dtype=torch.float64).T.reshape(1, 3, 1, -1)


def test_reconstruction_loss_by_hand():
    # I − S·T is (0.1, 0, −0.2).
    loss = nn.reconstruction_loss(picture((0.3, 0.2, 0.1)), picture((0.5, 0.5, 0.5)), picture((0.4, 0.4, 0.6)))
    assert loss.item() == pytest.approx((0.01 + 0.04) / 3)


def test_smoothness_loss_by_hand():
    # Along x, log(I + 1/255) rises by 2 and S by 0.2. Along y, the input is flat and S rises by 0.01.
    image = (torch.tensor([0.1, 0.1 * math.e**2], dtype=torch.float64) - 1 / 255).expand(1, 3, 2, 2)
    light = torch.tensor([[0.5, 0.7], [0.51, 0.71]], dtype=torch.float64).expand(1, 3, 2, 2)
    assert nn.smoothness_loss(image, light).item() == pytest.approx(0.04 / (2**1.2 + 1e-4) + 1e-4 / 1e-4)


def test_colour_loss_by_hand():
    loss = nn.colour_loss(picture((1, 0, 0), (0.2, 0.2, 0.2)), picture((0.5, 0.5, 0), (0.9, 0.9, 0.9)))
    assert loss.item() == pytest.approx(math.pi / 8, abs=1e-4)


def test_the_total_weighs_its_terms_one_two_one():
    image, light, target = torch.rand(3, 2, 3, 6, 6, generator=torch.manual_seed(0)) * 0.8 + 0.1
    terms = (
        nn.reconstruction_loss(image, light, target),
        nn.smoothness_loss(image, light),
        nn.colour_loss(image / light, target),
    )
    assert nn.IlluminationLoss(balanced=False)(image, light, target).item() == pytest.approx(
        (terms[0] + 2 * terms[1] + terms[2]).item()
    )


@pytest.mark.parametrize("channels", [4, 12])
def test_the_slice_has_true_gradients(channels):
    torch.manual_seed(0)
    grid = (
        torch.rand(1, channels, 3, 2, 2, dtype=torch.float64) * 0.2 + (0.7 if channels == 4 else 0.05)
    ).requires_grad_()
    image = (torch.rand(1, 3, 3, 4, dtype=torch.float64) * 0.5 + 0.1).requires_grad_()
    assert torch.autograd.gradcheck(nn.Slice(), (grid, image))


@pytest.mark.parametrize("wanted", [0.12, 0.3, 0.5])
def test_lifted_curves_rise_and_give_the_wanted_mean(wanted):
    torch.manual_seed(0)
    srgb, curves = torch.from_numpy(to_unit(dark((8, 8)))).permute(2, 0, 1)[None], Curves()
    weights = node_shares(srgb) * srgb.mean(1, keepdim=True) / 64
    light = curves(curves.lifted(0.3 * torch.randn(1, 8, 8, 8), weights, torch.full((1, 1, 1, 1), wanted)))
    assert (curves.levels / light).diff(dim=1).min() > 0
    grid = torch.stack([light, light, light, torch.ones_like(light)], 1)
    assert nn.apply_grid(grid, srgb).mean().item() == pytest.approx(wanted, abs=0.02)


def test_a_camera_s_estimate_moves_to_a_known_light_only_if_one_is_near():
    network, scene = nn.CameraNet().eval(), torch.rand(1, 3, 64, 64, generator=torch.manual_seed(0)) + 0.1
    with torch.no_grad():
        alone = network(scene)
        network.remember(alone * torch.tensor([2, 1, 0.5]))
        assert torch.allclose(network(scene), alone, atol=1e-5)
        near = alone * torch.tensor([1.04, 1, 0.97])
        network.remember(near.expand(20, 3))
        assert torch.allclose(network(scene), near / near.norm(), atol=1e-3)


def test_the_enhancer_matches_the_exported_model_and_can_be_tuned():
    shots = [lit(good(), -2.5), lit(good(), -1, (1, 0.55, 0.2))]
    enhancer = nn.Enhancer()
    results = enhancer(torch.from_numpy(to_unit(np.stack(shots))).permute(0, 3, 1, 2))
    for shot, result in zip(shots, results.detach().permute(0, 2, 3, 1).numpy(), strict=True):
        assert gap(from_unit(result), daylit.fix(shot, denoise=0)).max() < 1.5
    results.mean().backward()
    assert enhancer.exposure.whole.weight.grad.abs().sum() > 0


def test_the_enhancer_passes_finite_gradients_to_black_and_flat_pixels():
    batch = torch.from_numpy(to_unit(np.stack([dark(), 0 * dark()]))).permute(0, 3, 1, 2).requires_grad_()
    nn.Enhancer()(batch).sum().backward()
    assert batch.grad.isfinite().all()


def test_the_enhancer_takes_a_vivid_colour_that_the_white_balance_moves_out_of_the_gamut():
    shot = lit(good(), -1, (1, 0.55, 0.2)).copy()
    shot[-60:, :60] = (0, 0, 200)
    assert (daylit.estimate(shot).illuminant != 1).any()
    result = nn.Enhancer()(torch.from_numpy(to_unit(shot)).permute(2, 0, 1)[None])[0].detach().permute(1, 2, 0)
    assert gap(from_unit(result.numpy()), daylit.fix(shot, denoise=0)).mean() < 0.5


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_the_device_path_matches_the_kernel(channels):
    noisy = lit(good(), -4, (1, 0.6, 0.3), noise=3)[:301, :403]
    pixels = np.dstack([noisy, np.full_like(noisy[..., :1], 255)])[..., :channels].copy()
    if channels == 4:
        pixels[:150] = 0
    result = (
        on_device(daylit.Corrector().on("cpu"), torch.from_numpy(pixels).permute(2, 0, 1), {}).permute(1, 2, 0).numpy()
    )
    differences = gap(result, daylit.fix(pixels))
    assert differences.mean() < 0.3
    assert np.quantile(differences, 0.999) < 2.5


def test_the_compiled_pass_tells_colour_spaces_apart(monkeypatch):
    correction = daylit.Correction(np.full_like(neutral(), 0.7), np.array([1.3, 1, 0.6])).adjust(denoise=0)
    pixels, cpu = good()[::16, ::16], device.Device.named("cpu")
    graphs = []
    fused = device._FusedPass(lambda graph, inputs: graphs.append(graph) or graph.forward)
    monkeypatch.setattr(device, "_pass_for", lambda device_type: fused)
    for space in (SRGB, from_codes(12, 13), from_codes(9, 13), SRGB):
        expected = correction.rendering(pixels, space).whole()
        assert gap(cpu.corrected(correction, pixels, space, 1), expected).max() < 1.5
    assert len(graphs) in (2, 3)  # each one whole, with no break


def test_where_compiling_fails_the_same_code_runs_as_it_is():
    def no_triton(graph, inputs):
        raise RuntimeError("Cannot find a working triton installation")

    torch.compiler.reset()
    picture, grid = torch.rand(1, 3, 8, 8), torch.rand(1, 4, 8, 16, 16) + 0.5
    assert torch.equal(device._FusedPass(no_triton)(picture, grid, None, None), nn.apply_grid(grid, picture))


def test_an_empty_batch_comes_back_empty():
    assert daylit.fix(torch.zeros(0, 3, 8, 8)).shape == (0, 3, 8, 8)


def test_an_absent_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(daylit.OptionError, match="no CUDA GPU"):
        daylit.fix(dark(), device="cuda")
