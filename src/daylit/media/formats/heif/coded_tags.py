"""Colour tags inside HEVC (ITU-T H.265, 7.3.2.2) and AV1 (section 5.5), which some readers prefer to `colr`."""

from collections.abc import Iterator
from contextlib import suppress

from daylit.errors import ContentError

#: The primaries and the transfer curve, as ITU-T H.273 codes.
Codes = tuple[int, int]
#: Types of HEVC's units, and of the messages that give a mastering display and light levels.
SEQUENCE_PARAMETERS, MESSAGES, HDR_MESSAGES = 33, 39, (b"\x89", b"\x90")
#: Types of AV1's units, and of the same metadata.
SEQUENCE_HEADER, METADATA, HDR_METADATA = 1, 5, (b"\1", b"\2")
#: No header is longer than this many bytes up to its colour tags.
_LONGEST = 4096


class _Bits:
    def __init__(self, data: bytes) -> None:
        self.digits, self.at = f"{int.from_bytes(data):0{8 * len(data)}b}", 0

    def take(self, count: int = 1) -> int:
        self.at += count
        if self.at > len(self.digits):
            raise ContentError("damaged (a header is too short)")
        return int(self.digits[self.at - count : self.at] or "0", 2)

    def skip_if_flagged(self, count: int) -> int:
        flag = self.take()
        self.take(count * flag)
        return flag

    def golomb(self, count: int = 1) -> int:
        """Read so many Exp-Golomb numbers, and return the last."""
        value = 0
        for _ in range(count):
            zeros = 0
            while not self.take():
                zeros += 1
            value = 2**zeros - 1 + self.take(zeros)
        return value


def _configured_units(configuration: bytes) -> Iterator[bytes]:
    """Yield the units in an `hvcC` box."""
    at = 23
    while at + 3 <= len(configuration):
        count, at = int.from_bytes(configuration[at + 1 : at + 3]), at + 3
        for _ in range(min(count, len(configuration) - at)):
            end = at + 2 + int.from_bytes(configuration[at : at + 2])
            yield configuration[at + 2 : end]
            at = end


def _hevc_type(unit: bytes) -> int:
    return int.from_bytes(unit[:1]) >> 1


def hevc_codes(configuration: bytes) -> Codes | None:
    """Return the codes in a configuration's sequence parameters, if they give any."""
    unit = next((unit for unit in _configured_units(configuration) if _hevc_type(unit) == SEQUENCE_PARAMETERS), b"")
    with suppress(ContentError):
        bits = _Bits(unit[2:_LONGEST].replace(b"\0\0\3", b"\0\0"))
        _skip_to_usability(bits)
        if bits.take():
            if bits.take() and bits.take(8) == 255:  # the shape of a pixel, by name or in full
                bits.take(32)
            bits.skip_if_flagged(1)  # overscan
            if bits.skip_if_flagged(4) and bits.take():
                return bits.take(8), bits.take(8)
    return None


def _skip_to_usability(bits: _Bits) -> None:
    layers = bits.take(8) >> 1 & 7
    bits.take(96)  # profile and level, and then those of each further layer
    present = [bits.take(2) for _ in range(8 if layers else 0)]
    bits.take(sum(88 * (flags >> 1) + 8 * (flags & 1) for flags in present[:layers]))
    bits.take(bits.golomb(2) == 3)  # 4:4:4 may have separate planes
    bits.golomb(2)  # the size
    bits.golomb(4 * bits.take())  # the crop
    order_bits = bits.golomb(3) + 4
    bits.golomb(3 * (layers + 1 if bits.take() else 1) + 6)  # buffering, and the sizes of blocks
    if bits.take() and bits.take():  # scaling lists
        for count in [16] * 6 + [64] * 6 + [65] * 8:
            bits.golomb(count if bits.take() else 1)
    bits.take(2)
    if bits.skip_if_flagged(8):  # uncoded blocks
        bits.golomb(2)
        bits.take()
    references = 0
    for index in range(bits.golomb()):  # sets of reference pictures, each perhaps told from the one before
        if index and bits.skip_if_flagged(1):
            bits.golomb()
            references = sum(bits.take() or bits.take() for _ in range(references + 1))
        else:
            references = bits.golomb() + bits.golomb()
            for _ in range(references):
                bits.golomb()
                bits.take()
    if bits.take():  # long-term references
        bits.take(bits.golomb() * (order_bits + 1))
    bits.take(2)


