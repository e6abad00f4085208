"""The web page and the HTTP API. Needs the `web` extra.

It is a shell: photos are corrected by `jobs`, exactly as for the command.
"""
