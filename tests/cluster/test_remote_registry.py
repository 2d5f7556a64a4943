import asyncio
import json
import shutil
import signal
import sys

import pytest
from aiohttp import web

from reach_cli.core.errors import Conflict, Invalid
from reach_cli.offline.remote.live import live_registry
from tests.cluster.conftest import KEYS, TEAM
from tests.support.servers import eventually

REMOTE = {"remote": True}
AS_TEAM = {"authorization": f"Bearer {TEAM}"}
ORDERS = "agents/orders.yaml"


@pytest.fixture
def registry(reach):
    return lambda root, *words: asyncio.to_thread(reach, "registry", *words, "-c", root)


async def agent_for(server, text):
    return (await server.post("/v1/route", json={"query": text})).json()["matched_agent"]


async def edit(server, comment):
    source = server.site.source
    current = await source.current()
    return await source.save(current, {ORDERS: current.files[ORDERS] + comment}, author="ada")


async def test_every_replica_follows_a_push_and_a_rollback(shop, state, redis, replica, registry):
    settings = {"state": state | {"redis_url": redis.url}, "registry": REMOTE}
    servers = [await replica(shop(**settings)) for _ in range(2)]
    root = shop({"aliases": ["parcel"]}, **settings)
    assert await agent_for(servers[0], "parcel") is None

    pushed = await registry(root, "push", "-m", "an alias")
    assert pushed.out == f"Stored version 2: {ORDERS}.\nReplicas serving it: 2 of 2.\n"
    assert [await agent_for(server, "parcel") for server in servers] == ["orders"] * 2
    assert "Nothing has changed" in (await registry(root, "push")).out

    assert (await registry(root, "rollback")).code == 0
    assert [await agent_for(server, "parcel") for server in servers] == [None] * 2
    versions = (await registry(root, "history", "--format", "json")).json["versions"]
    assert [(v["number"], v["origin"], v["note"], v["changed"]) for v in versions[:2]] == [
        (3, "rollback", "back to version 1", [ORDERS]),
        (2, "push", "an alias", [ORDERS]),
    ]
    assert "an alias" in (await registry(root, "history")).out
    assert "there is no version 9" in (await registry(root, "rollback", 9)).err


async def test_a_rollback_brings_no_revoked_key_back(shop, replica, registry):
    server = await replica(shop(registry=REMOTE))
    keys = {"api_keys": KEYS[:1]}
    await registry(shop({"aliases": ["parcel"]}, registry=REMOTE, server=keys), "push")
    assert (await registry(shop(registry=REMOTE), "rollback")).code == 0
    assert await agent_for(server, "parcel") is None
    assert (await server.chat("order", {"authorization": f"Bearer {TEAM}"})).status_code == 401


async def test_an_invalid_project_is_not_pushed(shop, registry):
    await registry(shop(registry=REMOTE), "push")
    root = shop({"backup": "nobody"}, registry=REMOTE)
    assert (await registry(root, "push")).code == 2
    assert len((await registry(root, "history", "--format", "json")).json["versions"]) == 1


async def test_a_replica_that_cannot_serve_a_version_says_so(shop, replica, registry):
    server = await replica(shop(registry=REMOTE))
    root = shop(registry=REMOTE, server={"api_keys": [{"key": "${SET_NOWHERE}"}]})
    pushed = await registry(root, "push")
    assert pushed.code == 1
    assert "SET_NOWHERE is not set" in pushed.err
    assert await agent_for(server, "order") == "orders"
    restarted = await asyncio.to_thread(live_registry, root)
    assert restarted.version == server.gateway.registry.version


async def test_a_replica_needs_only_the_stores_address(shop, postgres_url, registry, tmp_path):
    await registry(shop(state={"url": postgres_url}, registry=REMOTE), "push")
    own_url = postgres_url.replace("127.0.0.1", "localhost")
    (tmp_path / "replica").mkdir()
    settings = f"state: {{url: '{own_url}'}}\nregistry: {{remote: true}}\n"
    (tmp_path / "replica/reach.yaml").write_text(settings)
    live = await asyncio.to_thread(live_registry, tmp_path / "replica")
    assert (sorted(live.agents), live.settings.state.url.get()) == (["finance", "orders"], own_url)


