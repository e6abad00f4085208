"""What a photo's container holds, read from its headers, so that an output can be compared with its input."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from daylit.errors import ContentError
from daylit.media.metadata import ifd, profiles, xmp
from daylit.media.metadata.ifd import Directory, Tiff
from daylit.media.photo import Metadata, UnchangeableError

GREY, RGB, CMYK, ALPHA = "grey", "RGB", "CMYK", "alpha"
#: Parts, by the names that a report gives them.
MAPS, MOVIE, PREVIEWS, TEXT, PRIVATE = "gain map or depth map", "motion video", "previews", "comments", "private data"
MASK, BEYOND_SRGB, DATE, PROJECTION = "mask", "range and gamut beyond sRGB", "capture date", "projection"
CREDENTIALS, UNSAFE_CHUNKS, WRONG_PROFILE = "Content Credentials", "chunks about its pixels", "a profile not for CMYK"
#: What would be false of new pixels, and so is left out even in the photo's own format.
STALE = (CREDENTIALS, UNSAFE_CHUNKS, WRONG_PROFILE)
_DATE_TAKEN = 36867


@dataclass(frozen=True)
class Inventory:
    """A file's pictures and channels, its metadata, and its other parts."""

    #: The height and width of each picture in its own right. Previews and maps are parts.
    sizes: list[tuple[int, int]]
    #: `GREY`, `RGB` or `CMYK`, and then what each further channel means.
    channels: tuple[str, ...]
    metadata: Metadata = field(default_factory=Metadata)
    #: For each part, something that must not change, such as a count. A false value means that it is absent.
    parts: Mapping[str, object] = field(default_factory=dict)
    #: The top directory of a file that is itself a TIFF, and so needs no EXIF block.
    fields: Directory | None = None

    def facts(self) -> dict[str, object]:
        """List the parts, and what the metadata holds."""
        metadata, top = self.metadata, self.fields or Directory()
        with suppress(ContentError):
            top = self.fields or Tiff(metadata.exif).pages()[0]
        date, note = top.children.get(ifd.EXIF, Directory()).block(_DATE_TAKEN), top.maker_note
        found = {
            **self.parts,
            DATE: date or xmp.value(metadata.xmp, b"DateTimeOriginal"),
            "GPS position": ifd.GPS in top.children,
            "maker note": note and (note.offset, note.numbers.nbytes),  # it is whole only where it lay
            "XMP": b":Description" in metadata.xmp,
            PROJECTION: xmp.value(metadata.xmp, b"ProjectionType"),
            "IPTC records": metadata.iptc.rstrip(b"\0"),
        }
        if self.channels[0] == CMYK:
            found |= {"CMYK inks": True, WRONG_PROFILE: metadata.icc and not profiles.is_for_inks(metadata.icc)}
        return {name: value for name, value in found.items() if value}

    def missing_from(self, other: "Inventory") -> list[str]:
        """Name what `other` lacks, or has in another form."""
        theirs = other.facts()
        return [name for name, value in self.facts().items() if theirs.get(name) != value]


def channels_of(count: int) -> tuple[str, ...]:
    """Name one to four channels: grey or RGB, with or without alpha."""
    return (RGB if count >= 3 else GREY, *[ALPHA] * (count % 2 == 0))


def check_convertible(source: Inventory, to: str) -> None:
    """Refuse a conversion that would lose a picture or a channel."""
    if len(source.sizes) > 1:
        raise UnchangeableError(f"{to} would hold only one of its pictures")
    if MASK in source.facts() or source.channels[1:] not in ((), (ALPHA,) * (source.channels[0] != CMYK)):
        raise UnchangeableError(f"{to} would lose one of its channels or masks")


def left_out_of_rewrite(source: Inventory, result: Inventory) -> list[str]:
    """List the `STALE` parts that a file lost with its old pixels. Any other difference is refused."""
    missing = source.missing_from(result)
    lost = [name for name in missing if name not in STALE]
    if source.metadata.codes != result.metadata.codes or (
        source.metadata.icc != result.metadata.icc and WRONG_PROFILE not in missing
    ):
        lost.append("colour tags")
    # libvips writes a grey AVIF with colour planes, which are neutral. Only a grey profile would be wrong for them.
    widened = (RGB, *source.channels[1:]) if source.channels[0] == GREY and not source.metadata.icc else None
    _refuse_loss(source, result, lost + ["channels"] * (result.channels not in (source.channels, widened)))
    return missing


def left_out_of_conversion(source: Inventory, result: Inventory, narrowed: bool, opaque: bool) -> list[str]:
    """List what another format could not take. Its colours must mean the same, unless they were `narrowed` to sRGB."""
    is_alike = profiles.is_alike(source.metadata, result.metadata)
    lost_alpha = ALPHA in source.channels and ALPHA not in result.channels
    lost_colour = source.channels[0] != GREY == result.channels[0]
    lost = ["colour tags"] * (not is_alike and not narrowed) + ["channels"] * (lost_colour or lost_alpha > opaque)
    _refuse_loss(source, result, lost)
    return (
        _without_pointers(source.missing_from(result))
        + [BEYOND_SRGB] * narrowed
        + ["an opaque alpha channel"] * lost_alpha
    )


def left_out_as_a_rule(source: Inventory, is_converted: bool) -> list[str]:
    """List what is known to be left out before anything is written, for a dry run."""
    return _without_pointers(
        [name for name in source.facts() if name in STALE or (is_converted and name in source.parts)]
    )


def _without_pointers(names: list[str]) -> list[str]:
    return [name for name in names if name == MOVIE or MOVIE not in name]


def left_out_of_stripping(source: Inventory, result: Inventory) -> list[str]:
    """List what stripping lost that it keeps when it can. The loss of a picture, a map or a movie is refused."""
    missing = source.missing_from(result)
    lost = [name for name in missing if name in (MAPS, MASK) or MOVIE in name]
    _refuse_loss(source, result, lost + ["channels"] * (source.channels != result.channels))
    return [name for name in missing if name in ("XMP", DATE, PROJECTION, CREDENTIALS)]


def _refuse_loss(source: Inventory, result: Inventory, lost: list[str]) -> None:
    if [sorted(size) for size in source.sizes] != [sorted(size) for size in result.sizes]:  # it may have been turned
        lost = ["pictures", *lost]
    if lost:
        raise UnchangeableError(f"the result would not keep its {', '.join(lost)}")
