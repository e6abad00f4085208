"""The training loop, checkpoints and export, with a folder for each model. Needs the `train` extra.

The networks themselves are in `nn`.
"""
