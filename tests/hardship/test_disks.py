"""A failed write loses no earlier file, and leaves no partial one."""

import errno
import os
import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import tenfold
from tenfold.core import files

FIT = "fit data.csv --target value --models linear --folds 2 --seed 1 --out run --force"
PREDICT = "predict run data.csv --force -o "


@pytest.fixture
def folder(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    for ending in ("csv", "csv.gz", "parquet", "xlsx"):
        (tmp_path / f"out.{ending}").write_text("earlier")
    return tmp_path


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(process, words):
    last = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2, last
    assert last.startswith("Error: ")
    assert words in last


@pytest.mark.parametrize(
    "command", [FIT, *(PREDICT + f"out.{ending}" for ending in ("csv.gz", "parquet", "xlsx"))]
)
def test_a_full_disk(python, folder, command):
    import resource

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    before = everything(folder)
    process = python("-B", "-m", "tenfold", *command.split(), cwd=folder, limit=fill_up)
    assert_refused(process, f"{'run' if command == FIT else command.split()[-1]}: File too large")
    assert everything(folder) == before


@pytest.mark.parametrize("is_nameless", [True, False])
def test_a_disk_that_is_found_full_at_the_last_file(folder, monkeypatch, is_nameless):
    def sync(_):
        if not room.pop():
            raise OSError(errno.ENOSPC, "No space left on device")

    before, room = everything(folder), [False, True, True]
    monkeypatch.setattr(os, "fsync", sync)
    if not is_nameless:
        monkeypatch.setattr(files, "os", SimpleNamespace(fsync=sync, path=os.path))
    with pytest.raises(OSError, match="No space left on device: .*run"):
        tenfold.fit(folder / "data.csv", "left", models="linear", out=folder / "run", force=True)
    assert everything(folder) == before


@pytest.mark.parametrize("command", [FIT, PREDICT + "run/new.csv"])
def test_an_unwritable_folder(python, folder, command):
    before = everything(folder)
    (folder / "run").chmod(0o555)
    assert_refused(python("-m", "tenfold", *command.split(), cwd=folder), "Permission denied")
    assert everything(folder) == before


@pytest.mark.parametrize("command", [FIT, PREDICT + "out.csv"])
def test_a_killed_process(python, folder, command):
    with files.atomic_path(folder / "probe") as draft:
        if draft.parent == folder:
            pytest.skip("this file system has no nameless files")
    before = everything(folder)
    die_once_written = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"
    code = f"{die_once_written}; from tenfold.cli.main import main; main()"
    process = python("-c", code, *command.split(), cwd=folder)
    process.communicate()
    assert process.returncode == -9
    assert everything(folder) == before


@pytest.mark.parametrize("may_link", [True, False])
def test_a_new_file_gets_the_usual_permissions(tmp_path, monkeypatch, may_link):
    if not may_link:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    (tmp_path / "plain").touch()
    with files.atomic_path(tmp_path / "atomic") as draft:
        draft.write_text("whole")
    assert (tmp_path / "atomic").read_text() == "whole"
    assert (tmp_path / "atomic").stat().st_mode == (tmp_path / "plain").stat().st_mode
