import os
from pathlib import Path

import pytest

from cupula import InputError
from cupula.files import read_bytes, write_files


def test_an_input_is_never_overwritten_even_through_a_link(tmp_path):
    source, link = tmp_path / "cohort.csv", tmp_path / "link.csv"
    source.write_text("patients")
    link.symlink_to(source)
    with pytest.raises(InputError, match="is an input"):
        write_files({source: "scores"}, [link])
    assert source.read_text() == "patients"


def test_an_interrupted_write_leaves_the_old_files_and_no_draft(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("old")
    write = Path.write_bytes

    def interrupted(path, content):
        if content == b"stop":
            raise KeyboardInterrupt
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files({first: "new", second: "stop"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"first": "old"}


def test_a_file_in_place_of_a_folder_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="out is not a folder"):
        write_files({tmp_path / "out" / "report.html": ""})


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(bytes(11))
    assert len(read_bytes(tmp_path / "big", 11)) == 11
    with pytest.raises(InputError, match="limit"):
        read_bytes(tmp_path / "big", 10)


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "scores.csv").touch(0o600)
    write_files({tmp_path / "scores.csv": "new"})
    assert (tmp_path / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_a_pipe_or_device_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="device"):
        write_files({tmp_path / "pipe": "scores"})
