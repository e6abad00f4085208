"""The start of a JPEG XL codestream (ISO/IEC 18181-1): its size, and whether its pixels are plain sRGB."""

from dataclasses import dataclass

from daylit.pixels.spaces import LINEAR

#: The widths, as fractions of the height, that a header can name in three bits.
RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
#: Many fields are two bits that pick one of four (offset, further bits) pairs.
Choices = tuple[tuple[int, int], ...]
_SIDE = ((1, 9), (1, 13), (1, 18), (1, 30))
_ENUM = ((0, 0), (1, 0), (2, 4), (18, 6))
RGB, GREY, D65, SRGB_PRIMARIES, SRGB_CURVE = 0, 1, 1, 1, 13
#: The bytes that hold all that is read here.
_LENGTH = 256


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    bits: int = 8
    lossy: bool = True
    linear: bool = False
    #: Grey or RGB, and alpha.
    channels: int = 3
    #: The bit at which the transfer curve is named.
    curve_at: int = 0
    #: Why the picture could not be written back as it is, if it could not.
    obstacle: str = ""


class _Bits:
    def __init__(self, data: bytes) -> None:
        self.left, self.taken = int.from_bytes(data, "little"), 0

    def take(self, count: int) -> int:
        self.left, value = divmod(self.left, 1 << count)
        self.taken += count
        return value

    def choose(self, choices: Choices) -> int:
        offset, count = choices[self.take(2)]
        return offset + self.take(count)

    def size(self) -> tuple[int, int]:
        small = self.take(1)
        height = 8 * self.take(5) + 8 if small else self.choose(_SIDE)
        if ratio := self.take(3):
            return height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1], height
        return 8 * self.take(5) + 8 if small else self.choose(_SIDE), height

    def depth(self) -> int:
        """Return the bits in a sample, or 0 for floats."""
        return 0 if self.take(1) else self.choose(((8, 0), (10, 0), (12, 0), (1, 6)))


def read_header(codestream: bytes) -> Header:
    """Read as far as is needed to know whether the picture can be written back."""
    bits = _Bits(codestream[2:_LENGTH])
    width, height = bits.size()
    if bits.take(1):  # every default
        return Header(width, height)

    def refused(obstacle: str) -> Header:
        return Header(width, height, obstacle=obstacle)

    if bits.take(1):
        bits.take(3)  # the orientation, which the decoder applies
        if bits.take(1):
            bits.size()
        if bits.take(1) or bits.take(1):
            return refused("it is an animation, or has a preview frame")
    if not 8 <= (depth := bits.depth()) <= 16:
        return refused("its samples are not of 8 to 16 bits")
    bits.take(1)
    extra_channels = bits.choose(((0, 0), (1, 0), (2, 4), (1, 12)))
    # An extra channel is all defaults, or gives its type (0 for alpha), depth, shift, name and premultiplication.
    if extra_channels > 1 or (
        extra_channels
        and not bits.take(1)
        and (bits.choose(_ENUM) or not bits.depth() or bits.take(2) or bits.take(2) or bits.take(1))
    ):
        return refused("it has channels besides colour and alpha")
    lossy = bool(bits.take(1))
    if bits.take(1):  # sRGB
        return Header(width, height, depth, lossy, channels=3 + extra_channels)
    space = None if bits.take(1) else bits.choose(_ENUM)  # the first bit announces an ICC profile
    if (
        space in (RGB, GREY)
        and bits.choose(_ENUM) == D65
        and (space == GREY or bits.choose(_ENUM) == SRGB_PRIMARIES)
        and not bits.take(1)  # a plain gamma
    ):
        curve_at, curve = bits.taken, bits.choose(_ENUM)
        if curve == SRGB_CURVE or (curve == LINEAR and depth > 8):
            return Header(
                width, height, depth, lossy, curve == LINEAR, (1 if space == GREY else 3) + extra_channels, curve_at
            )
    return refused("its colour space, which is not sRGB, cannot be written back")


def tagged_srgb(codestream: bytes) -> bytes:
    """Change a header's linear curve to sRGB's. Both are coded in six bits."""
    header = read_header(codestream)
    if not header.linear:
        return codestream
    head = codestream[2:_LENGTH]
    changed = int.from_bytes(head, "little") + ((SRGB_CURVE - LINEAR) << header.curve_at + 2)
    return codestream[:2] + changed.to_bytes(len(head), "little") + codestream[_LENGTH:]
