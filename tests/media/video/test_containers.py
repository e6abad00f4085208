"""What a corrected clip keeps of its source, as ffprobe and exiftool see it."""

import re
import struct
import subprocess

import av
import numpy as np
import pytest
from builders import clip, frames_of
from clips import FIELDS, account, brightness, make, probe
from helpers import dark, ffmpeg, good, lit, program, save, tags, visible_files
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import daylit
from daylit.errors import ContentError
from daylit.estimation.corrector import ArrayCorrector
from daylit.jobs.fix_video import fix_movie, fix_video
from daylit.jobs.outcome import Task
from daylit.media.boxes import box, boxes
from daylit.media.video import bitstream, movie_splice, sink
from daylit.settings import FileSettings

AVCHD = "17ee8c60f84d11d98cd60800200c9a66"
POSITION = "GPS(11.5120,48.2531,10)"


def fixed(path, **options):
    outcome = daylit.fix_file(path, **{"exposure": 0.5, **options})
    return outcome.destination, outcome.in_words


def subtitles(folder):
    (folder / "s.srt").write_text(f"1\n00:00:00,000 --> 00:00:00,300\n{POSITION}\n")
    return folder / "s.srt"


def with_data_track(path, *more):
    """Make a movie with a track of GoPro's kind, which FFmpeg cannot write, by renaming one of subtitles."""
    data = make(
        path, "-map 0 -map 1 -map 2 -c:s mov_text -tag:s tx3g", *more, inputs=[subtitles(path.parent)]
    ).read_bytes()
    path.write_bytes(data.replace(b"tx3g", b"gpmd").replace(b"sbtl", b"meta").replace(b"mhlrtext", b"mhlrmeta"))
    assert probe(path)["streams"][2]["codec_type"] == "data"
    return path


def camcorder_clip(path):
    """Make AVCHD with LPCM, subtitles, and a date and a make among its pictures."""
    notes = b"MDPM\x03\x18\x02\x20\x11\x12\x19\x13\x14\x15\x16\xe0\x01\x08\x01\x01"
    composition = struct.pack(">HHBHBBBB", 96, 64, 0x10, 0, 0x80, 0, 0, 0)
    segments = [(0x16, composition), (0x80, b"")]
    (path.parent / "s.sup").write_bytes(
        b"".join(b"PG" + struct.pack(">IIBH", 0, 0, kind, len(s)) + s for kind, s in segments)
    )
    message = bytes.fromhex(AVCHD) + notes
    bare, key = make(path.with_suffix(".h264"), f"-an -bf 0 {FIELDS}tff"), b"\0\0\1\x06\x05"  # x264's own message
    bare.write_bytes(bare.read_bytes().replace(key, key + bytes([len(message)]) + message + b"\x80" + key, 1))
    options = "-map 2 -map 1 -map 3 -c copy -c:a pcm_bluray -mpegts_m2ts_mode 1 -f mpegts"
    return make(path, options, inputs=[bare, path.parent / "s.sup"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reordered.mp4", "-movflags faststart"),
        ("unedited.mp4", "-bf 0 -use_editlist 0"),
        ("negative offsets.mp4", "-movflags negative_cts_offsets"),
        ("fragments.mp4", "-movflags frag_keyframe+empty_moov"),
        ("variable.mp4", "-c:v mpeg4 -vf setpts=N*N/200/TB+N/30/TB -r 1000 -vsync vfr -video_track_timescale 90000"),
        ("full range.mp4", "-c:v mpeg4 -color_range pc -colorspace bt709 -color_primaries bt709 -color_trc bt709"),
        ("bottom.mp4", f"{FIELDS}bff"),
        ("h263.3gp", "-s 128x96 -c:a aac"),
        ("top.mov", f"-c:v prores_ks -pix_fmt yuv422p10le {FIELDS}tff -c:a pcm_s16le -timecode 01:00:00:00"),
        ("bottom.mov", f"-c:v prores_ks -pix_fmt yuv422p10le {FIELDS}bff -c:a adpcm_ima_qt"),
        ("dv.avi", "-c:v dvvideo -s 720x576 -vf setfield=bff -c:a pcm_s16le -t 0.12"),
        ("reordered.avi", "-c:v libx264 -c:a mp3"),
        ("odd.avi", "-c:v msmpeg4v2 -s 97x65 -c:a ac3"),
        ("rgb.avi", "-c:v huffyuv -pix_fmt rgb24 -c:a pcm_u8"),
        ("mpeg2.mkv", "-c:v mpeg2video -r 15 -c:a flac"),
        ("stereo.mkv", "-metadata:s:v stereo_mode=left_right -c:a flac"),
        ("bottom.ts", f"-c:v libx264 {FIELDS}bff"),
        ("windows.wmv", ""),
    ],
)
def test_streams_fields_colours_and_times_stay(name, options, tmp_path):
    path = make(tmp_path / name, options)
    result, words = fixed(path)
    assert words == "corrected"
    assert account(result) == account(path)
    assert brightness(result) > 1.3 * brightness(path)


