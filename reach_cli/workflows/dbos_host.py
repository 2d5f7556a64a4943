"""Everything that touches DBOS. A job is one DBOS workflow, whose only input is its own id.

DBOS takes over the thread pool of any event loop that calls it, so it gets a loop of its own, and
each workflow hands its job back to the gateway's loop.
"""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID
from dbos import error as dbos_errors
from sqlalchemy.exc import SQLAlchemyError

from reach_cli.core.errors import StoreUnavailable
from reach_cli.core.secrets import redact
from reach_cli.core.tasks import Tasks
from reach_cli.workflows.runner import Work

T = TypeVar("T")

APPLICATION_VERSION = "1"
"""Fixed, so that any release resumes the jobs of any other. The rows hold all of their state."""

_IN_HAND = ["PENDING", "ENQUEUED"]
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_RECOVERY_QUEUE = "_dbos_internal_queue"
_BATCH = 1000
_CLOSE_SECONDS = 5

_host: "DbosHost | None" = None


@DBOS.workflow(name="reach_job", max_recovery_attempts=None)
async def _job(name: str) -> None:
    if _host:
        await _host.work_in_gateway(name)


def dbos_config(database: Path | str, executor_id: str) -> DBOSConfig:
    config: DBOSConfig = {
        "name": "reach",
        "application_version": APPLICATION_VERSION,
        "executor_id": executor_id,
        "serializer": DBOSPortableJSONSerializer(),
        "log_level": "CRITICAL",
        # No workflow is sent anything, so this poll makes no query; closing waits one out.
        "use_listen_notify": False,
        "notification_listener_polling_interval_sec": 0.2,
    }
    if isinstance(database, str):
        url = database.replace("postgres://", "postgresql://", 1)
        return config | {
            "system_database_url": url,
            "sys_db_pool_size": 6,
            "max_executor_threads": 4,
        }
    database.touch(mode=0o600)
    engine = sqlalchemy.create_engine(
        sqlalchemy.URL.create("sqlite", database=str(database)),
        connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"},
    )

    @sqlalchemy.event.listens_for(engine, "connect")
    def tune(connection: Any, _: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"
        )

    # SQLite has one writer, and a second thread would only sleep on its lock.
    return config | {
        "system_database_url": "sqlite:///unused",
        "system_database_engine": engine,
        "max_executor_threads": 1,
    }


async def _on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    # In a fresh context, or DBOS would take a job that another submits for that one's child.
    return await asyncio.wrap_future(Context().run(asyncio.run_coroutine_threadsafe, work, loop))


async def _listed(**filters: Any) -> list[Any]:
    return await DBOS.list_workflows_async(load_input=False, load_output=False, **filters)


class DbosHost:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._gateway_loop = asyncio.get_running_loop()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="dbos", daemon=True)
        self._jobs = Tasks()
        self._running: set[str] = set()
        self._has_litter = True
        self._engine: sqlalchemy.Engine | None = None

    @classmethod
    async def launch(cls, database: Path | str, executor_id: str, work: Work) -> "DbosHost":
        global _host
        host = _host = cls(work)

        async def launch() -> None:
            config = dbos_config(database, executor_id)
            host._engine = config.get("system_database_engine")
            # DBOS would keep a handler of its own on the stderr of its first launch.
            logging.getLogger("dbos").handlers[:] = [logging.NullHandler()]
            DBOS(config=config)
            DBOS.launch()

        host._thread.start()
        try:
            await host._call(launch())
        except BaseException:
            await host.close()
            raise
        return host

    async def _call(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await _on(self._loop, work)
        except (dbos_errors.DBOSException, SQLAlchemyError) as error:
            reason = redact(str(getattr(error, "orig", error)).partition("\n")[0])
            raise StoreUnavailable(
                f"cannot record background work: {reason}",
                help="check the database; the work is stored, and will be tried again",
                retry_after=1,
            ) from None

    async def work_in_gateway(self, name: str) -> None:
        async def work() -> None:
            if _host is self:
                await asyncio.wait((self._jobs.start(self._work(name)),))

        await _on(self._gateway_loop, work())
        self._has_litter = True

    async def run(self, name: str) -> bool:
        self._running.add(name)
        try:
            return await self._call(self._run(name))
        finally:
            self._running.discard(name)
            self._has_litter = True

    async def _run(self, name: str) -> bool:
        while True:
            try:
                with SetWorkflowID(name, workflow_id_reuse_policy="reject"):
                    handle = await DBOS.start_workflow_async(_job, name)
            except dbos_errors.DBOSWorkflowIDInUseError:
                if await _listed(workflow_ids=[name], status=_IN_HAND):
                    return False
                await DBOS.delete_workflow_async(name)
            else:
                # Taken over meanwhile, and perhaps ended and pruned.
                with suppress(
                    dbos_errors.DBOSBaseException, dbos_errors.DBOSNonExistentWorkflowError
                ):
                    await handle.get_result()
                return True

    async def in_hand(self, names: list[str]) -> dict[str, str]:
        """Each with the process that has it."""
        held = await self._call(_listed(workflow_ids=names, status=_IN_HAND))
        return {workflow.workflow_id: workflow.executor_id for workflow in held}

    async def take_over_all_but(self, living_owners: Callable[[], Awaitable[set[str]]]) -> None:
        owners = {workflow.executor_id for workflow in await self._call(_listed(status="PENDING"))}
        # Asked second, so that a process which has only just started is not taken for dead.
        if dead := owners - await living_owners():
            await self._call(DBOS.recover_workflows_async(list(dead)))
            DBOS.wake_queue(_RECOVERY_QUEUE)

    async def prune(self) -> None:
        """Delete the workflows that have ended. With none run lately, it asks nothing."""
        if not self._has_litter:
            return
        self._has_litter = False
        ended = await self._call(_listed(status=_ENDED, limit=_BATCH))
        if names := [w.workflow_id for w in ended if w.workflow_id not in self._running]:
            self._has_litter = True
            await self._call(DBOS.delete_workflows_async(names))

    async def close(self) -> None:
        global _host
        _host = None
        await self._jobs.cancel()
        await self._call(_wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        await asyncio.to_thread(self._thread.join)
        self._loop.close()
        if self._engine:
            self._engine.dispose()


async def _wind_down() -> None:
    if workflows := asyncio.all_tasks() - {asyncio.current_task()}:
        _, stuck = await asyncio.wait(workflows, timeout=_CLOSE_SECONDS)
        for task in stuck:
            task.cancel()
    DBOS.destroy()
