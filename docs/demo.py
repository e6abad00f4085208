"""Correct one photo into demo/, and draw it before and after.

With no argument the photo is NASA's portrait of Eileen Collins, which is in the public domain and ships with
scikit-image. It is first given four stops too little light, and sensor noise.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import daylit
from daylit.jobs.fix_photo import open_photo
from daylit.jobs.planning.output_names import beside, converted_name
from daylit.media.previews import shown
from daylit.media.sheet import save_sheet
from daylit.pixels.transfer import to_linear, to_srgb
from daylit.pixels.types import from_unit, to_unit
from daylit.rendering.bands import Rendering

folder = Path("demo")
folder.mkdir(exist_ok=True)
source = Path(sys.argv[1]) if sys.argv[1:] else folder / "astronaut.jpg"
if not sys.argv[1:]:
    dim = to_srgb(to_linear(to_unit(data.astronaut())) / 16)
    Image.fromarray(from_unit(dim + np.random.default_rng(0).normal(0, 0.006, dim.shape))).save(source, quality=96)

corrector = daylit.Corrector()
try:
    outcome = corrector.fix_file(source, folder / beside(converted_name(source.name, None)))
    print(f"{source} -> {outcome.destination}: {outcome.in_words}")
    photos = [
        open_photo(path.read_bytes(), path.name, corrector, corrector.options).photo
        for path in (source, outcome.destination)
    ]
except daylit.DaylitError as error:
    sys.exit(f"daylit: {error}")
save_sheet([[shown(photo, Rendering(photo.pixels), 900) for photo in photos]], folder / "before-after.jpg")
print(f"Open {folder / 'before-after.jpg'}")
