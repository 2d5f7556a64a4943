"""A running server, through its endpoints, the SDK and the console."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from benchmarks.timings.measure import Measure, Timed, calls, forget_peak, peak_mib
from benchmarks.timings.stored import TURNS
from benchmarks.timings.world import KEY, NOTICE, Shop, World, unique
from reach_cli.channels.tencent import signature
from reach_cli.client import Client
from tests.support.projects import write_files

AGENTS = "agents"
PAGES = {
    "overview": TURNS,
    "playground": AGENTS,
    "traces": TURNS,
    "approvals": TURNS,
    "inbox": TURNS,
    "undelivered": TURNS,
    "rules": AGENTS,
}


def _new_texts(world: World, name: str) -> Callable[[], str]:
    """Never the same twice, so that no cache answers."""
    return (row["query"] for row in world.company.log(500, name)).__next__


def _requests(shop: Shop) -> Callable[..., Timed]:
    def timed(line: str, grows_with: str = TURNS, given: Any = None, /, **body: Any) -> Timed:
        """`given`, or what it returns for each call, fills the path's gap and each `...`."""
        method, address, note = re.fullmatch(r"(\w+) ([^,]+)(.*)", line).groups()

        def send(value: Any) -> None:
            fields = {name: value if each is ... else each for name, each in body.items()}
            url = re.sub(r"{\w+}", str(value), address)
            response = shop.api.request(method, url, json=None if method == "GET" else fields)
            if response.is_error:
                raise SystemExit(f"{line}: {response.text}")

        prepare = given if callable(given) else lambda: given
        return Timed(f"`{method} {address}`{note}", grows_with, calls(shop.pid, send, prepare))

    return timed


