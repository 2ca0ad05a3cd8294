import errno
import os

import pytest

from klondike_training.runs.folder import fresh_folder, open_run, read_run, write_atomically

pytestmark = pytest.mark.quick


def test_a_run_is_finished_only_if_its_block_ends(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_run(tmp_path, "solve", {"seed": 1}):
        raise KeyboardInterrupt
    assert read_run(tmp_path)["finished"] is False
    with open_run(tmp_path, "solve", {"seed": 1}, resume=True) as run:
        assert run.resumed
    assert read_run(tmp_path)["finished"] is True


def test_one_command_holds_a_folder_at_a_time(tmp_path):
    with open_run(tmp_path, "solve", {}), pytest.raises(ValueError, match="in use"):
        open_run(tmp_path, "solve", {}, resume=True).__enter__()


def test_the_run_of_another_command_is_not_resumed(tmp_path):
    with open_run(tmp_path, "solve", {}):
        pass
    with pytest.raises(ValueError, match="`klondike solve`, not of `klondike evaluate`"):
        open_run(tmp_path, "evaluate", {}, resume=True).__enter__()


@pytest.mark.parametrize(("out", "message"), [(".", "holds other files"), ("mine", "is a file")])
def test_other_files_are_left_alone(tmp_path, out, message):
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(ValueError, match=message):
        open_run(tmp_path / out, "solve", {}, resume=True).__enter__()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": 1, "comm', "truncated or is not JSON"),
        (b"\xff\xfe\x00", "truncated or is not JSON"),
        (b"[1, 2]", "not written by klondike"),
        (b'{"format": 99, "command": "solve"}', "format 99.*upgrade"),
    ],
)
def test_a_foreign_run_file_is_named(tmp_path, content, message):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_run(tmp_path)


def test_fresh_folders_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [fresh_folder("a").as_posix() for _ in range(2)] == ["runs/a-1", "runs/a-2"]


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*file"):
        write_atomically(tmp_path / "file", b"new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
