"""What the process needs to run: threads, whole-or-nothing writes, Numba's settings, and loading a model file.

Nothing here knows what a picture is.
"""

from pathlib import Path

#: The folder of the shipped model files.
WEIGHTS = Path(__file__).parent.parent / "weights"
#: A model file ends with this many hexadecimal digits of its SHA-256.
DIGEST_LENGTH = 64
