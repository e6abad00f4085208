"""Reading a request's file and options, and naming a response's file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any
from urllib.parse import quote

from daylit.errors import ContentError, MissingExtraError, OptionError, TooLargeError
from daylit.settings import WHITE_BALANCE_NAMES, FileSettings, grey_sample, known_name
from daylit.web.limits import Limits, RefusalError

#: The server's own limits, and video, are not a client's to set.
FIELDS = {option.name: option for option in fields(FileSettings) if option.name not in ("codec", "max_megapixels")}
_TRUTH = {"true": True, "1": True, "on": True, "yes": True, "false": False, "0": False, "off": False, "no": False}


def schema(option: Any) -> dict[str, Any]:
    """Describe an option in JSON Schema."""
    limits, described = option.metadata, {"description": option.metadata["help"].replace(", or a model file", "")}
    if option.default is not None:
        described["default"] = option.default
    if "range" in limits:
        return {**described, "type": "number", "minimum": limits["range"][0], "maximum": limits["range"][1]}
    if option.name == "denoise":
        return {**described, "anyOf": [{"const": "auto"}, {"type": "number", "minimum": 0, "maximum": 1}]}
    if option.name == "white_balance":
        return {**described, "type": "string", "examples": [*WHITE_BALANCE_NAMES, "200,180,150"]}
    return (
        {**described, "type": "boolean"}
        if option.default is False
        else {**described, "type": "string", "enum": list(limits["choices"])}
    )


def options_from(pairs: Iterable[tuple[str, Any]], limits: Limits) -> FileSettings:
    """Parse options given as text. None of them can name a file on the server."""
    values: dict[str, Any] = {}
    for given_name, text in pairs:
        name = given_name.replace("-", "_")
        if name not in FIELDS or not isinstance(text, str):
            raise OptionError(f"unknown option {given_name!r}; the options are {', '.join(FIELDS)}")
        values[name] = text
        if name == "white_balance":
            values[name] = grey_sample(text) if "," in text else known_name(text, WHITE_BALANCE_NAMES)
            if values[name] is None:
                raise OptionError(
                    f"white_balance must be R,G,B or one of {', '.join(WHITE_BALANCE_NAMES)}; not {text!r}"
                )
        elif name == "strip":
            values[name] = _TRUTH.get(text.lower(), text)
        elif "range" in FIELDS[name].metadata and re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
            values[name] = float(text)
    return FileSettings(**values, max_megapixels=limits.megapixels)


def plain_name(name: str | None) -> str:
    """Reduce an upload's name to one that is safe in a header, in a zip and as a file.

    >>> plain_name("../../etc/a\\r\\nb.jpg")
    'a__b.jpg'
    """
    last = re.split(r"[/\\]", (name or "").encode(errors="replace").decode())[-1]
    return re.sub(r"[\x00-\x1f\x7f:]", "_", last).lstrip(". ")[-200:] or "photo"


def attachment(name: str) -> dict[str, str]:
    """Return the header that offers a download under `name`."""
    simple = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    return {"Content-Disposition": f"attachment; filename=\"{simple}\"; filename*=UTF-8''{quote(name, safe='')}"}


@contextmanager
def about(name: str) -> Iterator[None]:
    """Turn what is wrong with an upload into a refusal that names it, as the command line would."""
    try:
        yield
    except (ContentError, MissingExtraError) as error:
        raise RefusalError(413 if isinstance(error, TooLargeError) else 415, f"{name}: {error}") from error
