"""The endpoints that the console added, on both databases where they read one."""

import asyncio

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.config.project import read_files
from reach_cli.offline.rewording import Changes, RuleFields, reworded_files
from tests.support.projects import REPO
from tests.support.servers import served
from tests.support.support_desk import BILLING, ORDERS

ROUTING = """\
routing:
  semantic: {embedding_model: none}
  rules:
    # About the first.
    - {keywords: [coupon], agent: orders, priority: 5}
    # About the second.
    - name: invoices
      keywords: [invoice, 12315]  # never translated
      pattern: 'INV\\d+'
      when: {metadata: {tier: 1}}
      agent: billing
    # About the third.
    - {keywords: [refund], capability: billing.pay}
"""
KEYS = [
    {"key": "admin-secret", "name": "ops", "role": "admin", "caller": "*"},
    {"key": "frozen-secret", "role": "admin", "read_only": True},
    {"key": "tenant-secret", "role": "admin", "tenant": "acme"},
    {"key": "reader-secret", "role": "reader"},
    {"key": "user-secret"},
]


def bearer(name):
    return {"authorization": f"Bearer {name}-secret"}


@pytest.fixture
def shop(project, agents):
    def serve(registry=(), **settings):
        settings |= {"server": {"api_keys": KEYS}}
        settings |= {"registry": {"base_url": agents.url, **dict(registry)}}
        orders = ORDERS.replace("tools: [refund]\n", "")
        files = {"reach.yaml": yaml.safe_dump(settings) + ROUTING}
        files["agents/all.yaml"] = f"{BILLING}---\n{orders}"
        return served(project(files), key="admin-secret")

    return serve


async def routing_of(server):
    return (await server.get("/v1/routing")).json()


async def test_traffic_by_agent_period_and_tenant(shop, state):
    async with shop(state=state) as server:
        await server.chat("parcel", tenant="acme")
        await server.chat("parcel")
        await server.post("/v1/route", json={"query": "refund"})
        refused = (await server.chat("zebra xylophone")).json()
        nearest = refused["suggestions"][0]["agent"]
        first = (await server.get("/v1/traces")).json()["turns"][-1]["at"]
        span = {"since": first - 1000, "step": 1000, "periods": 3}

        async def traffic(key):
            answer = await server.get("/v1/traffic", params=span, headers=bearer(key))
            return {each["agent"]: each["periods"] for each in answer.json()["agents"]}

        wanted = {"orders": [{}, {"completed": 2}, {}], "billing": [{}, {"completed": 1}, {}]}
        wanted[nearest][1]["refused"] = 1
        assert await traffic("reader") == wanted
        assert await traffic("tenant") == {"orders": [{}, {"completed": 1}, {}]}


async def test_who_may_call_what(shop):
    async with shop() as server:
        edits = {"version": (await routing_of(server))["version"]}
        calls = [
            ("GET", "agents", None),
            ("GET", "traffic", None),
            ("POST", "explain", {"query": "parcel"}),
            ("GET", "routing", None),
            ("POST", "routing/preview", edits),
            ("PATCH", "routing", edits),
        ]
        for key, allowed in {"user": 0, "tenant": 3, "reader": 4, "frozen": 4, "admin": 6}.items():
            answers = [
                await server.request(method, f"/v1/{path}", json=body, headers=bearer(key))
                for method, path, body in calls
            ]
            assert [a.status_code for a in answers] == [200] * allowed + [403] * (6 - allowed), key


@pytest.mark.parametrize("remote", [False, True])
async def test_edits_keep_comments_and_one_of_two_at_once_is_refused(shop, state, remote):
    async with shop({"remote": remote}, state=state) as server:
        on_disk = (server.gateway.registry.root / "reach.yaml").read_text()
        routing = await routing_of(server)
        first, second, _ = routing["rules"]
        track = {"field": "examples", "agent": "orders", "capability": "order.track"}
        edits = {
            "version": routing["version"],
            "rules": [{"before": first}, {"before": second, "after": second | {"pattern": None}}],
            "texts": [track | {"add": ["no: #1"], "remove": ["track my delivery"]}],
        }
        saves = (server.patch("/v1/routing", json=edits | {"threshold": t}) for t in (0.5, 0.7))
        saved, lost = sorted(await asyncio.gather(*saves), key=lambda answer: answer.status_code)
        assert (saved.status_code, lost.json()["code"]) == (200, "outrun")

        served_now = server.gateway.registry
        assert served_now.settings.routing.semantic.threshold == saved.json()["threshold"]
        assert saved.json()["rules"] == [second | {"pattern": None}, routing["rules"][2]]
        examples = served_now.agents["orders"].capabilities[0].examples
        assert examples[-1] == "no: #1" and "track my delivery" not in examples
        for comment in ("# About the second.", "# never translated", "# About the third."):
            assert comment in served_now.files["reach.yaml"]
        assert "# The commonest question." in served_now.files["agents/all.yaml"]
        assert ((served_now.root / "reach.yaml").read_text() == on_disk) == remote

        stale = await server.patch("/v1/routing", json=edits | {"version": served_now.version})
        assert (stale.status_code, stale.json()["code"]) == (409, "conflict")


