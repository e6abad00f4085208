"""From a picture to its `Correction`: the thumbnail, the networks at inference, series and video.

It works on small copies of arrays. Files are read in `media`, and the networks are defined in `nn`.
"""
