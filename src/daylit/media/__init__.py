"""Files in, files out: telling what a file is, decoding it, and writing it again with nothing lost.

What to do to the pixels is decided in `estimation`, and which files to work on in `jobs`.
"""