@pytest.mark.parametrize("options", ["-c:v mpeg2video -f vob", "-target pal-dvd -s 96x64"])
def test_a_dvd_s_top_field_stays_first(options, tmp_path):
    path = make(tmp_path / "a.mpg", f"{options} {FIELDS}tff")
    before, after = account(path), account(fixed(path)[0])
    assert after["frames"] == before["frames"] == [(1, 1)] * 10
    assert after["streams"] == before["streams"]


def test_a_trimmed_movie_keeps_its_hidden_frames_hidden(tmp_path):
    ffmpeg("-ss", 0.2, "-i", make(tmp_path / "whole.mp4", "-bf 0"), "-c", "copy", tmp_path / "a.mp4")
    result = fixed(tmp_path / "a.mp4")[0]
    assert account(result) == account(tmp_path / "a.mp4")
    assert (len(account(result)["times"]), probe(result)["streams"][0]["nb_frames"]) == (5, "10")


def test_avchd_keeps_its_sound_subtitles_packets_date_and_make(tmp_path):
    path = camcorder_clip(tmp_path / "a.MTS")
    result, words = fixed(path)
    assert (words, account(result)) == ("corrected", account(path))
    assert [s["codec_name"] for s in probe(result)["streams"]] == ["h264", "pcm_bluray", "hdmv_pgs_subtitle"]
    assert set(result.read_bytes()[4::192]) == {0x47}
    assert tags(result)["H264:DateTimeOriginal"] == "2011:12:13 14:15:16+01:00"
    assert tags(result)["H264:Make"] == 0x108


