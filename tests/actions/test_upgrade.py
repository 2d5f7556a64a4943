import asyncio
import shutil
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import httpx

from tests.support.backend import bearer, shop_files
from tests.support.projects import write_files
from tests.support.scripted_server import hang
from tests.support.servers import eventually, start_server


def later_release(folder):
    """This code with a migration added and the source of the DBOS workflow changed."""
    package = shutil.copytree(Path(find_spec("reach_cli").origin).parent, folder / "reach_cli")
    with (package / "store/schema.py").open("a") as schema:
        schema.write('MIGRATIONS += (("ALTER TABLE actions ADD COLUMN later TEXT",),)\n')
    host, header = package / "workflows/dbos_host.py", "async def _job(name: str) -> None:\n"
    assert header in host.read_text()
    host.write_text(host.read_text().replace(header, f"{header}    name = str(name)\n"))
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


async def test_work_in_flight_survives_a_kill_an_upgrade_and_edited_tools(
    project, agents, backend, tmp_path
):
    agents.answers["orders"] = lambda body: {
        "reply_text": "Done.",
        "actions": [{"tool": body["message"], "arguments": {"order_id": "A1"}}],
    }

    def tool(name, path, **fields):
        backend.on(name, *([hang] if "approval" in fields else []), {})
        http = {"url": f"{backend.url}/{path}", "timeout_ms": 60_000}
        return backend.refund_tool(name=name, http=http, **fields)

    kinds = {"waits": {}, "plain": {"approval": "none"}}
    kinds["keyed"] = {"approval": "none", "idempotent": True}
    agent = agents.declare("orders", "order.refund")
    edited = shop_files(agent, *(tool(name, "moved", **kinds[name]) for name in kinds))
    root = project(shop_files(agent, *(tool(name, name, **kinds[name]) for name in kinds)))
    async with httpx.AsyncClient(headers=bearer("approver"), timeout=30, verify=False) as client:

        async def ask(server, name):
            body = {"message": name, "user_id": "u1"}
            url, key = f"{server.url}/v1/agent/chat", {"idempotency-key": name}
            return (await client.post(url, json=body, headers=key)).json()

        old = await asyncio.to_thread(start_server, root)
        try:
            waiting = await ask(old, "waits")
            cut = [asyncio.create_task(ask(old, name)) for name in ("plain", "keyed")]
            await eventually(lambda: len(backend.requests) == 2)
        finally:
            old.kill()
        await asyncio.gather(*cut, return_exceptions=True)
        write_files(root, edited)
        new = await asyncio.to_thread(start_server, root, env=later_release(tmp_path / "later"))
        try:
            await client.post(f"{new.url}/v1/actions/{waiting['action_ids'][0]}/approve")

            async def answers():
                turns = [await ask(new, name) for name in kinds]
                return all(turn["status"] == "completed" for turn in turns) and turns

            waits, plain, keyed = await eventually(answers)
        finally:
            new.kill()
    assert waits["answer"] == "Done."
    assert plain["answer"].startswith("I cannot yet confirm")
    assert keyed["answer"] == "Your request (refund) has been carried out."
    sent = sorted(each.path for each in backend.requests)
    assert sent == ["/keyed", "/keyed", "/plain", "/waits"]
    with closing(sqlite3.connect(root / ".reach/state.db")) as store:
        assert store.execute("SELECT count(*), count(later) FROM actions").fetchone() == (3, 0)