async def test_a_preview_counts_marked_turns_however_old_and_saves_nothing(
    shop, state, monkeypatch
):
    monkeypatch.setattr("reach_cli.server.routes.routing._PREVIEWED_TURNS", 2)
    async with shop(state=state) as server:
        for text, agent in (("coupon", "billing"), ("coupon!", None), ("parcel", "orders")):
            turn_id = (await server.chat(text)).json()["turn_id"]
            if agent:
                await server.post(
                    "/v1/feedback", json={"turn_id": turn_id, "expected_agent": agent}
                )
        await server.chat("a coupon")
        routing = await routing_of(server)
        rule = routing["rules"][0]
        edits = {"rules": [{"before": rule, "after": rule | {"agent": "billing"}}]}
        edits["version"] = routing["version"]
        preview = (await server.post("/v1/routing/preview", json=edits)).json()
        figures = [preview["diff"][name] for name in ("rows", "labelled", "moved", "fixed")]
        assert (figures, preview["files"]) == ([3, 2, 2, 1], ["reach.yaml"])
        assert await routing_of(server) == routing


async def test_no_secret_comes_out(shop, monkeypatch):
    monkeypatch.setenv("PRIVATE", "private-secret")
    async with shop() as server:
        version, variable = (await routing_of(server))["version"], "${PRIVATE}"
        rule = {"keywords": ["zip", variable], "agent": "orders"}
        for field in ("name", "agent", "capability"):
            edits = {"version": version, "rules": [{"after": rule | {field: variable}}]}
            refused = await server.post("/v1/routing/preview", json=edits)
            assert (refused.status_code, "-secret" in refused.text) == (422, False)
        when = {"caller": [variable], "metadata": {variable: [variable]}}
        edits = {
            "version": version,
            "rules": [{"after": rule | {"when": when, "pattern": r"zip|\${PRIVATE}"}}],
            "texts": [{"field": "out_of_scope", "add": ["${PRIVATE}"]}],
        }
        answers = [
            await server.post("/v1/routing/preview", json=edits),
            await server.patch("/v1/routing", json=edits),
            await server.post("/v1/explain", json={"query": "zip"}),
            await server.post("/v1/explain", json={"query": "${PRIVATE}"}),
            await server.get("/v1/agents"),
            await server.get("/v1/me"),
        ]
        settings = server.gateway.registry.root / "reach.yaml"
        settings.write_text(settings.read_text().replace("role: reader", "role: pasted-secret"))
        answers.append(await server.get("/v1/routing"))
        assert [answer.status_code for answer in answers] == [200] * 6 + [409]
        assert not [answer.text for answer in answers if "-secret" in answer.text]


TEXTS = st.text(min_size=1, max_size=12).map(str.strip).filter(bool)


@given(st.lists(TEXTS, max_size=3, unique=True), st.sets(st.integers(0, 4)), TEXTS)
def test_any_text_is_saved_as_it_was_typed(added, removed, keyword):
    files = {"reach.yaml": ROUTING, "agents/all.yaml": f"{BILLING}---\n{ORDERS}"}
    before, _ = read_files(REPO, files)
    had = before.agents["orders"].capabilities[0].examples
    rules = [RuleFields.of(rule) for rule in before.settings.routing.rules]
    changed = rules[2].model_copy(update={"keywords": [keyword], "name": keyword})
    orders = {"field": "examples", "agent": "orders", "add": added}
    changes = Changes(
        texts=[
            orders | {"capability": "order.track", "remove": [had[at] for at in removed]},
            orders | {"capability": "order.cancel"},
        ],
        rules=[{"before": rules[at]} for at in removed & {0, 1}]
        + [{"before": rules[2], "after": changed}],
    )
    after, faults = read_files(REPO, files | reworded_files(before, changes))
    kept = [text for at, text in enumerate(had) if at not in removed]
    examples = [list(each.examples) for each in after.agents["orders"].capabilities]
    assert (examples, faults) == ([kept + added, added], [])
    left = [rules[at] for at in (0, 1) if at not in removed]
    assert [RuleFields.of(rule) for rule in after.settings.routing.rules] == [*left, changed]
