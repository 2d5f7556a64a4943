"""A cache that was cut short costs time, and nothing else."""

import pytest

from tests.routing.test_local_models import write_model

AGENTS = {
    "reach.yaml": {"routing": {"semantic": {"embedding_model": "./model"}}},
    "agents/orders.yaml": {"name": "orders", "capabilities": ["o.track"], "examples": ["parcel"]},
    "agents/bills.yaml": {"name": "bills", "capabilities": ["b.pay"], "examples": ["invoice"]},
}


@pytest.mark.parametrize("pattern", ["*.onnx", "*.npy", "*.json", "*.safetensors", "*.db"])
def test_half_a_file_gives_the_same_decision(project, reach, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("REACH_CACHE_DIR", str(cache := tmp_path / "cache"))
    root = project(AGENTS)
    write_model(root / "model", "bert")
    route = ("route", "where is my parcel", "-c", root, "--format=json")
    whole = reach(*route).json

    [path] = cache.rglob(pattern)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    if pattern == "*.db":  # The vectors are read only for a fit.
        next(cache.rglob("*.safetensors")).unlink()
    assert reach(*route).json == whole
