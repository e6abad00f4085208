"""The one rule for every write, on the files that daylit makes besides photos."""

import os
import stat
import sys

import pytest

from daylit import FileError
from daylit.runtime import WEIGHTS
from daylit.runtime.access import Access
from daylit.runtime.own_file import Kind, OwnFile

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions, links and pipes")
TABLE = b'TITLE "daylit"\nLUT_3D_SIZE 2\n'


@pytest.fixture
def table(tmp_path):
    return OwnFile(tmp_path / "look.cube", Kind.LOOK_UP_TABLE)


def test_its_own_file_is_replaced_until_somebody_edits_it(table):
    table.write(TABLE + b"1")
    table.write(TABLE + b"2")
    table.path.write_bytes(TABLE + b"edited")
    for attempt in (table.check, lambda: table.write(TABLE)):
        with pytest.raises(FileError, match="--overwrite"):
            attempt()
    assert table.path.read_bytes() == TABLE + b"edited"
    OwnFile(table.path, table.kind, overwrite=True).write(TABLE)
    assert [path.read_bytes() for path in table.path.parent.iterdir()] == [TABLE]


def test_a_file_from_another_machine_is_known_by_its_signature_and_its_kind(table):
    table.path.write_bytes(TABLE)
    with pytest.raises(FileError, match="did not write"):
        OwnFile(table.path, Kind.REPORT).check()
    table.write(TABLE + b"new")
    assert table.path.read_bytes() == TABLE + b"new"
    assert all(map(Kind.MODEL.describes, WEIGHTS.glob("*.onnx")))


def test_a_refused_write_does_not_make_the_file_its_own(table):
    table.path.write_bytes(b"theirs")
    for _ in range(2):
        with pytest.raises(FileError, match="did not write"):
            table.write(TABLE)
    assert [path.read_bytes() for path in table.path.parent.iterdir()] == [b"theirs"]


def test_not_even_overwrite_replaces_an_input_or_a_file_in_an_input_folder(table):
    table.path.write_bytes(b"theirs")
    for source in (table.path, table.path.parent):
        with pytest.raises(FileError, match="never replaced"):
            OwnFile(table.path, table.kind, [source], overwrite=True).write(TABLE)
    table.path.unlink()
    for ending in (b"1", b"2"):
        OwnFile(table.path, table.kind, [table.path.parent]).write(TABLE + ending)
    assert table.path.read_bytes() == TABLE + b"2"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_that_is_saved_meanwhile_is_kept(table, overwrite):
    file = OwnFile(table.path, table.kind, overwrite=overwrite)
    with pytest.raises(FileError, match="while daylit worked"), file.writing() as temporary:
        temporary.write_bytes(TABLE)
        table.path.write_bytes(b"theirs")
    assert [path.read_bytes() for path in table.path.parent.iterdir()] == [b"theirs"]


@posix
@pytest.mark.parametrize("make", [lambda path: os.mkfifo(path), os.mkdir, lambda path: path.symlink_to("nowhere")])
def test_only_a_regular_file_is_replaced(table, make):
    make(table.path)
    with pytest.raises(FileError, match="only a regular file"):
        OwnFile(table.path, table.kind, overwrite=True).write(TABLE)
    assert not stat.S_ISREG(table.path.lstat().st_mode)


@posix
def test_it_is_as_private_as_its_most_private_input_from_the_first_byte(tmp_path):
    (tmp_path / "in").mkdir(0o755)
    (tmp_path / "in" / "a.jpg").touch(0o644)
    (tmp_path / "in" / "b.jpg").touch(0o600)
    for source, mode in (("in/a.jpg", 0o644), ("in", 0o600)):
        path = tmp_path / f"{mode}.cube"
        with OwnFile(path, Kind.LOOK_UP_TABLE, [tmp_path / source]).writing() as temporary:
            assert temporary.stat().st_mode & 0o777 == mode
        assert path.stat().st_mode & 0o777 == mode


@posix
def test_what_one_group_may_read_is_not_shown_to_another(tmp_path):
    other = os.getgid() + 1
    Access(0o640, other).create_file(tmp_path / "a")
    status = (tmp_path / "a").stat()
    assert (status.st_gid == other, status.st_mode & 0o777) in ((True, 0o640), (False, 0o600))
