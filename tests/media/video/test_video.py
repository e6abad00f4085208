"""Videos and live frames."""

import av
import numpy as np
import pytest
from builders import clip, frames_of
from clips import probe
from helpers import dark, daylit_command, ffmpeg, gap, good, lit, save, tags, visible_files
from PIL import Image

import daylit
from daylit.pixels.metrics import psnr

SCENE = np.asarray(Image.fromarray(good()).resize((320, 240)))
OTHER = np.asarray(Image.fromarray(good("coffee")).resize((320, 240)))


@pytest.fixture(params=["file", "live"])
def corrected(request, tmp_path):
    def from_file(frames, **options):
        return frames_of(daylit.fix_file(clip(tmp_path / "a.mkv", frames), codec="ffv1", **options).destination)

    def live(frames, **options):
        return list(map(daylit.Stream(30, **options).fix, frames))

    return from_file if request.param == "file" else live


def levels(frames):
    return np.array([frame.mean() for frame in frames])


def jitter(frames):
    return np.abs(np.diff(levels(frames))).mean()


def test_a_still_noisy_scene_is_steady_and_cleaner(corrected):
    frames = [lit(SCENE, -4, noise=3, seed=seed) for seed in range(40)]
    results, noisy = corrected(frames), corrected(frames, denoise=0)
    assert levels(results).mean() > 2 * levels(frames).mean()
    assert max(jitter(results), jitter(noisy)) < 0.3
    assert np.std(results[20:], axis=0).mean() < np.std(noisy[20:], axis=0).mean() / 2


@pytest.mark.parametrize(
    "swings", [np.random.default_rng(0).uniform(-0.15, 0.15, 90), 0.15 * np.sin(np.arange(90))], ids=["random", "wave"]
)
def test_flicker_is_cut_fourfold(corrected, swings):
    frames = [lit(SCENE, -3 + np.log2(1 + swing)) for swing in swings]
    results = corrected(frames)
    assert jitter(results) / levels(results).mean() < jitter(frames) / levels(frames).mean() / 4


@pytest.mark.parametrize("after", [lit(OTHER, -1.5), lit(SCENE, -1)], ids=["another scene", "lights on"])
def test_it_is_settled_on_the_first_frame_after_a_cut(corrected, after):
    results = levels(corrected([lit(SCENE, -4)] * 15 + [after] * 25))
    assert np.ptp(results[15:]) < 1.5
    assert np.ptp(results[:15]) < 1.5


def test_a_fade_to_black_still_fades(corrected):
    results = levels(
        corrected([(lit(SCENE, -2) * share).astype(np.uint8) for share in np.clip(np.linspace(1.3, -0.2, 60), 0, 1)])
    )
    assert np.diff(results).max() < 0.5
    assert results[32] < 0.65 * results[0]
    assert results[-1] < 1


def test_a_gradual_change_of_light_is_followed(corrected):
    results = levels(corrected([lit(SCENE, stops) for stops in np.interp(range(75), [5, 25], [-2, -4])]))
    assert results[-1] == pytest.approx(daylit.fix(lit(SCENE, -4)).mean(), rel=0.08)
    assert np.abs(np.diff(results)).max() < 7


def test_a_moving_thing_leaves_no_ghost_and_no_halo(corrected):
    frames = []
    for step in range(24):
        scene = SCENE.copy()
        scene[100:140, 10 * step : 10 * step + 40] = 250
        frames.append(lit(scene, -4, noise=2, seed=step))
    results = np.array(corrected(frames), float)
    assert np.abs((results[-1] - results[3])[100:140, 200:226].mean()) < 3
    assert (
        psnr(results[-1, 100:140, 232:268] / 255, np.full((40, 36, 3), results[-1, 105:135, 240:260].mean() / 255)) > 27
    )


def packets(path, kind):
    with av.open(path) as container:
        return sorted(
            (p.pts * p.time_base, bytes(p) if kind != "video" else b"") for p in container.demux(**{kind: 0}) if p.size
        )


