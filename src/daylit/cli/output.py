"""What the commands print. Results go to stdout, and errors and progress to stderr."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any


def printable(text: str) -> str:
    r"""Spell out control characters, so that a file's name cannot break a line or drive the terminal.

    >>> print(printable("a\nb.jpg"))
    a\nb.jpg
    """
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: found[0].encode("unicode_escape").decode(), text)


def complain(message: str) -> None:
    """Print one line on stderr."""
    print(f"daylit: {printable(message)}", file=sys.stderr)


def print_scores(rows: Mapping[str, Mapping[str, Any]], as_json: bool) -> None:
    """Print named rows of numbers, as JSON or as a table."""
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    cells = [["", *columns]] + [
        [printable(name), *(_cell(row.get(column, "")) for column in columns)] for name, row in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]))


def _cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
