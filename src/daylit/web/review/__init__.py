"""The server of `daylit review`: one folder, named on the command line, whose photos a client knows only by ids."""
