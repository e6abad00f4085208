"""XMP packets: removing location and camera identity, and setting the orientation."""

import re
from collections.abc import Callable
from xml.dom import minidom
from xml.parsers.expat import ExpatError

#: Properties to remove, in any namespace: those that name a place or a camera, and embedded files that could.
PRIVATE_NAME = re.compile(
    r"gps|latitude|longitude|altitude|location|^geo|^city$|state$|country|^coverage$|serial|^make$|model|lens|owner"
    r"|^camera|camera$|device|firmware|uniqueid|makernote|manufacturer|creatortool|software|contactinfo|^thumbnails$"
    r"|imagenumber|^pose|^raw profile|^exif$",
    re.IGNORECASE,
)
#: Namespaces to remove whole: Adobe's and CIPA's camera details, drone makers' flight data, Google's unedited copy.
PRIVATE_NAMESPACE = re.compile(
    r"/exif/1\.0/aux|cipa\.jp/exif|dji\.com|pix4d|parrot\.com|autelrobotics|/photos/1\.0/image/"
)
EMPTY = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'


def stripped(packet: bytes) -> bytes:
    """Return a packet without the properties that name a place or a camera."""
    return _without(packet, _is_private)


def undeveloped(packet: bytes) -> bytes:
    """Return a RAW file's packet without Adobe's develop settings, which an editor would apply to the result again."""
    return _without(packet, lambda node: "/camera-raw-" in (node.namespaceURI or ""))


def _without(packet: bytes, unwanted: Callable[[minidom.Node], bool]) -> bytes:
    """Remove every element and attribute for which `unwanted` is true.

    If the packet is not valid XML, there is no telling what it holds, so an empty packet is returned in its place.
    """
    try:
        document = minidom.parseString(packet if packet[:2] in (b"\xff\xfe", b"\xfe\xff") else packet.strip(b"\0 \r\n"))
        removed = 0
        for element in document.getElementsByTagName("*"):
            for attribute in list(element.attributes.values()):
                if attribute.prefix != "xmlns" and unwanted(attribute):
                    element.removeAttributeNode(attribute)
                    removed += 1
            if unwanted(element) and element.parentNode:
                element.parentNode.removeChild(element)
                removed += 1
        return b"".join(node.toxml().encode() for node in document.childNodes) if removed else packet
    except (ExpatError, RecursionError, LookupError, ValueError):
        return EMPTY


def _is_private(node: minidom.Node) -> bool:
    return bool(PRIVATE_NAME.search(node.localName or "") or PRIVATE_NAMESPACE.search(node.namespaceURI or ""))


def oriented(packet: bytes, orientation: int) -> bytes:
    """Set the packet's own copy of the orientation, if it has one."""
    return re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>%d" % orientation, packet)
