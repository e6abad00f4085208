"""A real Ray cluster of two nodes and an S3 server, all on 127.0.0.1."""

import os
import subprocess
import sys
import time

import psutil
import pytest
from helpers import COMMAND, dark, daylit_command, lit, load, save, visible_files
from reviewed import KEPT, ORIGINAL, decide

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="Ray's clusters need Linux"),
    pytest.mark.xdist_group("ray"),
]


@pytest.fixture(scope="module")
def store():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true",
            "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the last keeps Ray on loopback
        }  # fmt: skip
        for name, value in settings.items():
            patch.setenv(name, value)
        yield
    server.stop()


@pytest.fixture(scope="module")
def cluster(store):
    from ray.cluster_utils import Cluster

    node = {
        "num_cpus": 1,
        "node_ip_address": "127.0.0.1",
        "object_store_memory": 100_000_000,
        "include_dashboard": False,
    }
    nodes = Cluster()
    nodes.add_node(**node, no_monitor=True)
    nodes.add_node(**node)
    yield nodes.address
    nodes.shutdown()


def photos(folder, count):
    for number in range(count):
        save(folder / f"part{number % 2}" / f"{number}.jpg", lit(dark((600, 400)), -number / 40))
    daylit_command("fix", folder, "-o", folder.with_name("local"))
    return {name: (folder.with_name("local") / name).read_bytes() for name in visible_files(folder.with_name("local"))}


def test_a_cluster_honours_a_review(cluster, tmp_path):
    photos(tmp_path / "in", 3)
    decide(tmp_path / "in", tmp_path / "out", {"part0/0.jpg": KEPT, "part1/1.jpg": ORIGINAL})
    done = daylit_command("fix", "in", "-o", "out", "--ray", cluster, "--exposure", -1, cwd=tmp_path)
    assert "2 as reviewed" in done.stdout
    assert load(tmp_path / "out/part0/0.jpg").mean() == pytest.approx(
        2 * load(tmp_path / "in/part0/0.jpg").mean(), abs=1
    )
    assert (tmp_path / "out/part1/1.jpg").read_bytes() == (tmp_path / "in/part1/1.jpg").read_bytes()


def test_a_cluster_that_loses_a_worker_writes_what_a_local_run_does(cluster, tmp_path):
    expected, out = photos(tmp_path / "in", 40), tmp_path / "out"
    run = subprocess.Popen(
        [*COMMAND, "fix", "in", "-o", "out", "--ray", cluster], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    )
    while not list(out.rglob("*.jpg")) and run.poll() is None:
        time.sleep(0.005)
    ours = psutil.Process(os.getpid()).children(recursive=True)
    workers = [process for process in ours if process.is_running() and "MapBatches" in " ".join(process.cmdline())]
    workers[0].kill()
    assert "40 corrected" in run.communicate(timeout=240)[0]
    assert {name: (out / name).read_bytes() for name in visible_files(out)} == expected


def test_object_storage_gives_the_same_files_and_resumes(cluster, tmp_path):
    from upath import UPath

    expected, bucket = photos(tmp_path / "in", 4), UPath("s3://photos")
    bucket.fs.mkdir("photos")
    bucket.fs.put(str(tmp_path / "in"), "photos/in", recursive=True)
    arguments = ["fix", "s3://photos/in", "-o", "s3://photos/out", "--ray", cluster]
    assert "4 corrected" in daylit_command(*arguments).stdout
    bucket.fs.invalidate_cache()
    assert {name: (bucket / "out" / name).read_bytes() for name in expected} == expected
    assert "4 up to date" in daylit_command(*arguments).stdout
