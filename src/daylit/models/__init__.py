"""The estimators at inference, and the shipped weights."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
#: A model file ends with this many hexadecimal digits of its SHA-256.
DIGEST_LENGTH = 64
