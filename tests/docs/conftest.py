import shutil
import subprocess

import pytest

from reach_cli.transports.stand_in import stand_in
from tests.support.projects import REPO
from tests.support.servers import served


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A clone with the samples, as the current folder. They route on text features alone."""
    for name in ("sample_registry", "sample_logs"):
        shutil.copytree(REPO / name, tmp_path / name, ignore=shutil.ignore_patterns(".reach"))
    path = tmp_path / "sample_registry/reach.yaml"
    semantic = "  semantic:\n"
    settings = path.read_text("utf-8").replace(semantic, f"{semantic}    embedding_model: none\n")
    path.write_text(settings, "utf-8")
    monkeypatch.chdir(tmp_path)
    git = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    subprocess.run(f"git init -q && git add . && {git} commit -qm Samples", shell=True, check=True)
    return tmp_path


@pytest.fixture
async def demo(checkout):
    """What `reach serve -c sample_registry --demo` serves, on a free port."""
    async with served(checkout / "sample_registry", call_agent=stand_in) as server:
        yield server