@given(st.lists(st.sampled_from([0, 0, 0, 1, 3, 255]), max_size=300).map(bytes))
def test_a_camcorder_s_message_is_carried_whatever_its_bytes(notes):
    payload = bytes.fromhex(AVCHD) + notes
    message = b"\5" + b"\xff" * (len(payload) // 255) + bytes([len(payload) % 255]) + payload

    def unit(content):
        escaped = bytearray()
        for byte in content + b"\x80":
            escaped += b"\3" * (escaped[-2:] == b"\0\0" and byte <= 3) + bytes([byte])
        return b"\0\0\0\1\6" + escaped

    packet = unit(b"\1\1\7" + message + b"\6\1\7") + b"\0\0\1\x65\x88"
    assert bitstream.camcorder_sei(memoryview(packet)) == unit(message)


def test_dv_keeps_the_date_and_timecode_in_its_frames(tmp_path):
    options = "-c:v dvvideo -s 720x576 -c:a pcm_s16le -ac 2 -t 0.12 -timecode 01:02:03:04"
    make(tmp_path / "a.dv", options, "-metadata", "creation_time=2003-04-05T06:07:08Z")
    ffmpeg("-i", tmp_path / "a.dv", "-c", "copy", tmp_path / "a.avi")
    ffmpeg("-i", fixed(tmp_path / "a.avi")[0], "-c", "copy", "-an", "-f", "rawvideo", tmp_path / "b.dv")
    assert tags(tmp_path / "b.dv")["DV:DateTimeOriginal"] == "2003:04:05 06:07:08"
    assert probe(tmp_path / "b.dv")["format"]["tags"]["timecode"] == "01:02:03:04"


def test_mpeg4_s_own_headers_say_its_range(tmp_path):
    path = make(tmp_path / "a.mkv", "-c:v mpeg4 -color_range pc")
    ffmpeg("-i", fixed(path)[0], "-c:v", "copy", "-bsf:v", "dump_extra", "-f", "m4v", tmp_path / "bare.m4v")
    assert probe(tmp_path / "bare.m4v")["streams"][0]["color_range"] == "pc"


def test_denoising_keeps_the_fields_apart(tmp_path):
    frames = np.random.default_rng(0).normal(0, 2, (8, 64, 96, 1)) + np.tile(
        [[[40, 20, 10]], [[10, 25, 50]]], (32, 1, 1)
    )
    (tmp_path / "a.rgb").write_bytes(frames.round().astype(np.uint8).tobytes())
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "96x64", "-i", tmp_path / "a.rgb"]
    ffmpeg(*source, "-vf", "scale=interl=1,format=yuv420p,setfield=tff", "-top", 1, "-c:v", "ffv1", tmp_path / "a.mkv")

    def fields(denoise):
        with av.open(fixed(tmp_path / "a.mkv", denoise=denoise, white_balance="off")[0]) as container:
            last = list(container.decode(video=0))[-1]
        planes = [np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width] for p in last.planes]
        return np.array([(p[parity::2].mean(), p[parity::2].std()) for p in planes for parity in (0, 1)])

    noisy, clean = fields(0), fields(1)
    assert np.abs(clean[:, 0] - noisy[:, 0]).max() < 0.5
    assert (clean[:2, 1] < 0.7 * noisy[:2, 1]).all()
    assert clean[2:, 1].max() < 2  # had the two colours met, rows of one field would differ


@pytest.mark.parametrize(
    ("name", "options", "old", "new"),
    [("a.mov", "-c:v qtrle -pix_fmt argb", "qtrle", "h264"), ("a.avi", "-c:v flv -s 97x65", "flv1", "h264")],
)
def test_another_codec_is_chosen_and_named(name, options, old, new, tmp_path):
    path = make(tmp_path / name, options)
    result, words = fixed(path)
    assert words == f"corrected; written as {new}, since {old} cannot be"
    assert account(result)["times"] == account(path)["times"]


def test_data_tracks_lens_tags_and_what_follows_the_movie_stay(tmp_path):
    path = with_data_track(tmp_path / "a.mov", "-metadata:s:v", "title=Wide lens")
    path.write_bytes(path.read_bytes() + b"\xff\xfe a maker's trailer")
    result, words = fixed(path)
    assert (words, account(result)) == ("corrected", account(path))
    assert "Wide lens" in tags(result).values()
    assert result.read_bytes().endswith(b"\xff\xfe a maker's trailer")


def test_offsets_beyond_four_gigabytes_get_wide_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(movie_splice, "LARGE", 0)
    path = make(tmp_path / "a.mp4", "-movflags faststart")
    result = fixed(path)[0]
    assert (result.read_bytes().count(b"co64"), account(result)) == (2, account(path))


def with_position_between_samples(path):
    """Make a movie as dash cameras do: a position in its `mdat` that no track lists, and an index of such."""
    data = make(path).read_bytes()
    *_, mdat, moov = boxes(data)
    record = box(b"free", b"GPS ", POSITION.encode())
    index = box(b"gps ", struct.pack(">4I", 0x101, 1, mdat.end, len(record)))
    made = box(b"mdat", data[mdat.inside : mdat.end], record) + box(b"moov", data[moov.inside :], index)
    path.write_bytes(data[: mdat.start] + made)
    return path


