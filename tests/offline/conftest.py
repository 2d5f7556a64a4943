import pytest

from tests.support.scripted_server import scripted  # noqa: F401
from tests.support.shop import LABELLED, write_log, write_shop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The shop's project as the working folder, with a labelled `log.jsonl`."""
    root = write_shop(tmp_path / "shop")
    write_log(root / "log.jsonl", LABELLED)
    monkeypatch.chdir(root)
    return root
