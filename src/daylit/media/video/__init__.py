"""Reading and writing movie files and their tags.

Following the light from frame to frame is `estimation.timeline`'s job.
"""
