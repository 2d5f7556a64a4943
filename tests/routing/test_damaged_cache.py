def test_a_cached_router_with_damaged_content_is_fitted_again(
    project, reach, tmp_path, monkeypatch
):
    monkeypatch.setenv("REACH_CACHE_DIR", str(tmp_path / "cache"))
    capability = {"id": "order.track", "examples": ["where is my parcel", "track my order"]}
    root = project({"agents/orders.yaml": {"name": "orders", "capabilities": [capability]}})
    command = ("route", "where is my order", "-c", root, "--model", "none", "--format", "json")
    before = reach(*command).json
    [cached] = (tmp_path / "cache/routers").iterdir()
    content = cached.read_bytes()
    header = 8 + int.from_bytes(content[:8], "little")
    cached.write_bytes(content[:header].ljust(len(content), b"\0"))
    assert reach(*command).json == before
    assert cached.read_bytes() == content
