"""Scoring illuminant estimators."""

from dataclasses import replace

import numpy as np
import torch

from daylit.estimation.camera_illuminant import illuminant
from daylit.estimation.classical import METHODS
from daylit.pixels.metrics import angular_error, error_statistics
from daylit.pixels.types import Floats
from daylit.training.illuminant.camera_sets import IlluminantSet
from daylit.training.illuminant.illuminant_task import ONE_CAMERA, camera_task, errors_on
from daylit.training.loop import fit


def statistics(degrees: Floats) -> dict[str, float]:
    """Summarise the errors of one run, or average the summaries of several splits, one to a row."""
    rows = [error_statistics(row) for row in np.atleast_2d(degrees)]
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def errors_of(pictures: IlluminantSet, methods: list[str] | None) -> dict[str, Floats]:
    """Return each method's error on each picture, through the function that users call."""
    methods = methods or ["auto", *METHODS]
    found = np.array(
        [[illuminant(picture, method) for method in methods] for picture in (read() for read in pictures.readers)]
    )
    return {method: angular_error(found[:, index], pictures.illuminants) for index, method in enumerate(methods)}


def cross_validated(pictures: IlluminantSet, steps: int | None) -> Floats:
    """Return each picture's error under the shipped network tuned on the other folds: those of the labels, or three."""
    folds = pictures.folds if len(set(pictures.folds)) > 1 else np.arange(len(pictures)) * 3 // len(pictures)
    errors = np.zeros(len(pictures))
    for fold in np.unique(folds):
        task = camera_task(pictures[folds != fold], None)
        fit(task, replace(ONE_CAMERA, steps=steps or ONE_CAMERA.steps))
        with torch.no_grad():
            errors[folds == fold] = errors_on(task.network, pictures[folds == fold])
    return errors
