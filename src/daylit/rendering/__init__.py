"""Applying a correction to pixels: the compiled kernel, banded rendering, and denoising of stills and video.

It is told what to do to a picture, and neither judges pictures nor opens files.
"""
