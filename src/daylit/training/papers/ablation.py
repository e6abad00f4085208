"""The exposure paper's ablation, with HDRNet's affine grid as a fifth row."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from daylit.errors import DataError
from daylit.nn.losses import IlluminationLoss
from daylit.nn.networks.paper import PAPER_SIZE, LastBlockNet, Output, PaperNet
from daylit.pixels.metrics import psnr
from daylit.pixels.sampling import thumbnail
from daylit.rendering.pixel_pass import PixelPass
from daylit.training.data.pair_files import Report, find_pairs, load_pairs
from daylit.training.data.pairs import stacked
from daylit.training.exposure.scoring import read_pairs, ssim
from daylit.training.hub import pretrained_weights, reporting_wrong_weights
from daylit.training.loop import fit
from daylit.training.papers.paper_task import PaperTask, cached_views, paper_schedule

ROWS: dict[str, tuple[Output, IlluminationLoss]] = {
    "direct regression": ("direct", IlluminationLoss()),
    "Lr": ("illumination", IlluminationLoss(smoothness=0, colour=0)),
    "Lr+Ls": ("illumination", IlluminationLoss(colour=0)),
    "Lr+Ls+Lc": ("illumination", IlluminationLoss()),
    "affine grid": ("affine", IlluminationLoss()),
}


def run_ablation(
    data: Path, weights: str, seeds: int, steps: int | None, last_block: bool, device: str, report: Report
) -> dict[str, dict[str, float]]:
    """Train each row once for each seed, and score its last step on the test pairs, without denoising."""
    files = find_pairs(data, report)
    train, test = load_pairs(files.train, 1024, report), list(read_pairs(files.test))
    if not (train and test):
        raise DataError(data, "needs both training pairs and test pairs")
    vgg, build = pretrained_weights(weights), LastBlockNet if last_block else PaperNet
    with reporting_wrong_weights(weights):
        encoder = build(vgg)
    with torch.no_grad():
        features = [encoder.encode(stacked([thumbnail(source, PAPER_SIZE)])) for source, _ in test]
    cached, schedule = cached_views(encoder, train, device), paper_schedule(len(train))
    table = {}
    for name, (output, losses) in ROWS.items():
        runs = []
        for seed in range(seeds):
            torch.manual_seed(seed)
            network = build(vgg, output)
            task = PaperTask(network, losses, train, [], cached)
            fit(task, replace(schedule, steps=steps or schedule.steps, seed=seed), device=device)
            with torch.no_grad():
                grids = [network.to_grid(encoded)[0].numpy() for encoded in features]
            results = ((PixelPass(grid).apply(pair[0]), pair[1]) for grid, pair in zip(grids, test, strict=True))
            runs.append(np.mean([[psnr(*pair), ssim(*pair)] for pair in results], 0))
            report(f"{name}, seed {seed}: {runs[-1][0]:.2f} dB, SSIM {runs[-1][1]:.3f}")
        (decibels, similarity), spread = np.mean(runs, 0).tolist(), np.ptp(runs, axis=0).tolist()
        table[name] = {
            "psnr": decibels,
            "psnr_range": spread[0],
            "ssim": similarity,
            "ssim_range": spread[1],
            "seeds": seeds,
        }
    return table
