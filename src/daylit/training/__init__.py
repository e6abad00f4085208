"""Data sets, recipes, evaluation and export. Needs the `train` extra."""