def messages(world: World) -> Iterator[Timed]:
    """Endpoints that take messages"""
    shop, sizes, text = world.shop, world.sizes, _new_texts(world, "asked")
    timed = _requests(shop)
    yield timed("POST /v1/route", AGENTS, text, query=...)
    yield timed("POST /v1/explain", AGENTS, text, query=...)
    yield timed("POST /v1/agent/chat", AGENTS, text, message=...)
    for _ in range(sizes.session_turns):
        shop.chat(f"invoice {text()}", user_id="talker", session_id="long")
    session = {"message": "parcel", "user_id": "talker", "session_id": "long"}
    yield timed("POST /v1/agent/chat, late in a session", "session length", **session)
    reply = {"reply_text": "It is **on its way**. 已发货。\n\n" * (sizes.reply_characters // 28)}
    long = {"message": "parcel", "metadata": {"reply": reply}}
    yield timed("POST /v1/agent/chat, a long reply", "reply size", **long)
    yield timed("POST /v1/agent/chat, streamed", "reply size", stream=True, **long)
    yield _tool_call(shop)
    yield timed("POST /v1/agent/chat, in the background", message="parcel", background=True)
    history = [{"role": "user", "content": "parcel"}] * sizes.session_turns
    yield timed("POST /v1/chat/completions", "session length", model="reach", messages=history)
    notice = {**NOTICE, "to": ..., "text": reply["reply_text"][::4]}
    yield timed("POST /v1/notifications", "reply size", unique, **notice)

    def signed(line: str, path: str, kind: str, prepare: Callable[[], dict]) -> Timed:
        taken = calls(shop.pid, lambda data: shop.post_signed(path, kind, **data), prepare)
        return Timed(f"`POST {line}`", TURNS, taken)

    said = lambda: {"user_id": unique(), "text": "parcel"}  # noqa: E731
    yield signed("/webhook/{name}", "/webhook/chat", "message.received", said)
    yield signed("/webhook/events/{name}", "/webhook/events/shipping", "shipped", dict)
    verdict = lambda: {"id": shop.open_action(), "by": "support desk"}  # noqa: E731
    approval = "/webhook/actions/approval"
    yield signed(approval, approval, "action.rejected", verdict)

    yield _address_check(world)

    turn = shop.chat("parcel")["turn_id"]
    yield timed("GET /v1/turns/{turn_id}", TURNS, turn)
    yield timed("GET /v1/turns/{turn_id}/replies", TURNS, turn)
    yield timed("POST /v1/feedback", turn_id=turn, correct=True)
    yield timed("POST /v1/ws/tickets", turn_id=turn)
    later = shop.post("agent/chat", message="parcel", background=True)["turn_id"]
    address = shop.url.replace("http", "ws") + shop.post("ws/tickets", turn_id=later)["url"]

    def listen() -> None:
        with connect(address) as socket:
            socket.recv(10)

    yield Timed("`WEBSOCKET /v1/ws`, to the first answer", TURNS, calls(shop.pid, listen))


def _address_check(world: World) -> Timed:
    """On a project of its own, since the usual one has no WeChat account."""
    account = {"type": "wechat", "app_id": "wx", "token": KEY, "mode": "plain"}
    settings = {
        "server": {"api_keys": [{"key": KEY}]},
        "routing": {"strategy": "rules_only"},
        "channels": {"wechat": account | {"api_base": world.outside.url}},
    }
    files = {"reach.yaml": settings, "agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}}
    with world.serving(write_files(world.folder / "wechat", files)) as shop:
        query = {"timestamp": str(int(time.time())), "nonce": "1"}
        query |= {"signature": signature(KEY, *query.values()), "echostr": "hello"}
        check = lambda: shop.api.get("/webhook/wechat", params=query).raise_for_status()  # noqa: E731
        return Timed("`GET /webhook/{name}`", "", calls(shop.pid, check))


def _tool_call(shop: Shop) -> Timed:
    """As an agent makes it, in the middle of its turn."""
    taken = []

    def look_up(request: dict) -> None:
        headers = {"authorization": f"Bearer {request['token']}"}
        post = partial(shop.api.post, "/v1/tools/find", json={}, headers=headers)
        taken.append(calls(shop.pid, lambda: post().raise_for_status()))

    shop.outside.meanwhile.append(look_up)
    shop.chat("parcel")
    return Timed("`POST /v1/tools/{name}`", "", taken[0])


def records(world: World) -> Iterator[Timed]:
    """Endpoints that read and change records"""
    shop = world.shop
    timed = _requests(shop)
    yield Timed("`GET /healthz`, the slowest in 3 s of sweeps", TURNS, _longest_stall(shop))
    for path in ("", "healthz", "readyz", "openapi.json", "v1/me", "v1/models", "console"):
        yield timed(f"GET /{path}", "")
    yield timed("GET /console/{name}", "", "main.js")
    yield timed("GET /metrics", AGENTS)
    yield timed("GET /v1/agents", AGENTS)
    for path in ("traces", "traces?status=failed", "traces?user_id=user7"):
        yield timed(f"GET /v1/{path}")
    for path in ("traces?text=unsaid", "stats"):
        world.cache_store()
        yield timed(f"GET /v1/{path}")
    yield timed("GET /v1/traces/{trace_id}", TURNS, shop.chat("parcel")["trace_id"])
    for path in ("traffic", "actions", "deliveries", "inbox", "runs"):
        yield timed(f"GET /v1/{path}")
    yield timed("GET /v1/actions/{action_id}", TURNS, shop.open_action())
    yield timed("POST /v1/actions/{action_id}/settle", TURNS, shop.open_doubt, done=True)
    yield timed("POST /v1/actions/{action_id}/approve", TURNS, shop.open_action)
    yield timed("POST /v1/actions/{action_id}/reject", TURNS, shop.open_action)
    yield timed("GET /v1/deliveries/{delivery_id}", TURNS, shop.open_delivery())
    yield timed("POST /v1/deliveries/{delivery_id}/discard", TURNS, shop.open_delivery)
    yield timed("POST /v1/deliveries/{delivery_id}/resend", TURNS, shop.open_delivery)
    yield timed("GET /v1/inbox/{case_id}", TURNS, case := shop.open_handover())
    yield timed("POST /v1/inbox/{case_id}/reply", TURNS, case, text="It ships today.")
    yield timed("POST /v1/inbox/{case_id}/hand-back", TURNS, shop.open_handover)
    yield timed("POST /v1/inbox/{case_id}/approve", TURNS, shop.open_review)
    yield timed("POST /v1/inbox/{case_id}/reject", TURNS, shop.open_review)
    yield timed("GET /v1/runs/{run_id}", TURNS, shop.open_run())
    yield timed("POST /v1/runs/{run_id}/cancel", TURNS, shop.open_run)
    yield timed("POST /v1/runs/{run_id}/retry", TURNS, shop.open_failed_run)
    yield timed("POST /v1/workflows/{name}/runs", TURNS, "lookup")


def _longest_stall(shop: Shop) -> Measure:
    forget_peak(shop.pid)
    longest, deadline = 0.0, time.perf_counter() + 3
    while (started := time.perf_counter()) < deadline:
        shop.api.get("/healthz")
        longest = max(longest, time.perf_counter() - started)
    return Measure(longest, peak_mib(shop.pid))


def edits(world: World) -> Iterator[Timed]:
    """Endpoints that change the registry, and so refit the router"""
    shop = world.shop
    timed = _requests(shop)
    yield timed("GET /v1/routing", AGENTS)

    def example() -> list[dict]:
        return [{"field": "examples", "agent": "agent_1", "add": [f"lost {unique()}"]}]

    def once(line: str, **body: Any) -> Timed:
        method, address = line.split()
        forget_peak(shop.pid)
        started = time.perf_counter()
        shop.api.request(method, address.format(name="newcomer"), json=body).raise_for_status()
        return Timed(
            f"`{line}`", AGENTS, Measure(time.perf_counter() - started, peak_mib(shop.pid))
        )

    version = shop.get("routing")["version"]
    yield once("POST /v1/routing/preview", version=version, texts=example())
    yield once("PATCH /v1/routing", version=version, texts=example())
    yield once("PUT /v1/agents/{name}", capabilities=["new.thing"], examples=[unique()])
    yield timed("POST /v1/agents/{name}/heartbeat", AGENTS, "newcomer")
    yield once("DELETE /v1/agents/{name}")


def sdk(world: World) -> Iterator[Timed]:
    """The SDK"""
    shop, text = world.shop, _new_texts(world, "sdk")

    def timed(method: Callable, grows_with: str, prepare: Any = None, **options: Any) -> Timed:
        def call(*arguments: Any) -> None:
            result = method(*arguments, **options)
            if isinstance(result, Iterator):
                list(result)

        name = next(name for name in dir(client) if getattr(client, name) == method)
        return Timed(f"`Client.{name}`", grows_with, calls(shop.pid, call, prepare))

    with Client(shop.url, api_key=KEY) as client:
        answer, action = client.chat("parcel"), shop.open_action()
        yield timed(client.route, AGENTS, text)
        yield timed(client.chat, AGENTS, text)
        yield timed(client.stream, AGENTS, text)
        yield timed(client.turn, TURNS, lambda: answer.turn_id)
        yield timed(client.feedback, TURNS, lambda: answer.turn_id, correct=True)
        yield timed(client.trace, TURNS, lambda: answer.trace_id)
        yield timed(client.traces, TURNS)
        world.cache_store()
        yield timed(client.stats, TURNS)
        yield timed(client.actions, TURNS)
        yield timed(client.action, TURNS, lambda: action)
        yield timed(client.settle, TURNS, shop.open_doubt, done=True)
        yield timed(client.approve, TURNS, shop.open_action)
        yield timed(client.reject, TURNS, shop.open_action)


def console(world: World) -> Iterator[Timed]:
    """The console, from a reload until the page is drawn"""
    shop = world.shop
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        shop.open(page, "playground")

        def load() -> None:
            page.reload()
            page.locator("main h1").wait_for()

        trace = shop.chat("parcel")["trace_id"]
        for name, grows_with in {**PAGES, "traces?id={id}": TURNS}.items():
            page.goto(f"{shop.url}/console#/{name.format(id=trace)}")
            yield Timed(f"`/console#/{name}`", grows_with, calls(shop.pid, load))
