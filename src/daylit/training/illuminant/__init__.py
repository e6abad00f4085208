"""Camera data sets, and training and scoring the network for unbalanced RGB.

Casts in finished photos are in `training.exposure`.
"""
