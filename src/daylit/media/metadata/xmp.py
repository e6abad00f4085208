"""XMP packets: removing what is private or no longer true, and noting that a picture has been corrected."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from daylit.errors import ContentError

#: Properties to remove, in any namespace: those that name a place or a camera, and embedded files that could.
PRIVATE_NAME = re.compile(
    r"gps|latitude|longitude|altitude|location|^geo|^city$|state$|country|^coverage$|serial|^make$|model|lens|owner"
    r"|^camera|camera$|device|firmware|uniqueid|makernote|manufacturer|creatortool|software|contactinfo|^thumbnails$"
    r"|imagenumber|^pose|^raw profile|^exif$|^usercomment$|^shot_log",
    re.IGNORECASE,
)
#: Namespaces whose names are plain enough to be vetted by `PRIVATE_NAME`. All others are removed whole, as are
#: Adobe's camera details and Google's unedited copy.
VETTED_NAMESPACE = re.compile(
    r"$|adobe:ns:meta|urn:daylit:|http://(www\.)?(w3\.org|purl\.org/dc|iptc\.org|metadataworkinggroup\.com"
    r"|ns\.adobe\.com(?!/exif/1\.0/aux)|ns\.google\.com/photos(?!/1\.0/image/)|ns\.apple\.com|ns\.microsoft\.com/photo"
    r"|ns\.useplus\.org|creativecommons\.org|digikam\.org|darktable\.sf\.net)/"
)
#: What tells of a gain map, a depth map or a movie that lies elsewhere in the same file.
_ATTACHED_NAMESPACE = re.compile(r"hdr-gain-map|HDRGainMap|/photos/1\.0/container/|/photos/dd/")
_ATTACHED_NAME = re.compile(r"MotionPhoto|MicroVideo|HasExtendedXMP$")
#: Google's namespaces for a depth map, a second picture and a sound, whose data lies in extended XMP.
_EXTENDED_NAMESPACE = re.compile(r"/photos/1\.0/(depthmap|image|audio)/")
#: The namespace holds the mark's format version.
_MARK = b' xmlns:daylit="urn:daylit:xmp/1.0/" daylit:Corrected="True"'
_DESCRIPTION = re.compile(rb"<\w+:Description\b")
_BLANK = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about=""/></rdf:RDF></x:xmpmeta>'
)
#: Old programs write Latin-1 and control characters into UTF-8 packets. The first are read as such, the rest as spaces.
_STRAY = {0xDC00 + byte: byte for byte in range(128, 256)} | dict.fromkeys({*range(32)} - {9, 10, 13}, " ")


def parsed(packet: bytes) -> minidom.Document:
    """Read a packet, or refuse one that is not XML."""
    is_wide = packet[:2] in (b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")
    try:
        return minidom.parseString(
            packet if is_wide else packet.decode(errors="surrogateescape").translate(_STRAY).strip()
        )
    except (ExpatError, LookupError, ValueError) as error:
        raise ContentError(f"its XMP is not valid XML ({error})") from error


def serialised(document: minidom.Document) -> bytes:
    """Write a packet in UTF-8."""
    return b"".join(node.toxml().encode() for node in document.childNodes)


def stripped(packet: bytes) -> bytes:
    """Return a packet with only the properties that are known to name neither a place nor a camera.

    One that is not XML is refused, since there is no telling what it holds.
    """
    return _without(packet, _is_private)


def stripped_or_empty(packet: bytes) -> bytes:
    """Strip a packet that lies inside a photo. One that cannot be vetted is left out, so that the photo is not."""
    try:
        return stripped(packet)
    except ContentError:
        return b""


def undeveloped(packet: bytes) -> bytes:
    """Return a RAW file's packet without develop settings, which Adobe's editors or darktable would apply again."""
    return _without_if_readable(packet, lambda namespace, _: "/camera-raw-" in namespace or "darktable" in namespace)


def detached(packet: bytes) -> bytes:
    """Return a packet for another format: without its word of maps and movies, which stay behind."""
    is_extended = b"HasExtendedXMP" in packet

    def is_attached(namespace: str, name: str) -> bool:
        is_cut_off = is_extended and _EXTENDED_NAMESPACE.search(namespace)
        return bool(_ATTACHED_NAMESPACE.search(namespace) or _ATTACHED_NAME.match(name) or is_cut_off)

    return _without_if_readable(packet, is_attached)


def unsigned(packet: bytes) -> bytes:
    """Return a packet without its link to Content Credentials, which vouch for other pixels."""
    return _without_if_readable(packet, lambda _, name: name == "provenance") if b":provenance" in packet else packet


def _without_if_readable(packet: bytes, unwanted: Callable[[str, str], bool]) -> bytes:
    try:
        return _without(packet, unwanted)
    except ContentError:
        return packet


def _without(packet: bytes, unwanted: Callable[[str, str], bool]) -> bytes:
    """Remove every comment, and every element and attribute whose namespace and name are `unwanted`."""
    document, removed = parsed(packet), 0
    try:
        parents: list[Any] = [document, *document.getElementsByTagName("*")]
        for parent in parents:
            for node in list(parent.childNodes):
                is_element = isinstance(node, minidom.Element)
                if isinstance(node, minidom.Comment) or (is_element and unwanted(*_named(node))):
                    parent.removeChild(node)
                    removed += 1
        for element in document.getElementsByTagName("*"):
            for attribute in list(element.attributes.values()):
                is_declaration = attribute.name.partition(":")[0] == "xmlns"
                if unwanted(attribute.value, "") if is_declaration else unwanted(*_named(attribute)):
                    element.removeAttributeNode(attribute)
                    removed += 1
        return serialised(document) if removed else packet
    except RecursionError as error:
        raise ContentError("its XMP is nested too deeply") from error


def _named(node: minidom.Node) -> tuple[str, str]:
    return node.namespaceURI or "", node.localName or ""


def _is_private(namespace: str, name: str) -> bool:
    return bool(PRIVATE_NAME.search(name)) or not VETTED_NAMESPACE.match(namespace)


def oriented(packet: bytes, orientation: int) -> bytes:
    """Set the packet's own copy of the orientation, if it has one."""
    return re.sub(rb"(tiff:Orientation(?:=[\"']|>))\d", rb"\g<1>%d" % orientation, packet)


def value(packet: bytes, name: bytes) -> bytes:
    """Return a simple property's text, whether it is written as an attribute or as an element.

    >>> value(b'<a GPano:ProjectionType="equirectangular"/>', b"ProjectionType")
    b'equirectangular'
    """
    found = re.search(rb":%s(?:=[\"']|>)([^\"'<]*)" % name, packet)
    return found[1] if found else b""


def is_marked(packet: bytes) -> bool:
    """Tell whether a packet says that daylit has corrected its picture."""
    return b"urn:daylit:xmp/" in packet and value(packet, b"Corrected") == b"True"


def marked(packet: bytes) -> bytes:
    """Return a packet, made afresh if it describes nothing, that says that daylit has corrected its picture.

    The mark joins the first description, since Android's reader of motion photos gives up at a second one.

    >>> is_marked(marked(b""))
    True
    """
    if b"xmlns:daylit=" in packet:
        return packet
    with suppress(ContentError):
        if not _DESCRIPTION.search(packet):  # it is in UTF-16, or empty
            document = parsed(packet or _BLANK)
            packet = serialised(document) if document.getElementsByTagNameNS("*", "Description") else _BLANK
    return _DESCRIPTION.sub(lambda found: found[0] + _MARK, packet, count=1)