def with_hevc_hdr(fresh: bytes, old: bytes, old_configuration: bytes) -> bytes:
    """Put the old data's messages on HDR before fresh data, whose units each follow their length in four bytes."""
    units, at, width = list(_configured_units(old_configuration)), 0, 1 + (int.from_bytes(old_configuration[21:22]) & 3)
    while at < len(old):
        end = at + width + int.from_bytes(old[at : at + width])
        units.append(old[at + width : end])
        at = end
    kept = [unit for unit in units if _hevc_type(unit) == MESSAGES and unit[2:3] in HDR_MESSAGES]
    return b"".join([*(len(unit).to_bytes(4) + unit for unit in kept), fresh])


def _av1_units(data: bytes) -> Iterator[tuple[int, int, int, int]]:
    """Yield each unit's type, and where it starts, its contents start, and it ends."""
    start = 0
    while start < len(data):
        flags, size = data[start], 0
        inside = start + 1 + (flags >> 2 & 1)
        for place, byte in enumerate(data[inside : inside + 8] if flags & 2 else b""):
            size, inside = size | (byte & 127) << 7 * place, inside + 1
            if byte < 128:
                break
        end = inside + size if flags & 2 else len(data)
        yield flags >> 3 & 15, start, inside, end
        start = end


def _av1_place(data: bytes) -> int | None:
    """Return the bit at which the sequence header gives its codes, if it gives any."""
    inside = next((inside for type, _, inside, _ in _av1_units(data) if type == SEQUENCE_HEADER), len(data))
    with suppress(ContentError):
        bits = _Bits(data[inside : inside + _LONGEST])
        profile, is_full = bits.take(4) >> 1, not bits.take()
        if is_full:
            _skip_operating_points(bits)
        else:
            bits.take(5)
        bits.take(bits.take(4) + bits.take(4) + 2)  # the size
        if is_full:
            bits.skip_if_flagged(7)  # frame numbers
            bits.take(7)
            has_order = bits.skip_if_flagged(2)
            if (bits.take() or bits.take()) and not bits.take():  # tools for screen content
                bits.take()
            bits.take(3 * has_order)
        bits.take(3 if is_full else 6)
        bits.skip_if_flagged(profile == 2)  # the depth
        bits.take(profile != 1)  # grey
        if bits.take():
            bits.take(16)
            return 8 * inside + bits.at - 16
    return None


def _skip_operating_points(bits: _Bits) -> None:
    delay_bits = 0
    if bits.skip_if_flagged(64):  # timing
        bits.golomb(bits.take())
        if bits.take():  # a model of the decoder
            delay_bits = bits.take(5) + 1
            bits.take(42)
    has_display_delays = bits.take()
    for _ in range(bits.take(5) + 1):
        bits.take(bits.take(17) & 31 > 7)  # high levels have a tier
        if delay_bits:
            bits.skip_if_flagged(2 * delay_bits + 1)
        if has_display_delays:
            bits.skip_if_flagged(4)


def av1_codes(data: bytes) -> Codes | None:
    """Return the codes in coded data's sequence header, if it gives any."""
    if (place := _av1_place(data)) is None:
        return None
    bits = _Bits(data[place // 8 :][:3])
    bits.take(place % 8)
    return bits.take(8), bits.take(8)


def with_av1_codes(data: bytes, codes: Codes) -> bytes:
    """Overwrite the codes in a sequence header. libvips always has its encoder write sRGB's."""
    if (place := _av1_place(data)) is None:
        return data
    at, shift = place // 8, 8 - place % 8
    changed = int.from_bytes(data[at : at + 3]) & ~(0xFFFF << shift) | int.from_bytes(bytes(codes)) << shift
    return data[:at] + changed.to_bytes(3) + data[at + 3 :]


def with_av1_hdr(fresh: bytes, old: bytes) -> bytes:
    """Put the old data's metadata on HDR after the sequence header of fresh data."""
    kept = [
        old[start:end]
        for type, start, inside, end in _av1_units(old)
        if type == METADATA and old[inside : inside + 1] in HDR_METADATA
    ]
    at = next((end for type, _, _, end in _av1_units(fresh) if type == SEQUENCE_HEADER), 0)
    return b"".join([fresh[:at], *kept, fresh[at:]])
