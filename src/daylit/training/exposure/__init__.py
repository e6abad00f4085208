"""Training and scoring the shipped network for tone and colour. Looks are in `training.look`."""
