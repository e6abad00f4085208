"""Learning a person's look from before/after pairs. The shipped model is trained in `training.exposure`."""
