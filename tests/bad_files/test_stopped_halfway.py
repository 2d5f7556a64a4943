"""A full disk and Ctrl-C: each is named, and leaves every file as it was."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
LOGS = CHECKOUT / "sample_logs"


@pytest.fixture
def root(tmp_path):
    ignored = shutil.ignore_patterns(".reach")
    return shutil.copytree(CHECKOUT / "sample_registry", tmp_path / "shop", ignore=ignored)


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def start(root, arguments, prepare):
    command = [sys.executable, "-m", "reach_cli", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=prepare
    )


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        (["replay", LOGS, "--model=none", "--write"], "reach.yaml"),
        (["replay", LOGS, "--model=none", "--decisions=old.txt"], "old.txt"),
        (["init", "new", "--from-log", LOGS], "reach.yaml"),
    ],
)
def test_a_full_disk(root, arguments, file):
    (root / "old.txt").write_text("from an earlier run")
    before = contents(root)
    process = start(root, arguments, fill_the_disk)
    said = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, f"{file}: File too large" in said) == (2, True), said
    assert contents(root) == before


def test_ctrl_c(root, tmp_path):
    (root / "old.txt").write_text("from an earlier run")
    before = contents(root)
    os.mkfifo(log := tmp_path / "log.jsonl")
    arguments = ["replay", log, "--model=none", "--decisions=old.txt"]
    process = start(root, arguments, lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with log.open("w"):  # This waits until the command reads the log.
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert (process.returncode, said) == (130, "interrupted\n")
    assert contents(root) == before
