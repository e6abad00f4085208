"""Doing many tasks: in worker processes or on a cluster, within the memory that there is, and as a series.

What is done to one file is in `jobs.file`.
"""
