import asyncio
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import asynccontextmanager, closing

from reach_cli.core.jobs import JobKind
from reach_cli.lint.load import load_registry
from reach_cli.offline.simulate.clock import SimulatedClock
from reach_cli.routing.build import build_router
from reach_cli.wiring import open_gateway
from tests.support.servers import eventually


class Counting:
    """A kind of job whose passes give these waits in turn, and raise those that are errors."""

    def __init__(self, *waits):
        self.waits, self.passes, self.rows = waits, Counter(), set()

    async def run(self, row_id):
        self.passes[row_id] += 1
        self.rows.discard(row_id)
        wait = [*self.waits, *[None] * 9][self.passes[row_id] - 1]
        if isinstance(wait, Exception):
            raise wait
        return wait

    async def due(self):
        return sorted(self.rows)


@asynccontextmanager
async def running(root, kind, **options):
    async with open_gateway(build_router(load_registry(root)), **options) as gateway:
        gateway.services.jobs.register(JobKind("test", kind.run, kind.due))
        yield gateway.services.jobs


def recorded(root):
    with closing(sqlite3.connect(root / ".reach/state.db.jobs")) as database:
        return database.execute(
            "SELECT workflow_uuid, status, application_version, serialization,"
            " parent_workflow_id FROM workflow_status"
        ).fetchall()


async def test_dbos_holds_a_waiting_job_by_id_and_keeps_nothing_after(shop):
    root, kind = shop(), Counting(3600)
    async with running(root, kind) as jobs:
        jobs.submit("test", "a")
        jobs.submit("test", "a")
        await eventually(lambda: kind.passes)
        assert recorded(root) == [("test:a", "PENDING", "1", "portable_json", None)]
        for expected in (2, 3):  # Woken early, and then started again under the same id.
            jobs.submit("test", "a")
            await jobs.idle()
            assert kind.passes["a"] == expected
        await eventually(lambda: not recorded(root))


async def test_a_job_that_another_submits_stands_alone(shop):
    root, kind = shop(), Counting(3600)
    async with running(root, kind) as jobs:

        async def submitting(row_id):
            jobs.submit("test", row_id)

        jobs.register(JobKind("first", submitting, kind.due))
        jobs.submit("first", "a")
        await eventually(lambda: kind.passes)
        assert {row[4] for row in recorded(root)} == {None}


async def test_two_gateways_in_one_process_each_run_their_own_jobs(shop, tmp_path):
    root, first, second = shop(), Counting(), Counting()
    async with running(root, first) as one:
        async with running(root, second, db=tmp_path / "other.db") as other:
            other.submit("test", "b")
            one.submit("test", "a")
            await asyncio.gather(one.idle(), other.idle())
        one.submit("test", "c")
        await one.idle()
    assert (first.passes, second.passes) == ({"a": 1, "c": 1}, {"b": 1})
    assert await asyncio.to_thread(str, "the loop still has its threads")


async def test_the_sweep_finds_a_row_and_a_fault_is_tried_again(shop):
    kind = Counting(RuntimeError("a fault"), 600, 600)
    async with running(shop(), kind, durable=False, clock=SimulatedClock()):
        kind.rows.add("a")
        await eventually(lambda: kind.passes["a"] == 4)


def test_synchronous_turns_never_load_dbos(shop):
    script = """
import asyncio, sys
from pathlib import Path
from reach_cli.core.message import Message
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from reach_cli.transports.stand_in import stand_in
from reach_cli.wiring import open_gateway

async def main():
    router = build_router(load_registry(Path(sys.argv[1])))
    async with open_gateway(router, call_agent=stand_in) as gateway:
        turn = await gateway.handle(Message("order"))
        await gateway.services.jobs.idle()
    print(turn.status, "dbos" in sys.modules, "sqlalchemy" in sys.modules)

asyncio.run(main())
"""
    root = shop(actions={"enabled": False})
    ran = subprocess.run([sys.executable, "-c", script, root], capture_output=True, text=True)
    assert ran.stdout.split() == ["completed", "False", "False"], ran.stderr
