import asyncio
import time
from base64 import b64decode
from datetime import UTC, datetime
from urllib.parse import parse_qs

import pytest

from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.tools.toolbox import HeldBack
from tests.support.scripted_server import hang, hang_up, respond


@pytest.mark.parametrize(("fault", "calls"), [(503, 2), (hang_up, 2), (400, 1), (404, 1)])
async def test_only_passing_faults_are_retried(reader, backend, fault, calls):
    backend.on("order", fault, {"ok": True})
    outcome = await asyncio.gather(reader(backend.order_tool())(), return_exceptions=True)
    assert (len(backend.requests), outcome == [{"ok": True}]) == (calls, calls == 2)


async def test_a_silent_tool_times_out(reader, backend):
    backend.on("order", hang)
    http = {"url": f"{backend.url}/order", "timeout_ms": 50}
    with pytest.raises(CallTimedOut):
        await reader(backend.order_tool(http=http, retries=0))()


async def test_the_breaker_opens_after_three_failures_and_closes_by_itself(reader, backend):
    backend.on("order", 500, 500, 500, {"ok": True})
    read = reader(backend.order_tool())
    with pytest.raises(CallFailed, match="HTTP 500"):
        await read()
    with pytest.raises(HeldBack, match="keeps failing"):
        await read()
    assert len(backend.requests) == 3
    read.clock.advance(11)
    assert [await read(), await read()] == [{"ok": True}] * 2


async def test_users_asking_for_missing_orders_do_not_open_the_breaker(reader, backend):
    backend.on("order", 404)
    read = reader(backend.order_tool())
    for _ in range(5):
        with pytest.raises(CallFailed, match="HTTP 404"):
            await read()


async def test_the_rate_limit_delays_a_call_or_refuses_it(reader, backend):
    read = reader(backend.order_tool(rate_limit="2/s"))
    began = read.clock.now()
    for _ in range(5):
        await read()
    assert read.clock.now() - began >= 2
    read = reader(backend.order_tool(rate_limit="1/min"))
    await read()
    with pytest.raises(HeldBack, match="rate limit") as held:
        await read()
    assert 55 < held.value.retry_after <= 60


@pytest.mark.parametrize(
    "headers",
    [
        lambda now: {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "90"},
        lambda now: {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(now) + 90)},
        lambda now: {"RateLimit-Remaining": "0", "RateLimit-Reset": str(int(now + 90) * 1000)},
        lambda now: {"RateLimit": '"default";r=0;t=90'},
        lambda now: {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1m30s"},
        lambda now: {
            "X-Rate-Limit-Remaining": "0",
            "X-Rate-Limit-Reset": datetime.fromtimestamp(now + 90, UTC).isoformat(),
        },
    ],
    ids=["seconds", "unix", "milliseconds", "ietf", "openai", "date"],
)
async def test_a_spent_quota_is_respected_before_the_provider_refuses(reader, backend, headers):
    backend.on("order", respond(200, {}, **headers(time.time())), {})
    read = reader(backend.order_tool())
    await read()
    with pytest.raises(HeldBack, match="quota") as held:
        await read()
    assert 80 < held.value.retry_after <= 90
    read.clock.advance(91)
    await read()
    assert len(backend.requests) == 2


async def test_a_burst_does_not_overdraw_the_last_of_a_quota(reader, backend):
    backend.on("order", respond(200, {}, RateLimit="remaining=3, reset=600"))
    read = reader(backend.order_tool())
    await read()
    await asyncio.gather(*(read() for _ in range(10)), return_exceptions=True)
    assert 2 <= len(backend.requests) <= 4


@pytest.mark.parametrize("reset", ["soon", "nan", "inf", "-5", "9:99"])
async def test_nonsense_in_quota_headers_is_ignored(reader, backend, reset):
    backend.on("order", respond(200, {}, RateLimit_Remaining="0", RateLimit_Reset=reset))
    read = reader(backend.order_tool())
    assert [await read(), await read()] == [{}, {}]


def with_oauth(backend, **fields):
    oauth = {"token_url": f"{backend.url}/token", "client_id": "id", "client_secret": "s3cret:x"}
    grants = (
        {"access_token": f"t{n}", "expires_in": 3600, "refresh_token": f"r{n}"} for n in "123"
    )
    backend.on("token", *grants)
    return backend.order_tool(oauth=oauth | fields)


def tokens_used(backend):
    return [each.headers["Authorization"].split()[1] for each in backend.heard("order")]


async def test_a_token_is_fetched_once_for_all_and_renewed_before_it_expires(reader, backend):
    read = reader(with_oauth(backend, scope=["orders:read"]))
    await asyncio.gather(*(read() for _ in range(20)))
    read.clock.advance(3400)
    await asyncio.gather(*(read() for _ in range(20)))
    assert tokens_used(backend) == ["t1"] * 20 + ["t2"] * 20
    first, _ = backend.heard("token")
    assert first.body == b"grant_type=client_credentials&scope=orders%3Aread"
    assert b64decode(first.headers["Authorization"].split()[1]) == b"id:s3cret%3Ax"


async def test_a_revoked_token_is_replaced_with_the_rotated_refresh_token(reader, backend):
    backend.on("order", 401, {"ok": True})
    assert await reader(with_oauth(backend, refresh_token="r0", client_auth="body"))()
    assert tokens_used(backend) == ["t1", "t2"]
    forms = [parse_qs(each.body.decode()) for each in backend.heard("token")]
    assert [form["refresh_token"] for form in forms] == [["r0"], ["r1"]]
    assert forms[0]["client_secret"] == ["s3cret:x"]


async def test_a_rotated_refresh_token_outlasts_a_restart_and_is_sealed(reader, backend, tmp_path):
    tool = with_oauth(backend, refresh_token="r0")
    backend.on("token", {"access_token": "t", "refresh_token": "the-successor"})
    await reader(tool)()
    await reader(tool)()
    assert backend.heard("token")[1].body.endswith(b"refresh_token=the-successor")
    assert not any(b"successor" in path.read_bytes() for path in tmp_path.glob("state.db*"))
