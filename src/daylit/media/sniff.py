"""What a file is, judged from its first bytes."""

from pathlib import Path

#: How many bytes are enough.
HEAD = 512
#: How RAW files that are not TIFF inside begin: Fujifilm, Olympus (three ways), Panasonic, Minolta, Sigma, old Canon.
RAW_SIGNATURES = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"\0MRM", b"FOVb", b"II\x1a\0\0\0HEAPCCDR")
RAW_EXTENSIONS = frozenset([
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "fff", "iiq", "k25", "kdc", "mef", "mos", "mrw", "nef",
    "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
])  # fmt: skip
VIDEO_EXTENSIONS = frozenset(
    ["mp4", "m4v", "mov", "mkv", "webm", "avi", "3gp", "mts", "m2ts", "ts", "mpg", "mpeg", "wmv"]
)
_SIGNATURES: dict[str, tuple[bytes, ...]] = {
    "jpg": (b"\xff\xd8\xff",),
    "png": (b"\x89PNG\r\n\x1a\n",),
    "raw": RAW_SIGNATURES,
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "jxl": (b"\xff\x0a", b"\0\0\0\x0cJXL "),
    "jp2": (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"),
    "gif": (b"GIF87a", b"GIF89a"),
    "video": (b"\x1a\x45\xdf\xa3", b"\0\0\x01\xba", b"\x30\x26\xb2\x75"),  # Matroska, MPEG and ASF
}
_BMP_HEADER_SIZES = (12, 40, 52, 56, 64, 108, 124)


def extension(name: str) -> str:
    """Return a name's extension in lower case, without its dot."""
    stem, _, suffix = name.rpartition(".")
    return suffix.lower() if stem else ""


def sniff(head: bytes, name: str = "") -> str | None:
    """Return a photo format's name, "raw", "gif" or "video". Only among files with a TIFF header does `name` count."""
    kind = next((kind for kind, signatures in _SIGNATURES.items() if head.startswith(signatures)), None)
    if kind:
        return "raw" if kind == "tiff" and extension(name) in RAW_EXTENSIONS else kind
    if head.startswith(b"BM") and int.from_bytes(head[14:18], "little") in _BMP_HEADER_SIZES:
        return "bmp"
    if head.startswith(b"RIFF"):
        return {b"WEBP": "webp", b"AVI ": "video"}.get(head[8:12])
    if head[4:8] == b"ftyp":
        brands = {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4]), HEAD), 4)}
        for kind, own in (
            ("raw", {b"crx "}),
            ("avif", {b"avif", b"avis"}),
            ("heic", {b"heic", b"heix", b"mif1", b"msf1"}),
        ):
            if brands & own:
                return kind
        return None if head[8:12] in (b"M4A ", b"M4B ") else "video"
    is_transport_stream = head[0:377:188] == b"GGG" or head[4:389:192] == b"GGG"
    return "video" if is_transport_stream or head[4:8] in (b"moov", b"mdat", b"wide") else None


def is_live_photo_movie(path: Path) -> bool:
    """Tell whether a movie is the few seconds around a photo. Apple gives it the photo's identifier."""
    return path.stat().st_size < 2**26 and b"com.apple.quicktime.content.identifier" in path.read_bytes()
