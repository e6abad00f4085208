"""EXIF, XMP, IPTC and ICC profiles, as blocks of bytes.

Finding a block in a file, and putting it back, is left to that file's module in `media.formats`.
"""
