"""Gives a turn its answer once the actions that it waited for have ended."""

import asyncio
from functools import partial

from reach_cli.core.action import Action
from reach_cli.core.tasks import logging_failure
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.stages.acting import tell_outcome
from reach_cli.store.records.held_replies import HeldReplies, HeldReply, still_held

_SWEEP_SECONDS = 1
_BATCH = 200


def start_releasing(gateway: Gateway) -> None:
    services = gateway.services

    def on_change(action: Action) -> None:
        if not action.status.is_under_way:
            services.tasks.spawn("release_replies", release_replies(gateway, action.id))

    services.actions.observers.append(on_change)
    services.tasks.every(_SWEEP_SECONDS, "release_replies", partial(release_replies, gateway))
    if gateway.registry.settings.actions.enabled:
        services.jobs.warm_up()


async def release_replies(gateway: Gateway, action_id: str | None = None) -> None:
    """Of every turn that is ready, or only of those that waited for one action."""
    ready = await HeldReplies(gateway.services.store).with_news(_BATCH, action_id)
    await asyncio.gather(
        *(logging_failure("release_reply", _release(gateway, *held)) for held in ready)
    )


async def _release(gateway: Gateway, turn_id: str, reply: HeldReply, told_unknown: bool) -> None:
    services = gateway.services
    ids = await HeldReplies(services.store).awaited(turn_id)
    if actions := await services.actions.records.several(ids):
        await gateway.settle(
            turn_id,
            lambda run: tell_outcome(run, reply, actions),
            [still_held(turn_id, told_unknown=told_unknown)],
            again=True,
        )
