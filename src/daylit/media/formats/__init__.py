"""Photo formats, each with `inventory`, `read`, `replace_pixels`, `create` and `strip`. `registry` lists them.

Metadata that several formats share is in `media.metadata`.
"""
