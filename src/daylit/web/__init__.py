"""The web page and the HTTP API. Needs the `web` extra."""
