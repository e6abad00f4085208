"""Model files: ONNX graphs that say what they are for, checked before they are run.

The metadata entry `daylit` is JSON with `format_version`, `kind`, `input` and `training`. The file ends with
the SHA-256 of everything before it. A graph is data: loading one runs no code from it.
"""

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from daylit.errors import ModelError, as_file_error
from daylit.runtime import DIGEST_LENGTH, WEIGHTS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
import onnxruntime

onnxruntime.disable_telemetry_events()

#: Since version 2, an exposure model may have the several outputs of `estimation.prediction` in place of a grid alone.
FORMAT_VERSION = 2
#: What each kind of model gives for one picture. The denoiser's sides follow its input's.
OUTPUTS = {
    "exposure": [[4, 8, 16, 16], [12, 8, 16, 16]],  # a gain grid or an affine grid
    "cast": [[4]],
    "illuminant": [[3]],
    "noise": [[1]],
    "denoise": [[15], [12]],  # the steering of filters, or the change itself at half size
}


class Network:
    """A loaded model. It runs on the calling thread alone, so any number of threads may share it."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        with as_file_error(path, ModelError):
            data = path.read_bytes()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"], enable_fallback=False)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(path, "not an ONNX model, or a damaged one") from error
        try:
            self.metadata: dict[str, Any] = json.loads(self._session.get_modelmeta().custom_metadata_map["daylit"])
            if self.metadata["format_version"] > FORMAT_VERSION:
                raise ModelError(
                    path, f"has format version {self.metadata['format_version']}; upgrade daylit to use it"
                )
            if self.metadata["kind"] != kind:
                raise ModelError(path, f"is a model for {self.metadata['kind']}, but one for {kind} is needed here")
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(path, "an ONNX model, but not one that daylit train wrote") from error
        self.digest = hashlib.sha256(memoryview(data)[:-DIGEST_LENGTH]).hexdigest()
        gives = [side for side in self._session.get_outputs()[0].shape[1:] if isinstance(side, int)]
        if self.digest.encode() != data[-DIGEST_LENGTH:] or gives not in OUTPUTS[kind]:
            raise ModelError(path, "damaged, or changed since it was trained: its checksum or its output is wrong")

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.kind, self.path)

    @property
    def size(self) -> int:
        """The side of the square picture that the model takes."""
        return int(self._session.get_inputs()[0].shape[-1])

    @property
    def predicts(self) -> bool:
        """Whether the model gives a whole prediction, and not a grid alone."""
        return len(self._session.get_outputs()) > 1

    @property
    def sets_colour(self) -> bool:
        """Whether the model is a look. It was learnt from inputs as they were, and is for every picture."""
        return bool(self.metadata["training"].get("sets_colour"))

    @property
    def follows_shipped(self) -> bool:
        """Whether the model is a look that was learnt from the shipped model's results, and is applied to those."""
        return bool(self.metadata["training"].get("follows_shipped"))

    def __call__(self, planes: NDArray[Any]) -> NDArray[Any]:
        """Run the model on one C×H×W picture, and return its first output."""
        return self.outputs(planes)[0][0]

    def outputs(self, planes: NDArray[Any]) -> list[NDArray[Any]]:
        """Run the model on one C×H×W picture, and return each output as a batch of one."""
        results = self._session.run(None, {"input": np.ascontiguousarray(planes[None], np.float32)})
        if self.kind != "denoise" and not all(np.isfinite(result).all() for result in results):
            raise ModelError(self.path, "gave a result that is not a number")
        return results


def load(kind: str, path: str | os.PathLike[str] | None = None) -> Network:
    """Return the model at `path`, or the shipped one. A file is read again only when it has changed."""
    if path is None:
        return _cached(WEIGHTS / f"{kind}.onnx", kind)
    with as_file_error(path, ModelError):
        status = Path(path).stat()
    return _cached(Path(path).absolute(), kind, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=12)
def _cached(path: Path, kind: str, *version: int) -> Network:
    return Network(path, kind)
