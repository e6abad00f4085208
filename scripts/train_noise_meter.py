"""Train the network that measures noise. No option replaces it, so `daylit train` has no command for it.

    python scripts/train_noise_meter.py DATA noise.onnx

DATA is laid out as docs/training.md describes.
"""

import sys
from pathlib import Path

from daylit.training.denoise.meter_task import train_meter
from daylit.training.run import Run

if __name__ == "__main__":
    data, output = map(Path, sys.argv[1:])
    train_meter(Run(output, inputs=[data]), data)