def test_a_dash_camera_s_index_follows_its_positions(tmp_path):
    data = fixed(with_position_between_samples(tmp_path / "a.mp4"))[0].read_bytes()
    offset, size = struct.unpack_from(">II", data, data.rindex(b"gps ") + 12)
    assert data[offset : offset + size].endswith(b"freeGPS " + POSITION.encode())


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_a_sphere_keeps_its_projection(container, strip, tmp_path):
    data = make(tmp_path / "flat.mp4", "-an").read_bytes()
    *_, moov = boxes(data)
    mvhd, trak, *_ = boxes(data, moov.inside)
    values = {
        "Spherical": "true",
        "Stitched": "true",
        "StitchingSoftware": "Lumen",
        "ProjectionType": "equirectangular",
    }
    xml = "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in values.items())
    marker = box(b"uuid", bytes.fromhex("ffcc8263f8554a938814587a02521fdd"), xml.encode())
    header = box(b"moov", data[mvhd.start : mvhd.end], box(b"trak", data[trak.inside : trak.end], marker))
    (tmp_path / "a.mp4").write_bytes(data[: moov.start] + header)
    if container == "mkv":
        ffmpeg("-i", tmp_path / "a.mp4", "-c", "copy", tmp_path / "a.mkv")
    result, words = fixed(tmp_path / f"a.{container}", strip=strip)
    assert (words, account(result)["side data"][0]["projection"]) == ("corrected", "equirectangular")
    assert not (strip and b"Lumen" in result.read_bytes())


def with_cover(path):
    cover = save(path.parent / "cover.jpg", good())
    return make(path, "-metadata:s:t mimetype=image/jpeg -attach", cover), cover


def test_cover_art_stays_an_attachment(tmp_path):
    path, cover = with_cover(tmp_path / "a.mkv")
    result, words = fixed(path)
    attached = probe(result)["streams"][2]
    assert (words, attached["disposition"]["attached_pic"], attached["tags"]["filename"]) == (
        "corrected",
        1,
        "cover.jpg",
    )
    assert cover.read_bytes() in result.read_bytes()


@pytest.mark.parametrize("strip", [False, True])
def test_an_avi_keeps_its_capture_date_and_its_camera_s_notes(strip, tmp_path):
    data = make(tmp_path / "a.avi", "-c:v mjpeg -pix_fmt yuvj420p -c:a pcm_u8").read_bytes()
    # The last padding in the header gives way to the two chunks.
    at = data.rindex(b"JUNK", 0, 20 + int.from_bytes(data[16:20], "little"))
    room = int.from_bytes(data[at + 4 : at + 8], "little")
    chunks = b"IDIT\x1a\0\0\0SAT FEB 03 04:05:06 2007\n\0" + b"strd\6\0\0\0Lumen\0"
    chunks += b"JUNK" + struct.pack("<I", room - len(chunks))
    (tmp_path / "a.avi").write_bytes(data[:at] + chunks + data[at + len(chunks) :])
    result, words = fixed(tmp_path / "a.avi", strip=strip)
    assert (words, tags(result)["RIFF:DateTimeOriginal"]) == ("corrected", "2007:02:03 04:05:06")
    assert (b"Lumen" in result.read_bytes()) != strip
    assert account(result) == account(tmp_path / "a.avi")


def with_dolby_vision(path, fallback):
    """Give a movie Dolby Vision's record, in the place of a box that is as long."""
    data = make(path, "-an").read_bytes()
    at = data.rindex(b"btrt") - 4
    record = box(b"dvvC", bytes([1, 0, 16, 0x0D, fallback << 4]).ljust(12, b"\0"))
    path.write_bytes(data[:at] + record + data[at + len(record) :])
    return path


