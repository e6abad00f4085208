"""From the inputs that a user names to tasks: walking folders, pairing sidecars, and naming outputs.

No picture is decoded here.
"""
