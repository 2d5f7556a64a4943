"""The stages of a turn, in order."""

from collections.abc import Sequence
from functools import partial

from reach_cli.core.errors import ReachError, StoreUnavailable
from reach_cli.core.logs import logger
from reach_cli.gateway.callbacks import call_back
from reach_cli.gateway.run import Run, Stage
from reach_cli.gateway.stages.acting import hold_reply, start_actions
from reach_cli.gateway.stages.answering import ask_agents
from reach_cli.gateway.stages.deciding import name_other_requests, refuse_unrouted, route
from reach_cli.gateway.stages.delivering import deliver, prepare_for_channel
from reach_cli.gateway.stages.involving_people import (
    hand_to_person,
    hold_for_review,
    leave_to_person,
)
from reach_cli.gateway.stages.remembering import recall, remember
from reach_cli.gateway.stages.workflows import brief_step, keep_step_reply, wake_run
from reach_cli.store.patience import patiently

ANSWER: tuple[Stage, ...] = (
    prepare_for_channel,
    recall,
    brief_step,
    leave_to_person,
    route,
    refuse_unrouted,
    ask_agents,
    start_actions,
    name_other_requests,
)
"""Run until one ends the turn or raises. A turn that passes them all is completed."""

CONCLUDE: tuple[Stage, ...] = (
    keep_step_reply,
    hold_reply,
    hold_for_review,
    hand_to_person,
    remember,
)
"""Run however the turn ended."""

DELIVER: tuple[Stage, ...] = (hold_for_review, deliver, wake_run, call_back)
"""Run then, and again when a turn that was left pending is settled."""


async def run_stage(stage: Stage, run: Run) -> None:
    if (waiting := stage(run)) is not None:
        await waiting


async def run_stages(stages: Sequence[Stage], run: Run, *, until_ended: bool = False) -> None:
    """A stage that raises fails the turn. One that finds the store away waits, and runs again."""
    for stage in stages:
        try:
            if (waiting := stage(run)) is not None:
                written, deferred = len(run.also_write), len(run.afterwards)
                try:
                    await waiting
                except StoreUnavailable:
                    if stage is ask_agents:
                        raise
                    await patiently(partial(_again, stage, run, written, deferred))
        except ReachError as error:
            run.fail(error)
        except Exception:
            logger.exception("stage_failed trace_id=%s", run.turn.trace_id)
            run.fail(ReachError("the turn hit a fault in reach", help="see the server's log"))
        if until_ended and run.ended:
            return


async def _again(stage: Stage, run: Run, written: int, deferred: int) -> None:
    del run.also_write[written:], run.afterwards[deferred:]
    await run_stage(stage, run)
