"""The paper's method for one camera, as a model file that holds the network up to fc6 and the fitted MSVR."""

import numpy as np
import torch
from torch import Tensor, nn

from daylit import __version__
from daylit.errors import DataError
from daylit.nn.networks.vgg import DeepFeatures
from daylit.pixels.metrics import error_statistics
from daylit.training.export import export
from daylit.training.illuminant.camera_sets import IlluminantSet
from daylit.training.papers.deep_features import INPUT, Extractor, prepare
from daylit.training.papers.grid_search import Search, thirds
from daylit.training.papers.regressors import MSVR
from daylit.training.run import Run


class StructuredNet(nn.Module):
    """Map N×3×H×W linear camera RGB to N×3 illuminants."""

    def __init__(self, features: DeepFeatures, regressor: MSVR) -> None:
        super().__init__()
        self.features, self.gamma = features, regressor.gamma
        self.samples, self.coefficients, self.intercept = (
            nn.Parameter(torch.tensor(part, dtype=torch.float64))
            for part in (regressor.X_fit_, regressor.dual_coef_, regressor.intercept_)
        )

    def forward(self, linear_rgb: Tensor) -> Tensor:
        # Large coefficients cancel one another, which needs double precision.
        fc6 = self.features(prepare(linear_rgb))[0].double()
        unit = fc6 / (fc6.square().sum(1, keepdim=True).sqrt() + 1e-6)
        kernel = (-self.gamma * (unit[:, None] - self.samples).square().sum(2)).exp()
        return (kernel @ self.coefficients + self.intercept).float()


def train_structured(run: Run, pictures: IlluminantSet, weights: str) -> None:
    """Choose MSVR's settings on a third of the pictures, score them on another, and then fit to all."""
    if len(pictures) < 6:
        raise DataError("the set", "needs at least six pictures")
    extractor = Extractor.with_fc6(weights)
    search = Search(extractor(pictures)["fc6"], pictures.illuminants)
    settings, errors = search.best("MSVR", *thirds(len(pictures), run.seed))
    settings = {name: float(value) for name, value in settings.items()}
    regressor = MSVR(**settings).fit(search.features, pictures.illuminants)  # type: ignore[arg-type]
    scores = {name: round(value, 3) for name, value in error_statistics(np.asarray(errors)).items()}
    training = {"daylit": __version__, "method": "paper", "data": pictures.describe(), **settings, "held_out": scores}
    size = min(INPUT, max(pictures.readers[0]().shape[:2]))
    export(StructuredNet(DeepFeatures(extractor.tensors, depth=1), regressor), "illuminant", size, training, run.model)
    print(f"Wrote {run.output}. Held out, when fitted to a third: mean {scores['mean']}, median {scores['median']}")
