"""A running shop for browser tests: `reach serve`, and its agents, tool and chat platform."""

import json
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from reach_cli.core.secrets import Secret
from reach_cli.resilience.standard_webhooks import sign
from tests.support.projects import write_files
from tests.support.servers import server_process

WEBHOOK_SECRET = "whsec_c2VjcmV0LW9mLXRoZS1jaGF0LXBsYXRmb3Jt"
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>{role} $& \"'"

SETTINGS = """\
# The shop's switchboard.
server:
  api_keys:
    - {key: admin-key-of-ops, name: ops, role: admin, caller: "*"}
    - {key: approver-key-of-finance, name: finance, role: approver}
    - {key: reader-key-of-audit, name: audit, role: reader}
    - {key: user-key-of-the-app, name: app}
registry: {base_url: "URL"}
actions: {enabled: true}
human: {enabled: true, on_failure: false, review_patterns: [voucher]}
channels:
  chat: {type: webhook, secret: "SECRET", url: "URL/chat"}
routing:
  semantic: {embedding_model: none}
  rules:
    # Legal asked for this one.
    - name: invoices
      keywords: [invoice, 发票]  # never translated
      agent: billing
"""
ORDERS = """\
# Owned by the logistics team.
name: orders
capabilities:
  - id: order.track
    examples:
      # The commonest question.
      - where is my parcel
      - has my order shipped yet
      - track my delivery
      - my parcel has not arrived
      - 快递到哪了
  - order.cancel
aliases: [parcel]
tools: [refund]
channels: [{type: http, endpoint: /agent, retries: 0}]
"""
BILLING = """\
name: billing
capabilities:
  - id: billing.pay
    examples: [my card was declined, I was charged twice, the payment failed, 付款失败]
channels: [{type: http, endpoint: /agent, retries: 0}]
"""


def shop_files(url):
    refund = {
        "name": "refund",
        "description": "Refund one order.",
        "behavior": "write",
        "parameters": {"type": "object", "properties": {"order": {}, "reason": {}}},
        "bind": {"customer": "user_id"},
        "http": {"method": "POST", "url": f"{url}/refund"},
    }
    goodwill = {"name": "goodwill", "steps": [{"id": "ask", "approval": "Give {{ input.gift }}?"}]}
    return {
        "reach.yaml": SETTINGS.replace("URL", url).replace("SECRET", WEBHOOK_SECRET),
        "agents/orders.yaml": ORDERS,
        "agents/billing.yaml": BILLING,
        "tools/refund.yaml": refund,
        "workflows/goodwill.yaml": goodwill,
    }


@dataclass
class Outside:
    """An agent answers with the `reply` in the message's metadata, or else echoes the message."""

    url: str = ""
    heard: list = field(default_factory=list)
    """The path and body of each POST."""
    statuses: dict = field(default_factory=dict)
    page: str = ""
    """What a GET is answered with."""
    meanwhile: list = field(default_factory=list)
    """The next agent to be called runs one of these on its request before it answers."""

    def bodies(self, path):
        return [body for at, body in self.heard if at == path]


@contextmanager
def outside_world():
    outside = Outside()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer(200, "text/html", outside.page)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            outside.heard.append((self.path, body))
            if outside.meanwhile and "token" in body:
                outside.meanwhile.pop()(body)
            reply = body.get("metadata", {}).get("reply", {"reply_text": body.get("message", "")})
            self.answer(outside.statuses.get(self.path, 200), "application/json", json.dumps(reply))

        def answer(self, status, kind, text):
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        outside.url = f"http://127.0.0.1:{server.server_port}"
        yield outside
        server.shutdown()


def soon(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return found


@dataclass
class Desk:
    root: Path
    url: str
    api: httpx.Client
    outside: Outside

    def get(self, path, **query):
        return self.api.get(f"/v1/{path}", params=query).raise_for_status().json()

    def chat(self, message, reply=None, **fields):
        body = {"message": message, "user_id": uuid.uuid4().hex[:8], **fields}
        body["metadata"] = {"reply": reply} if reply else {}
        return self.api.post("/v1/agent/chat", json=body).json()

    def say_on_platform(self, user, text, **fields):
        event = {"type": "message.received", "data": {"user_id": user, "text": text, **fields}}
        body = json.dumps(event).encode()
        headers = sign(Secret(WEBHOOK_SECRET), uuid.uuid4().hex, body, time.time())
        self.api.post("/webhook/chat", content=body, headers=headers).raise_for_status()

    def ask_for_refund(self, **arguments):
        reply = {"reply_text": "On it.", "actions": [{"tool": "refund", "arguments": arguments}]}
        return self.chat("parcel", reply)["action_ids"][0]

    def open(self, page, address, key="admin-key-of-ops"):
        page.goto(f"{self.url}/console#/{address}")
        if key:
            page.locator("[name=key]").fill(key)
            page.keyboard.press("Enter")
        page.locator("main h1").wait_for()


@contextmanager
def support_desk(root, files=shop_files):
    headers = {"authorization": "Bearer admin-key-of-ops"}
    with (
        outside_world() as outside,
        server_process(write_files(root, files(outside.url))) as server,
        httpx.Client(base_url=server.url, headers=headers, timeout=30, verify=False) as api,
    ):
        yield Desk(root, server.url, api, outside)
