import asyncio

import pytest
from aiohttp import web

from tests.support.shop import edit, read_lines, write_log


@pytest.fixture
async def model(shop):
    """A chat completions endpoint that answers `model.says`, for every row the model scores."""

    async def complete(request):
        complete.calls += 1
        if complete.says is None:
            return web.json_response({"error": {"message": "no credit"}}, status=400)
        return web.json_response({"choices": [{"message": {"content": complete.says}}]})

    complete.calls, complete.says = 0, "promos"
    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    edit(
        shop / "reach.yaml",
        "routing:",
        f"routing:\n  llm: {{model: m, api_base: '{url}', band: [0, 0.6]}}",
    )
    rows = [{"query": "zzz qqq"}] * 2 + [{"query": "查单"}, {"query": "qq zz", "session_id": "a"}]
    write_log(shop / "log.jsonl", rows)
    yield complete
    await runner.cleanup()


@pytest.fixture
def replay(reach):
    async def call(*options):
        return (
            await asyncio.to_thread(reach, "replay", "log.jsonl", "--format", "json", *options)
        ).json

    return call


async def test_the_model_is_called_only_when_asked_and_once_a_question(model, replay, shop):
    assert ((await replay())["llm"]["share"], model.calls) == (0.75, 0)
    for _ in range(2):
        await replay("--llm", "--decisions", "out.jsonl")
        assert model.calls == 2
        assert [line["via"] for line in read_lines(shop / "out.jsonl")] == [
            "llm",
            "llm",
            "alias",
            "llm",
        ]


async def test_a_failure_is_reported_and_not_cached(model, replay):
    model.says = None
    report = await replay("--llm")
    assert (report["llm"]["failed"], report["stages"]["fallback"]) == (2, 3)
    assert "no credit" in report["notes"][-1]
    model.says = "promos"
    assert (await replay("--llm"))["stages"]["llm"] == 3
