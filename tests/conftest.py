import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from reach_cli.cli.app import run
from tests.support.projects import SHARED, write_files

pytest_plugins = ["tests.support.databases"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def reach(capsys):
    """Runs a command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return call


@pytest.fixture
def project(tmp_path):
    """Writes {path: YAML text or value} into a project folder, and gives the folder."""
    return lambda files: write_files(tmp_path / "project", files)


@pytest.fixture
async def agents():
    """Scripted `http` agents on a loopback port."""
    from tests.support.servers import running_agents

    async with running_agents() as running:
        yield running


@pytest.fixture
def shared() -> Path:
    """Public data, which is not part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data beside the checkout")
    return SHARED


@pytest.fixture(autouse=True)
def no_ambient_project(monkeypatch):
    for name in ("REACH_CONFIG", "REACH_API_KEY", "OPENAI_API_KEY"):
        if name in os.environ:
            monkeypatch.delenv(name)
