"""What a turn that came by a channel needs: its files fetched, and its outcome sent back."""

import asyncio
from dataclasses import replace

from reach_cli.config.accounts import Destination
from reach_cli.core.errors import Forbidden, ReachError
from reach_cli.core.message import File
from reach_cli.core.text import is_chinese
from reach_cli.core.turn import Status
from reach_cli.gateway.messaging import outbox
from reach_cli.gateway.run import Run
from reach_cli.resilience.retry import retrying
from reach_cli.store.records import deliveries

TO_DOWNLOAD = "channel-file:"
"""Starts the `url` of a file that its channel has yet to fetch."""

_APOLOGY = (
    "Sorry, something went wrong with your message. We are looking into it.",
    "抱歉，处理您的消息时出了问题，我们正在排查。",
)


async def prepare_for_channel(run: Run) -> None:
    turn, reply_to = run.turn, run.turn.message.reply_to
    if not reply_to or "address" not in reply_to:
        return
    if reply_to.get("collects") and turn.message.text in ("?", "？"):
        run.end(Status.COMPLETED, "")
        return
    if turn.message.files:
        files = await asyncio.gather(*(_fetched(run, file) for file in turn.message.files))
        turn.message = replace(turn.message, files=tuple(files))

    def send_notice(text: str) -> None:
        if notice := outbox.to_user(run.registry, turn, "answer", text):
            run.services.tasks.spawn("notice", outbox.send(run.services, notice))

    run.on_notice = send_notice


async def _fetched(run: Run, file: File) -> File:
    """A file that cannot be had keeps its name, so the agent can ask for it again."""
    if not (file.url or "").startswith(TO_DOWNLOAD):
        return file
    wanted = replace(file, url=(file.url or "").removeprefix(TO_DOWNLOAD))
    try:
        channel = outbox.channel_named(run.registry, run.services, run.turn.message.channel)
        return await retrying(
            lambda _: channel.download(wanted), clock=run.services.clock, retries=2, idempotent=True
        )
    except ReachError as error:
        run.turn.record("file_not_fetched", detail=error.message)
        return replace(file, url=None)


def deliver(run: Run) -> None:
    turn, reply_to = run.turn, run.turn.message.reply_to
    if not reply_to or turn.merged_into:
        return
    if "address" not in reply_to:
        _deliver_elsewhere(run, Destination(**reply_to))
    elif turn.has_failed:
        _apologise(run)
    elif turn.answer or turn.attachments:
        outbox.send_answer(run)


def _apologise(run: Run) -> None:
    """The user hears that something went wrong, and the operators find the message listed."""
    turn = run.turn
    account = run.registry.settings.channels.get(turn.message.channel)
    own = turn.answer if turn.status is Status.EXPIRED else account and account.failure_reply
    text = own or _APOLOGY[is_chinese(turn.message.text)]
    if apology := outbox.to_user(run.registry, turn, "answer", text):
        outbox.send_with(run, apology)
    if missing := outbox.to_user(run.registry, turn, "unanswered", ""):
        run.also_write.append(
            deliveries.add(
                missing,
                run.services.clock.now(),
                status="in_doubt" if turn.status is Status.UNKNOWN else "undelivered",
                error=turn.failure.detail if turn.failure else f"the turn is {turn.status}",
                help=f"see: reach trace {turn.trace_id}",
            )
        )


def _deliver_elsewhere(run: Run, where: Destination) -> None:
    """An API caller's `deliver_to`, which the answering agent's policy must allow."""
    turn = run.turn
    agent = run.registry.agents.get(turn.agent or "")
    if turn.status is not Status.COMPLETED or agent is None:
        return
    outgoing = outbox.about(turn, "answer", where.channel, {"to": where.to}, turn.answer)
    outgoing = replace(outgoing, attachments=turn.attachments)
    try:
        address = outbox.allowed_address(
            run.registry, run.services, agent, where, turn.message.tenant
        )
        if turn.message.read_only:
            raise Forbidden("a read-only caller cannot have a message sent")
    except ReachError as error:
        turn.record("delivery", delivery_id=outgoing.delivery_id, channel=where.channel)
        now = run.services.clock.now()
        run.also_write.append(
            deliveries.add(
                outgoing, now, status="undelivered", error=error.message, help=error.help
            )
        )
    else:
        outbox.send_with(run, replace(outgoing, address=address))
