"""Lay out the public photos that the shipped models learn from, as docs/training.md describes.

    python scripts/gather_data.py CLONES DATA

CLONES holds a git clone of each repository below, in a folder named OWNER+NAME. Files are read from the commits that
are named here, so that the labels in `daylit/training/data` keep meaning the same photos.
"""

import io
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from scipy.io import loadmat

#: Where in DATA each folder goes: its GitHub repository, the commit, and its path there.
SOURCES = [
    ("pool/duts", "aviroshkovan/DUTS-TR", "e08375297908", "DUTS-TR-Image"),
    ("masks/duts", "aviroshkovan/DUTS-TR", "e08375297908", "DUTS-TR-Mask"),
    ("pool/flickr8k", "RlNZLER/Image-Text-Matching", "56a15d913c3f", "data/images"),
    ("pool/landscapes", "KeremAydin98/im-something-of-a-painter-myself", "a4d44a9c4a63", "photo_jpg"),
    ("pool/flowers", "nairshanker/Final_RICEproject_ImageRecognition_flowers", "fdef40c52e67", "flower_photos"),
    ("pool/houses", "emanhamed/Houses-dataset", "5e1482195005", "Houses Dataset"),
    ("pool/street", "bearpaw/clothing-co-parsing", "fe34fb77721a", "photos"),
    ("masks/street", "bearpaw/clothing-co-parsing", "fe34fb77721a", "annotations/pixel-level"),
    ("pool/portraits", "bio-punk/AutoPortraitMatting", "5c8993206995", "data/images_data_crop"),
    ("masks/portraits", "bio-punk/AutoPortraitMatting", "5c8993206995", "data/images_mask"),
    ("pool/imagenet", "EliSchwartz/imagenet-sample-images", "bc69043e2862", "."),
    ("pool/imagen", "ajschumacher/imagen", "2e8718956e3b", "imagen"),
    ("pool/bsds", "BIDS/BSDS500", "a04b7c6c3a9f", "BSDS500/data/images"),
    ("lol/train/input", "Derliye/liuhao", "1e8805d4266b", "datasets/LOLdataset/our485/low"),
    ("lol/train/target", "Derliye/liuhao", "1e8805d4266b", "datasets/LOLdataset/our485/high"),
    ("stills/train", "csjunxu/PolyU-Real-World-Noisy-Images-Dataset", "3af0f2646b26", "OriginalImages"),
    ("textures", "imazen/codec-corpus", "55decfe826d3", "clic2025"),
]
#: The scenes of real noise that are moved to stills/test, whichever camera shot them.
TEST_SCENES = ("bag", "ball", "chair", "circu", "class", "door", "flowe", "fruit", "print", "stair")
WANTED = (".jpg", ".jpeg", ".png", ".mat", ".json")


def files_in(clone: Path, commit: str, folder: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield the path and the contents of each wanted file under a folder of a commit."""
    git = ["git", "-C", str(clone)]
    listing = subprocess.check_output([*git, "ls-tree", "-r", "-z", commit, folder], text=True)
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin and reader.stdout
        for entry in listing.split("\0")[:-1]:
            details, name = entry.split("\t", 1)
            if name.lower().endswith(WANTED):
                reader.stdin.write(f"{details.split()[2]}\n".encode())
                reader.stdin.flush()
                size = reader.stdout.readline().split()[-1]
                if size == b"missing":
                    print(f"{name} is not in this clone", file=sys.stderr)
                else:
                    yield PurePosixPath(name), reader.stdout.read(int(size) + 1)[:-1]


def main(clones: Path, data: Path) -> None:
    for place, repository, commit, folder in SOURCES:
        (data / place).mkdir(parents=True, exist_ok=True)
        for path, contents in files_in(clones / repository.replace("/", "+"), commit, folder):
            if path.suffix == ".mat":  # one array, in which 0 is the background
                [regions] = [value for name, value in loadmat(io.BytesIO(contents)).items() if name[0] != "_"]
                mask = Image.fromarray(np.where(regions > 0, 255, 0).astype(np.uint8))
                mask.save(data / place / f"{path.stem.removesuffix('_mask')}.png", compress_level=1)
            else:
                (data / place / path.name).write_bytes(contents)
        print(place, len(list((data / place).iterdir())))
    (data / "stills" / "test").mkdir(exist_ok=True)
    for still in list((data / "stills" / "train").iterdir()):
        if still.stem.split("_")[-2] in TEST_SCENES:
            still.replace(data / "stills" / "test" / still.name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