@pytest.mark.parametrize("remote", [True, False])
async def test_of_two_edits_to_one_version_only_one_is_saved(shop, replica, remote):
    source = (await replica(shop(registry={"remote": remote}))).site.source
    current = await source.current()
    saves = [
        source.save(current, {ORDERS: f"{current.files[ORDERS]}# {who}\n"}, author=who)
        for who in "ab"
    ]
    outcomes = await asyncio.gather(*saves, return_exceptions=True)
    [saved] = [each for each in outcomes if not isinstance(each, Conflict)]
    assert (await source.current()).files == saved.files != current.files
    with pytest.raises(Invalid, match="outside the project"):
        await source.save(saved, {"../stray.yaml": ""}, author="a")


async def test_replicas_with_folders_of_their_own_save_nothing(shop, postgres_url, replica):
    root = shop(state={"url": postgres_url})
    await replica(root)
    with pytest.raises(Invalid, match="only this replica's folder"):
        await edit(await replica(root), "# mine\n")


async def test_a_push_does_not_undo_an_edit_that_it_has_not_seen(shop, replica, registry):
    root = shop(registry=REMOTE)
    await edit(await replica(root), "# from the console\n")
    refused = await registry(root, "push")
    assert (refused.code, f"ada made to {ORDERS}" in refused.err) == (2, True)

    assert ORDERS in (await registry(root, "pull")).out
    (root / ORDERS).write_text((root / ORDERS).read_text() + "# and mine\n")
    assert (await registry(root, "push")).code == 0


async def test_a_pull_keeps_changes_that_were_never_pushed(shop, registry, tmp_path):
    root = shop(registry=REMOTE)
    await registry(root, "push")
    pushed = (root / ORDERS).read_text()
    (root / ORDERS).write_text(pushed + "# draft\n")
    assert "no version holds your changes" in (await registry(root, "pull")).err
    assert (root / ORDERS).read_text().endswith("# draft\n")

    assert (await registry(root, "pull", "--to", tmp_path / "beside")).code == 0
    assert (tmp_path / "beside" / ORDERS).read_text() == pushed
    assert (await registry(root, "pull", "--force")).code == 0
    assert (root / ORDERS).read_text() == pushed


def declared(agents, name, **fields):
    return agents.declare(name, f"{name}.help", aliases=[f"ask {name}"], **fields)


@pytest.mark.parametrize("remote", [True, False])
async def test_an_agent_registers_is_called_and_leaves(shop, replica, agents, remote):
    server, path = await replica(shop(registry={"remote": remote})), "/v1/agents/team_a"
    assert (await server.post(f"{path}/heartbeat", headers=AS_TEAM)).status_code == 404
    twice = [await server.put(path, json=declared(agents, "team_a"), headers=AS_TEAM) for _ in "12"]
    assert twice[0].json() == twice[1].json()
    assert (await server.chat("ask team_a")).json()["answer"] == "team_a: ask team_a"
    assert (await server.delete(path, headers=AS_TEAM)).status_code == 200
    assert await agent_for(server, "ask team_a") is None


async def test_agents_that_register_at_once_all_stay_through_a_push(
    shop, postgres_url, replica, agents, registry
):
    settings = {"state": {"url": postgres_url}, "registry": REMOTE}
    servers = [await replica(shop(**settings)) for _ in range(2)]
    names = [f"team_{letter}" for letter in "abcdef"]
    answers = await asyncio.gather(
        *(
            server.put(f"/v1/agents/{name}", json=declared(agents, name), headers=AS_TEAM)
            for server, name in zip(servers * 3, names, strict=True)
        )
    )
    assert [answer.status_code for answer in answers] == [200] * 6
    assert (await registry(shop({"version": "2"}, **settings), "push")).code == 0
    assert [await agent_for(servers[1], f"ask {name}") for name in names] == names


