"""Callbacks and the WebSocket."""

import asyncio
import json

import pytest
from standardwebhooks import Webhook
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from reach_cli.config.background import Callbacks
from reach_cli.core.errors import Forbidden, Invalid
from reach_cli.gateway.callbacks import check_url
from reach_cli.offline.simulate.clock import SimulatedClock
from tests.support.flows import KEY, SECRET, Gate, MovableClock
from tests.support.servers import eventually

CALLBACKS = {"callbacks": {"secret": SECRET, "allowed_hosts": ["127.0.0.1:*"]}}
AS_ADMIN = {"authorization": f"Bearer {KEY}"}


def socket(client, path, headers=None):
    return connect(client.url.replace("http", "ws") + path, additional_headers=headers, proxy=None)


async def heard(connection):
    return json.loads(await asyncio.wait_for(connection.recv(), 10))


async def test_a_callback_is_a_standard_webhook(shop, serve, outside):
    async with serve(shop(background=CALLBACKS)) as client:
        url = f"{outside.url}/hook"
        assert (await client.chat("order 1", callback_url=url)).status_code == 200
        await client.chat("订单 2", background=True, callback_url=url, session_id="s")
        await client.gateway.services.jobs.idle()
    [call] = outside.heard("hook")
    Webhook(SECRET).verify(call["raw"], dict(call["headers"]))
    body = call["body"]
    assert (body["session_id"], body["event"]) == ("s", "agent.response.completed")
    assert (body["payload"]["answer"], body["payload"]["action_ids"]) == ("orders: 订单 2", [])


async def test_a_failed_turn_and_a_detached_one_call_back(shop, serve, outside, agents):
    gate = agents.answers["orders"] = Gate({"wrong": "shape"})
    async with serve(shop(background=CALLBACKS | {"time_budget": "20ms"})) as client:
        assert (await client.chat("order", callback_url=f"{outside.url}/hook")).status_code == 202
        gate.opened.set()
        [call] = await eventually(lambda: outside.heard("hook"))
    assert call["body"]["event"] == "agent.response.failed"
    assert call["body"]["payload"]["error"]["code"] == "bad_reply"


async def test_a_failing_callback_is_retried_then_waits_for_a_person(shop, serve, outside):
    outside.answers["hook"] = 500
    async with serve(shop(background=CALLBACKS), clock=SimulatedClock()) as client:
        await client.chat("order", background=True, callback_url=f"{outside.url}/hook")
        await client.gateway.services.jobs.idle()
        times = [int(call["headers"]["webhook-timestamp"]) for call in outside.calls]
        assert [round((at - times[0]) / 60) for at in times] == [0, 10, 20, 30]
        [waiting] = (await client.get("/v1/deliveries")).json()["deliveries"]
        outside.answers["hook"] = 204
        assert (await client.post(f"/v1/deliveries/{waiting['id']}/resend")).is_success
        await client.gateway.services.jobs.idle()
    assert len(outside.calls) == 5
    assert len({call["headers"]["webhook-id"] for call in outside.calls}) == 1


async def test_a_callback_to_another_host_is_refused_before_any_work(shop, serve, agents):
    async with serve(shop(background=CALLBACKS)) as client:
        refused = await client.chat("order", background=True, callback_url="https://a.example/x")
    assert (refused.status_code, agents.calls) == (403, [])
    assert "allowed_hosts" in refused.text


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        ("https://hooks.example/a?b=c", None),
        ("https://HOOKS.example:443/", None),
        ("https://eu.app.example/", None),
        ("http://[::1]:8000/", None),
        ("https://hooks.example:8443/", Forbidden),
        ("https://hooks.example.other.example/", Forbidden),
        ("https://other.example/#.app.example", Forbidden),
        ("https://myapp.example/", Forbidden),
        ("https://hooks.example@other.example/", Invalid),
        ("ftp://hooks.example/", Invalid),
        ("https://hooks.example:port/", Invalid),
        ("hooks.example", Invalid),
    ],
)
def test_the_allow_list_goes_by_the_host_that_would_be_called(url, fault):
    settings = Callbacks(secret=SECRET, allowed_hosts=["hooks.example", "*.app.example", "[::1]:*"])
    if fault:
        with pytest.raises(fault):
            check_url(settings, url)
    else:
        assert check_url(settings, url).host in url.lower()


async def test_a_socket_hears_its_own_session_only(shop, serve):
    async with (
        serve(shop()) as client,
        socket(client, "/v1/ws?session_id=s&user_id=ann", AS_ADMIN) as connection,
    ):
        await client.chat("order of bob", background=True, session_id="s", user_id="bob")
        await client.chat("order at once", session_id="s", user_id="ann")
        for number in range(3):
            await client.chat(f"order {number}", background=True, session_id="s", user_id="ann")
        answers = [(await heard(connection))["payload"]["answer"] for _ in range(3)]
    assert answers == [f"orders: order {number}" for number in range(3)]


async def test_a_browser_with_a_ticket_misses_no_answer_that_came_first(shop, serve):
    clock = MovableClock()
    async with serve(shop(), clock=clock) as client:
        turn_id = (await client.chat("order", background=True)).json()["turn_id"]
        await client.gateway.services.jobs.idle()
        url = (await client.post("/v1/ws/tickets", json={"turn_id": turn_id})).json()["url"]
        async with socket(client, url) as connection:
            assert (await heard(connection))["payload"]["turn_id"] == turn_id
        for path, lead in ((url[:-2], 0), (f"/v1/ws?turn_id={turn_id}", 0), (url, 61)):
            clock.lead = lead
            with pytest.raises(InvalidStatus, match="401"):
                await socket(client, path)


async def test_a_key_gets_no_ticket_for_another_callers_turn(shop, serve):
    other = {"authorization": "Bearer other-key"}
    async with serve(shop(keys=[{"key": "other-key", "caller": "app:other"}])) as client:
        turn = (await client.chat("order", background=True, session_id="s")).json()
        for body, status in (
            ({"turn_id": turn["turn_id"]}, 404),
            ({"session_id": "s", "caller": "user_proxy"}, 403),
        ):
            answer = await client.post("/v1/ws/tickets", json=body, headers=other)
            assert answer.status_code == status


async def test_a_socket_on_one_replica_hears_an_answer_from_another(shop, serve, state):
    root = shop(state=state)
    async with (
        serve(root) as one,
        serve(root) as other,
        socket(one, "/v1/ws?session_id=s", AS_ADMIN) as connection,
    ):
        await other.chat("order", background=True, session_id="s")
        assert (await heard(connection))["payload"]["answer"] == "orders: order"
