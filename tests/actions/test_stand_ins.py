from reach_cli.core.reply import ActionRequest, Reply
from tests.support.backend import KEYS, shop_files
from tests.support.servers import served

REFUND = {"reply_text": "Back.", "actions": [{"tool": "refund", "arguments": {"order_id": "A1"}}]}


async def test_a_demo_and_a_real_server_never_send_each_others_actions(
    project, refunding_agent, backend, command
):
    async def stand_in(_target, _request, _on_text):
        return Reply("Pretended.", actions=(ActionRequest("refund", {"order_id": "A1"}),))

    async def ask(client):
        return (await client.chat("refund A1", user_id="u1")).json()

    root = project(shop_files(refunding_agent, backend.refund_tool()))
    async with served(root, KEYS["user"]) as client:
        real = await ask(client)
    await command("actions", "approve", real["action_ids"][0], "-c", root)
    async with served(root, KEYS["user"], call_agent=stand_in) as client:
        pretended = await ask(client)
        await client.gateway.services.jobs.idle()
    await command("actions", "approve", pretended["action_ids"][0], "-c", root)
    async with served(root, KEYS["user"]) as client:
        real, pretended = [await client.gateway.wait(t["turn_id"], 20) for t in (real, pretended)]
    assert (real.answer, "expired" in pretended.answer) == ("Your money is back.", True)
    assert len(backend.requests) == 1


def test_a_scenario_scripts_tools_and_approvals(project, reach, refunding_agent, backend):
    lookup = {"http": {"url": f"{backend.url}/lookup"}, "done": "done"}
    tool = backend.refund_tool(status_lookup=lookup, precheck={"http": lookup["http"]})
    lost, unclear = [{"error": "timeout", "status_lookup": {"error": s}} for s in ("404", "500")]
    cases = [
        ({}, "awaiting_approval", 0),
        ({"approval": "approve"}, "success", 1),
        ({"approval": "reject"}, "rejected", 0),
        ({"approval": "expire"}, "expired", 0),
        ({"approval": "approve", "tools": {"refund": {"precheck": {"error": "409"}}}}, "failed", 0),
        ({"approval": "approve", "tools": {"refund": {"error": "timeout"}}}, "success", 1),
        ({"approval": "approve", "tools": {"refund": [lost, {}]}}, "success", 2),
        ({"approval": "approve", "tools": {"refund": unclear}}, "unknown", 1),
        ({"approval": "approve", "tools": {"refund": unclear}, "settle": "done"}, "success", 1),
    ]
    files = shop_files(refunding_agent, tool, actions={"enabled": False})
    for n, (script, status, calls) in enumerate(cases):
        said = {"answer_contains" if status == "success" else "answer_lacks": "Back."}
        expect = {"actions": {"refund": status}, "tool_calls": {"refund": calls}, **said}
        turn = {"say": "refund", "agents": {"orders": REFUND}, "expect": expect, **script}
        files[f"scenarios/{n}.yaml"] = {"actions_enabled": True, "user_id": "u1", "turns": [turn]}
    ran = reach("simulate", "-c", project(files))
    assert ran.code == 0, ran.out + ran.err
    assert not backend.requests