async def test_registering_in_a_bare_folder_keeps_its_agents(project, replica, agents):
    settings = {"routing": {"strategy": "rules_only"}}
    server = await replica(project({"reach.yaml": settings, "a.yaml": declared(agents, "a")}))
    await server.put("/v1/agents/b", json=declared(agents, "b"))
    assert sorted((await server.site.source.current()).agents) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "fields", "status", "said"),
    [
        ("other", {}, 403, "may not speak for"),
        ("team_a", {"channels": [{"endpoint": "http://127.0.0.1/${HOME}"}]}, 403, "variable"),
        ("team_a", {"channels": [{"type": "openai", "model": "m"}]}, 403, "openai"),
        ("team_a", {"tools": "refund"}, 403, "tools"),
        ("team_a", {"capabilities": ["order.track"]}, 422, "order.track"),
        ("team_a", {"alias": ["x"]}, 422, "alias"),
        ("team_a", {"name": "orders"}, 422, "differs"),
        ("team_a b", {}, 422, "usable name"),
    ],
)
async def test_a_bad_registration_changes_nothing(
    shop, replica, agents, name, fields, status, said
):
    server = await replica(shop(registry=REMOTE))
    body = declared(agents, name) | fields
    answer = await server.put(f"/v1/agents/{name}", json=body, headers=AS_TEAM)
    assert (answer.status_code, said in answer.json()["detail"]) == (status, True)
    assert sorted((await server.site.source.current()).agents) == ["finance", "orders"]


async def test_an_agent_of_the_project_cannot_be_replaced_or_removed(shop, replica, agents):
    server = await replica(shop())
    assert (
        await server.put("/v1/agents/orders", json=declared(agents, "orders"))
    ).status_code == 409
    assert (await server.delete("/v1/agents/orders")).status_code == 409


async def test_a_heartbeat_to_one_replica_brings_an_agent_back_on_all(shop, redis, replica, agents):
    way = {"transport": {"retries": 0, "health_path": "/never-well"}}
    root = shop(way, state={"redis_url": redis.url})
    one, other = await replica(root), await replica(root)
    agents.answers["orders"] = lambda body: web.Response(status=500)
    for _ in range(3):
        await one.chat("order")
    del agents.answers["orders"]

    async def is_up():
        lines = (await other.get("/metrics")).text.splitlines()
        return [line[-3:] for line in lines if 'endpoint_up{agent="orders"' in line] == ["1.0"]

    async def is_down():
        return not await is_up()

    await eventually(is_down)
    assert (await other.chat("order")).json()["code"] == "endpoint_down"
    await one.post("/v1/agents/orders/heartbeat")
    await eventually(is_up)
    assert (await other.chat("order")).is_success


async def test_shadow_reports_what_a_candidate_would_do_and_does_none_of_it(
    shop, state, replica, agents, tmp_path
):
    candidate = shutil.copytree(shop({"aliases": ["parcel"]}), tmp_path / "candidate")
    root = shop(state=state)
    server = await replica(root)
    await server.chat("parcel")
    command = ["-m", "reach_cli", "shadow", candidate, "-c", root, "--format", "json"]
    pipe = asyncio.subprocess.PIPE
    shadow = await asyncio.create_subprocess_exec(
        sys.executable, *command, stdout=pipe, stderr=pipe
    )
    assert b"Shadowing" in await shadow.stderr.readline()
    answers = [await server.chat(text) for text in ("parcel", "order", "parcel")]
    shadow.send_signal(signal.SIGINT)
    report = json.loads((await shadow.communicate())[0])

    assert (report["rows"], report["moved"]) == (3, 2)
    [group] = report["groups"]
    assert (group["source"], group["target"], group["cause"]["path"]) == ("none", "orders", ORDERS)
    assert [answer.json()["status"] for answer in answers] == ["refused", "completed", "refused"]
    assert len(agents.calls) == 1
