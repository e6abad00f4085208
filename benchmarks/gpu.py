"""The CUDA back end beside the CPU's: how far their results differ, and how long each takes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import daylit
from benchmarks.common import TUNGSTEN, clahe, compare, expect, photo, row
from daylit.pixels.metrics import psnr


def gpu(folder: Path) -> None:
    """Time tensors that are on the GPU, arrays that have to travel there, and a batch through `nn.Enhancer`."""
    import torch

    if not torch.cuda.is_available():
        row("the GPU's rows", "left out, as there is no CUDA GPU")
        return

    def finished(work: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], Any]:
        return lambda: (work(*arguments, **options), torch.cuda.synchronize())

    row("the GPU", torch.cuda.get_device_name())
    jobs = {
        "2 MP": expect(photo(2, -0.5, TUNGSTEN), balanced=True),
        "24 MP": expect(photo(24, -0.5, TUNGSTEN), balanced=True),
        "12 MP, noisy": expect(photo(12, -3, TUNGSTEN, 2), denoised=True, balanced=True),
    }
    for name, rgb in jobs.items():
        tensor, on_cpu = torch.from_numpy(rgb).cuda(), daylit.fix(rgb)
        peers = {"the array on the CPU": partial(daylit.fix, rgb), "CLAHE on the CPU": partial(clahe, rgb)}
        for way, given, options in (("a CUDA tensor", tensor, {}), ('`device="cuda"`', rgb, {"device": "cuda"})):
            result = torch.as_tensor(daylit.fix(given, **options)).cpu().numpy()
            apart = np.abs(result.astype(np.int16) - on_cpu).max()
            row(f"{name}, {way}, against the CPU's result", f"{psnr(result, on_cpu):.1f} dB, {apart} levels at most")
            compare(f"{name}, {way}", finished(daylit.fix, given, **options), peers)

    small = photo(0.3, -0.5, TUNGSTEN)
    batch = torch.from_numpy(small).permute(2, 0, 1).div(255).expand(64, -1, -1, -1).contiguous()
    with torch.no_grad():
        peers = {"64 arrays on the CPU": lambda: [daylit.fix(small, denoise=0) for _ in batch]}
        compare("64 of 0.3 MP, `nn.Enhancer`", finished(daylit.nn.Enhancer().cuda(), batch.cuda()), peers)
