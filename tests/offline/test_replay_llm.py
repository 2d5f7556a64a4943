import asyncio

import pytest

from tests.support.shop import edit, read_lines, write_log

SAYS_PROMOS = {"choices": [{"message": {"content": "promos"}}]}


@pytest.fixture
async def model(shop, scripted):
    server = await scripted(SAYS_PROMOS)
    url = server.url
    edit(
        shop / "reach.yaml",
        "routing:",
        f"routing:\n  llm: {{model: m, api_base: '{url}', band: [0, 0.6]}}",
    )
    rows = [{"query": "zzz qqq"}] * 2 + [{"query": "查单"}, {"query": "qq zz", "session_id": "a"}]
    write_log(shop / "log.jsonl", rows)
    return server


@pytest.fixture
def replay(reach):
    async def call(*options):
        return (
            await asyncio.to_thread(reach, "replay", "log.jsonl", "--format", "json", *options)
        ).json

    return call


async def test_the_model_is_called_only_when_asked_and_once_a_question(model, replay, shop):
    assert ((await replay())["llm"]["share"], len(model.heard)) == (0.75, 0)
    for _ in range(2):
        await replay("--llm", "--decisions", "out.jsonl")
        assert len(model.heard) == 2
        assert [line["via"] for line in read_lines(shop / "out.jsonl")] == [
            "llm",
            "llm",
            "alias",
            "llm",
        ]


async def test_a_failure_is_reported_and_not_cached(model, replay):
    model.steps = [400]
    report = await replay("--llm")
    assert (report["llm"]["failed"], report["stages"]["fallback"]) == (2, 3)
    assert "400" in report["notes"][-1]
    model.steps = [SAYS_PROMOS]
    assert (await replay("--llm"))["stages"]["llm"] == 3
