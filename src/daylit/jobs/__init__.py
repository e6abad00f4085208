"""Units of work on files: one file, a folder or a cluster's worth, with the record of outputs and the reports.

The bytes of a format belong in `media`, and printing and HTTP in `cli` and `web`.
"""
