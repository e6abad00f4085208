"""Make the files in 0.1.0/, with that release (commit 6133a9c) on the path: python tests/released/make.py

The models' weights repeat, so that their files compress to almost nothing.
"""

import lzma
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.data import astronaut

FOLDER = Path(__file__).parent / "0.1.0"


def patterned(network, is_wanted=lambda name: True):
    numbers = torch.randn(251, generator=torch.manual_seed(0))
    for name, parameter in network.named_parameters():
        if is_wanted(name):
            size = 0.5 / max(parameter[0].numel(), 30) ** 0.5
            parameter.data.copy_(
                size * numbers.repeat(parameter.numel() // 251 + 1)[: parameter.numel()].view_as(parameter)
            )
    return network


def main(scratch):
    from daylit.models.network import load
    from daylit.training.look_task import LookTask
    from daylit.training.pairs import Pair

    import daylit
    from daylit import nn
    from daylit.training import denoise_task, loop
    from daylit.training.export import export
    from daylit.training.run import Run

    assert daylit.__version__ == "0.1.0"
    photo = (astronaut()[::8, ::8] * np.array([0.5, 0.4, 0.27])).astype(np.uint8)
    Image.fromarray(photo).save(FOLDER / "input.png")

    def keep(name, result=None):
        (FOLDER / f"{name}.xz").write_bytes(lzma.compress((scratch / name).read_bytes()))
        if result is not None:
            Image.fromarray(result).save(FOLDER / f"{Path(name).stem}.png")

    correction = daylit.estimate(photo, white_balance=(200, 170, 120), exposure=0.3, warmth=0.2, denoise=0)
    correction.save(scratch / "correction.json")
    keep("correction.json", correction.apply(photo))

    exposure = patterned(nn.ExposureNet())
    exposure.gate.ends.copy_(torch.tensor([-1e4, -1e3]))
    export(exposure, "exposure", 128, {}, scratch / "exposure.onnx")
    keep("exposure.onnx", daylit.fix(photo, model=scratch / "exposure.onnx", white_balance="off", denoise=0))
    export(patterned(nn.LookNet()), "exposure", 128, {"sets_colour": True}, scratch / "look.onnx")
    keep("look.onnx", daylit.fix(photo, model=scratch / "look.onnx", denoise=0))
    export(patterned(nn.CastNet()), "cast", 128, {}, scratch / "cast.onnx")
    keep("cast.onnx")

    look = patterned(nn.LookNet(), lambda name: not name.startswith(("colours", "gains", "whole.out", "local.2")))
    task = LookTask(look, [Pair(photo, photo // 2, "a")], [Pair(photo, photo // 2, "b")])
    loop.CHECKPOINT_SECONDS, batches = 0, iter([task.batch])
    task.batch = lambda *arguments: next(batches)(*arguments)
    with suppress(StopIteration):  # as if killed after the first step
        loop.fit(task, loop.Schedule(2, 2, 1e-3), scratch / "checkpoint.safetensors")
    keep("checkpoint.safetensors")

    denoiser = patterned(nn.Denoiser())
    export(denoiser, "denoise", 32, {}, scratch / "denoise.onnx")
    lift = replace(correction, noise=0.01, denoiser=load("denoise", scratch / "denoise.onnx"))
    keep("denoise.onnx", lift.apply(photo[:61, :59], denoise="auto"))
    (scratch / "photos").mkdir()
    for name in "ab":
        Image.fromarray(photo).save(scratch / "photos" / f"{name}.png")
    denoise_task.Denoiser, batches = lambda: denoiser, iter([denoise_task.DenoiseTask.batch])
    denoise_task.DenoiseTask.batch = lambda *arguments: next(batches)(*arguments)
    denoise_task.DenoiseTask.validate = lambda *arguments: {}
    denoiser.change.weight.data.zero_()  # so that no gradient reaches the rest, and the file still repeats
    with suppress(StopIteration):
        denoise_task.train_denoiser(Run(scratch / "halted.onnx", steps=2), scratch / "photos")
    keep("halted-checkpoint.safetensors")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
