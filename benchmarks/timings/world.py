"""A project of one size, with a week of traffic in its store and a server on it."""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import httpx

from benchmarks.timings import history
from benchmarks.timings.inputs import Company, Sizes
from benchmarks.timings.measure import Measure, command, peak_mib
from reach_cli.core.secrets import Secret
from reach_cli.resilience.standard_webhooks import sign
from tests.support.projects import write_files
from tests.support.servers import server_process
from tests.support.support_desk import WEBHOOK_SECRET, Desk, Outside, soon

KEY = "admin-key-of-ops"
NOTICE = {"agent": "orders", "channel": "chat"}
_SEED_TURNS, _TURNS_A_SESSION = 200, 4


def unique() -> str:
    return uuid.uuid4().hex[:12]


class Shop(Desk):
    """A running server. Each `open_` method leaves something to act on, and gives its id."""

    pid: int
    start: Measure

    def post(self, path: str, /, **body: object) -> dict:
        return self.api.post(f"/v1/{path}", json=body).raise_for_status().json()

    def post_signed(self, path: str, kind: str, **data: object) -> None:
        body = json.dumps({"type": kind, "data": data}).encode()
        headers = sign(Secret(WEBHOOK_SECRET), unique(), body, time.time())
        self.api.post(path, content=body, headers=headers).raise_for_status()

    def until(self, path: str, status: str) -> None:
        soon(lambda: self.get(path)["status"] == status)

    @contextmanager
    def failing(self, path: str, status: int) -> Iterator[None]:
        self.outside.statuses[path] = status
        yield
        del self.outside.statuses[path]

    def open_action(self) -> str:
        return self.ask_for_refund(order=unique())

    def open_doubt(self) -> str:
        with self.failing("/refund", 500):
            action = self.refund("unknown")
        self.refund("success")  # Failures in a row would open the tool's breaker.
        return action

    def refund(self, outcome: str) -> str:
        self.post(f"actions/{(action := self.open_action())}/approve")
        self.until(f"actions/{action}", outcome)
        return action

    def open_handover(self) -> str:
        return self._case_of(self.chat("talk to a human"))

    def open_review(self) -> str:
        return self._case_of(self.chat("parcel", {"reply_text": "Yes.", "needs_review": True}))

    def _case_of(self, answer: dict) -> str:
        cases = self.get("inbox", limit=200)["cases"]
        return next(case["id"] for case in cases if case["session_id"] == answer["session_id"])

    def open_delivery(self) -> str:
        with self.failing("/chat", 410):
            delivery = self.post("notifications", **NOTICE, to=unique(), text="Sent.")["id"]
            self.until(f"deliveries/{delivery}", "undelivered")
        return delivery

    def open_run(self) -> str:
        return self.post("workflows/goodwill/runs", input={"gift": unique()})["id"]

    def open_failed_run(self) -> str:
        with self.failing("/find", 400):
            run = self.post("workflows/lookup/runs")["id"]
            self.until(f"runs/{run}", "failed")
        return run


class World:
    """Each part is made when a group first needs it, and lasts until `stack` closes."""

    def __init__(
        self, folder: Path, sizes: Sizes, data: Path, outside: Outside, stack: ExitStack
    ) -> None:
        self.folder, self.sizes, self.outside, self._stack = folder, sizes, outside, stack
        self.company, self.usual_company = Company(sizes.agents, data), Company(Sizes.agents, data)

    def project(self, name: str, company: Company | None = None) -> Path:
        return write_files(self.folder / name, (company or self.company).files(self.outside.url))

    @cached_property
    def used_project(self) -> Path:
        root = self.project("used")
        with self.serving(root) as shop:
            self._use(shop)
        history.multiply(root / ".reach/state.db", self.sizes.stored_turns)
        return root

    @cached_property
    def shop(self) -> Shop:
        """Warm, so that what a server does once is not counted against the first row."""
        shop = self._stack.enter_context(self.serving(self.used_project))
        for row in self.company.log(100, "warm"):
            shop.post("route", query=row["query"])
        shop.refund("success")
        return shop

    def cache_store(self) -> None:
        """Before what reads all of it, so that reach is timed and not the disk."""
        with (self.used_project / ".reach/state.db").open("rb") as store:
            while store.read(1 << 20):
                pass

    def reach(self, *arguments: object) -> Measure:
        """A command beside the running server."""
        return command(self.shop.root, *arguments)

    @contextmanager
    def serving(self, root: Path) -> Iterator[Shop]:
        headers, started = {"authorization": f"Bearer {KEY}"}, time.perf_counter()
        with server_process(root) as server:
            start = Measure(time.perf_counter() - started, peak_mib(server.popen.pid))
            with httpx.Client(base_url=server.url, headers=headers, timeout=120) as api:
                shop = Shop(root, server.url, api, self.outside)
                shop.pid, shop.start = server.popen.pid, start
                yield shop

    def _use(self, shop: Shop) -> None:
        """Mostly conversations, with some of everything else, and all of it finished."""
        for number, row in enumerate(self.company.log(_SEED_TURNS, "traffic")):
            user = f"user{number // _TURNS_A_SESSION}"
            answer = shop.chat(row["query"], user_id=user, session_id=user)
            if number % 50 == 1:
                label = {"expected_agent": row["expected_agent"]}
                shop.post("feedback", turn_id=answer["turn_id"], **label)
            if number % 5 == 0:
                shop.say_on_platform(f"platform_{user}", row["query"])
        for _ in range(3):
            shop.refund("success")
        shop.post(f"inbox/{shop.open_handover()}/hand-back")
        shop.until(f"runs/{shop.post('workflows/lookup/runs')['id']}", "completed")
        soon(lambda: not shop.get("traces", status="pending")["turns"])
        statuses = lambda: {d["status"] for d in shop.get("deliveries", status="all")["deliveries"]}  # noqa: E731
        soon(lambda: statuses() == {"delivered"})
