"""What each picture in a HEIF file is to its primary one."""

from dataclasses import dataclass, field

from daylit.media.formats.heif.items import Heif

#: Items that are pictures in themselves. Other derived ones follow the pictures that they are made from.
PICTURES = (b"grid", b"hvc1", b"av01", b"jpeg", b"avc1", b"vvc1", b"j2k1", b"unci", b"tili")


@dataclass
class Roles:
    """Items by role. Tiles, thumbnails, alpha and maps have none."""

    #: The primary picture, and the eyes of a stereo pair.
    views: list[int]
    #: The primary picture again: the layers of a pyramid, and alternatives in other codecs.
    copies: list[int] = field(default_factory=list)
    #: Pictures of something else, as in a burst or a collection.
    others: list[int] = field(default_factory=list)


def roles_in(file: Heif) -> Roles:
    """Sort a file's pictures."""
    serving: set[int] = set()
    for kind, item, to in file.references:
        if kind in (b"thmb", b"auxl", b"mask"):
            serving.add(item)
        elif kind == b"dimg" and item in file.items:  # a tone map's first input is the picture, and its second the map
            serving.update({b"grid": to, b"tmap": to[1:]}.get(file.items[item].type, []))
    eyes = {item for kind, _, members in file.groups if kind == b"ster" for item in members}
    alike = {item for kind, _, own in file.groups if kind in (b"pymd", b"altr") and file.primary in own for item in own}
    roles = Roles([file.primary])
    for number, picture in file.items.items():
        if picture.type not in PICTURES or number in serving or number == file.primary:
            continue
        if number in eyes:
            roles.views.append(number)
        elif number in alike:
            roles.copies.append(number)
        elif not picture.is_hidden:
            roles.others.append(number)
    return roles
