"""Colour maths on arrays: transfer curves, colour spaces, adaptation, grids, sampling and metrics.

The passes over a whole picture are in `rendering`, and decisions about a picture in `estimation`.
"""