def test_dolby_vision_is_left_out_and_reported(tmp_path):
    result, words = fixed(with_dolby_vision(tmp_path / "a.mp4", fallback=4))
    assert (words, account(result)["side data"]) == ("corrected; left out: Dolby Vision metadata", [])


def changing_size(path):
    parts = [make(path.with_name(f"{size}.h264"), f"-an -s {size}").read_bytes() for size in ("48x32", "96x64")]
    path.with_name("both.h264").write_bytes(b"".join(parts))
    ffmpeg("-i", path.with_name("both.h264"), "-c", "copy", path)
    return path


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda folder: changing_size(folder / "a.avi"), "its frames change size"),
        (
            lambda folder: make(folder / "a.webm", "-vf format=rgba,colorchannelmixer=aa=0.5 -pix_fmt yuva420p"),
            "transparency",
        ),
        (
            lambda folder: make(folder / "a.mov", "-vf format=rgba,colorchannelmixer=aa=0.5 -c:v png -pix_fmt rgba"),
            "transparency",
        ),
        (lambda folder: make(folder / "a.mp4", "-map 0 -map 0"), "a second lens or eye"),
        (lambda folder: with_dolby_vision(folder / "a.mp4", fallback=0), "Dolby Vision"),
    ],
)
def test_what_cannot_be_corrected_whole_is_copied_with_the_reason(build, reason, tmp_path):
    path = build(tmp_path)
    result, words = fixed(path)
    assert re.fullmatch(f"copied; not corrected, as .*{reason}.*", words)
    assert result.read_bytes() == path.read_bytes()


def test_a_result_that_has_lost_its_sound_is_not_published(tmp_path, monkeypatch):
    monkeypatch.setattr(sink.Sink, "_add_copy", lambda *_: None)
    path = make(tmp_path / "a.mkv")
    result, words = fixed(path)
    assert words == "copied; not corrected, as its audio track 1 would be lost"
    assert result.read_bytes() == path.read_bytes()


def test_a_conversion_reports_what_it_leaves_out_and_refuses_to_lose_sound(tmp_path):
    path = with_data_track(tmp_path / "a.mov")
    assert daylit.fix_file(path, tmp_path / "b.mkv").note == "left out: data track 2 (SubtitleHandler)"
    with pytest.raises(daylit.FileError, match=r"a\.mov: cannot be converted, as its audio track 1 .* would be lost"):
        daylit.fix_file(path, tmp_path / "b.webm")
    assert visible_files(tmp_path) == ["a.mov", "b.mkv", "s.srt"]


@pytest.mark.parametrize("strength", [0, 1])
@pytest.mark.parametrize(
    ("build", "secret"),
    [
        (lambda folder: make(folder / "a.mp4", "-c:s mov_text", inputs=[subtitles(folder)]), b"48.25"),
        (lambda folder: make(folder / "a.mkv", inputs=[subtitles(folder)]), b"48.25"),
        (
            lambda folder: make(folder / "a.mkv", "-metadata:s:t mimetype=text/plain -attach", subtitles(folder)),
            b"48.25",
        ),
        (lambda folder: make(folder / "a.mkv", f"-metadata where={POSITION}"), b"48.25"),
        (lambda folder: make(folder / "a.mov", "-metadata:s:v handler_name=Lumen -c:a pcm_mulaw"), b"Lumen"),
        (lambda folder: with_data_track(folder / "a.mp4"), b"48.25"),
        (lambda folder: with_position_between_samples(folder / "a.mp4"), b"48.25"),
        (lambda folder: camcorder_clip(folder / "a.MTS"), b"MDPM"),
    ],
    ids=["subtitles", "mkv subtitles", "attachment", "odd tag", "handler", "data track", "between samples", "AVCHD"],
)
def test_stripping_keeps_only_pictures_and_sound(build, secret, strength, tmp_path):
    path = build(tmp_path)
    result = fixed(path, strip=True, strength=strength)[0]
    assert secret in path.read_bytes()
    assert secret not in result.read_bytes()
    before, after = account(path), account(result)
    assert after["times"] == before["times"]
    assert after["copied"] == [packet for packet in before["copied"] if packet[0] == 1]