@pytest.mark.parametrize(("container", "subtitles"), [("mp4", "mov_text"), ("mov", "mov_text"), ("mkv", "srt")])
def test_sound_subtitles_chapters_tags_and_every_timestamp_stay(container, subtitles, tmp_path):
    clip(tmp_path / "v.mp4", [dark()] * 8, times=[0, 30, 70, 200, 230, 500, 520, 900])
    (tmp_path / "s.srt").write_text("1\n00:00:00,100 --> 00:00:00,600\nHello\n")
    (tmp_path / "m.txt").write_text(";FFMETADATA1\ntitle=Night\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=One\n")
    path = tmp_path / f"a.{container}"
    ffmpeg(
        "-i", tmp_path / "v.mp4", "-f", "lavfi", "-i", "sine=d=1", "-i", tmp_path / "s.srt", "-i", tmp_path / "m.txt",
        "-map_metadata", 3,
        "-c:v", "copy", "-aspect", "2:1", "-c:a", "aac", "-c:s", subtitles, "-metadata:s:v", "rotate=90",
        "-metadata:s:a", "language=eng",
        "-metadata", "location=+48.25+011.5/", path,
    )  # fmt: skip
    outcome = daylit.fix_file(path)
    assert (outcome.status, outcome.note) == ("corrected", "")
    for kind in ("video", "audio", "subtitles"):
        assert packets(outcome.destination, kind) == packets(path, kind)
    before, after = probe(path), probe(outcome.destination)
    for key in ("codec_name", "sample_aspect_ratio", "side_data_list"):
        assert after["streams"][0].get(key) == before["streams"][0].get(key)
    assert after["streams"][1]["tags"]["language"] == before["streams"][1]["tags"]["language"]
    assert [(c["start_time"], c["tags"]) for c in after["chapters"]] == [
        (c["start_time"], c["tags"]) for c in before["chapters"]
    ]
    assert {key: value for key, value in tags(path).items() if "GPS" in key or "Title" in key}.items() <= tags(
        outcome.destination
    ).items()


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_an_hdr_clip_stays_hdr_and_looks_like_its_sdr_twin(transfer, tmp_path):
    save(tmp_path / "a.png", lit(SCENE, -3))
    to_hdr = f"zscale=tin=iec61966-2-1:pin=709:t={transfer}:p=2020:m=2020_ncl:npl=203,format=yuv420p10le"
    ffmpeg(
        "-loop", 1, "-i", tmp_path / "a.png", "-frames", 4, "-vf", to_hdr, "-c:v", "libx265", "-x265-params",
        "log-level=none", "-tag:v", "hvc1",
        "-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc", "-timecode", "01:00:00:00",
        tmp_path / "a.mov",
    )  # fmt: skip
    outcome = daylit.fix_file(tmp_path / "a.mov")
    before, after = (probe(path)["streams"][0] for path in (tmp_path / "a.mov", outcome.destination))
    for key in (
        "codec_tag_string",
        "pix_fmt",
        "color_transfer",
        "color_primaries",
        "color_space",
        "color_range",
        "nb_frames",
    ):
        assert after[key] == before[key]
    ffmpeg(
        "-i",
        outcome.destination,
        "-frames",
        1,
        "-vf",
        "zscale=t=iec61966-2-1:p=709:npl=203,format=gbrp",
        tmp_path / "b.png",
    )
    assert gap(np.asarray(Image.open(tmp_path / "b.png")), daylit.fix(lit(SCENE, -3))).mean() < 14


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "mjpeg"),
        ("a.avi", "mpeg4"),
        ("a.mov", "prores_ks"),
        ("a.mts", "libx264"),
        ("a.mpg", "mpeg2video"),
        ("a.mkv", "libx264rgb"),
    ],
)
def test_other_codecs_and_containers_are_kept(name, coding, tmp_path):
    ffmpeg("-loop", 1, "-i", save(tmp_path / "a.png", dark()), "-frames", 5, "-c:v", coding, "-q:v", 2, tmp_path / name)
    result = daylit.fix_file(tmp_path / name).destination
    assert probe(result)["streams"][0]["codec_name"] == probe(tmp_path / name)["streams"][0]["codec_name"]
    frames = frames_of(result)
    assert len(frames) == 5
    assert gap(frames[-1], daylit.fix(dark())).mean() < 12


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_clip_cut_short_leaves_no_output(name, tmp_path):
    clip(tmp_path / "v.mkv", [lit(SCENE, -3, noise=2, seed=seed) for seed in range(20)])
    ffmpeg("-i", tmp_path / "v.mkv", *["-movflags", "faststart"] * (name == "a.mp4"), tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[: (tmp_path / name).stat().st_size // 2])
    with pytest.raises(daylit.FileError, match=f"{name}: damaged"):
        daylit.fix_file(tmp_path / name)
    assert visible_files(tmp_path) == [name, "v.mkv"]


def test_a_folder_s_videos_go_with_its_photos_and_a_good_one_is_copied(tmp_path):
    save(tmp_path / "in" / "a.png", dark())
    clip(tmp_path / "in" / "dark.mp4", [dark()] * 3)
    fine = clip(tmp_path / "in" / "fine.mp4", [good()] * 3)
    daylit_command("fix", tmp_path / "in", "--format", "jpg")
    assert visible_files(tmp_path / "in-daylit") == ["a.jpg", "dark.mp4", "fine.mp4"]
    assert (tmp_path / "in-daylit" / "fine.mp4").read_bytes() == fine.read_bytes()
    assert frames_of(tmp_path / "in-daylit" / "dark.mp4")[0].mean() > 1.5 * dark().mean()