def test_stripping_keeps_a_movie_s_title_and_date(tmp_path):
    keys = {
        "com.apple.quicktime.make": "Lumen",
        "com.apple.quicktime.creationdate": "2020-02-03T04:05:06+0100",
        "title": "Boats",
    }
    path = make(
        tmp_path / "a.mov", "-movflags use_metadata_tags " + " ".join(f"-metadata {k}={v}" for k, v in keys.items())
    )
    found = probe(fixed(path, strip=True)[0])["format"]["tags"]
    assert [found.get(key) for key in keys] == [None, *list(keys.values())[1:]]


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.avi", "a.mkv", "a.wmv"])
def test_a_corrected_clip_says_so_and_changes_again_only_on_request(name, tmp_path):
    first = fixed(make(tmp_path / name), exposure=-0.5)[0]
    assert any("corrected" in key.lower() for key in [*tags(first), *probe(first)["format"].get("tags", {})])
    second, words = fixed(first, exposure=0)
    assert (words, second.read_bytes()) == ("copied; daylit has corrected it already", first.read_bytes())
    assert brightness(fixed(first, exposure=-1)[0]) / brightness(first) == pytest.approx(0.5 ** (1 / 2.2), abs=0.06)


def test_a_movie_s_own_xmp_stays_beside_the_mark(tmp_path):
    for path in (make(tmp_path / "a.mp4"), make(tmp_path / "a.mov")):
        subprocess.run([program("exiftool"), "-q", "-overwrite_original", "-XMP:Title=Boats", path], check=True)
        result = fixed(path)[0]
        assert (tags(result)["XMP-dc:Title"], tags(result)["XMP-daylit:Corrected"]) == ("Boats", True)
        assert result.read_bytes().count(b"Boats") == 1


def test_a_live_photo_s_movie_takes_its_still_s_correction_and_keeps_the_rest(tmp_path):
    path = with_data_track(tmp_path / "a.mov")
    correction, arguments = daylit.estimate(dark(), exposure=0.5), (ArrayCorrector(), FileSettings())
    (tmp_path / "b.mov").write_bytes(fix_movie(path.read_bytes(), correction, *arguments))
    assert account(tmp_path / "b.mov") == account(path)
    assert brightness(tmp_path / "b.mov") == pytest.approx(
        correction.apply(frames_of(path)[0], smoothness=1).mean(), abs=3
    )
    with pytest.raises(ContentError, match="damaged"):
        fix_movie(path.read_bytes()[:2000], correction, *arguments)


def test_a_dry_run_judges_a_clip_and_writes_nothing(tmp_path):
    def judged(path, **options):
        return fix_video(
            Task(path, path, path), None, path.name, ArrayCorrector(), FileSettings(**options), None
        ).in_words

    path = make(tmp_path / "a.mp4", "-movflags faststart")
    assert (judged(path, exposure=0.5), judged(path, strength=0)) == ("corrected", "copied; needs no visible change")
    path.write_bytes(path.read_bytes()[:-1500])
    with pytest.raises(ContentError, match="cut short"):
        judged(path)
    assert visible_files(tmp_path) == ["a.mp4"]


def test_the_same_clip_gives_the_same_bytes(tmp_path):
    scene = np.asarray(Image.fromarray(good()).resize((320, 240)))
    path = clip(tmp_path / "a.mp4", [lit(np.roll(scene, 3 * step, 1), -3, noise=2, seed=step) for step in range(20)])
    assert len({daylit.fix_file(path, tmp_path / f"{run}.mp4").destination.read_bytes() for run in range(3)}) == 1
