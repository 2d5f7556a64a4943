import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from reach_cli.cli.listing_group import ListingGroup
from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption
from reach_cli.cli.stored import LimitOption, same_store, show_listing, with_store
from reach_cli.core.errors import ReachError

if TYPE_CHECKING:
    from reach_cli.store.delivery_desk import Delivery, DeliveryDesk

T = TypeVar("T")

IdsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="ID", help="From the list.", show_default=False)
]
ChannelOption = Annotated[str | None, typer.Option(help="Only on this channel.")]


def list_deliveries(
    status: Annotated[
        str | None,
        typer.Option(help="all, or one of: queued, held, waiting, delivered, in_doubt, ..."),
    ] = None,
    channel: ChannelOption = None,
    limit: LimitOption = 50,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List messages that did not, or may not, arrive.

    \b
    Example:
      reach deliveries list --channel support
    """
    from reach_cli.cli.views.deliveries import show_deliveries
    from reach_cli.store.delivery_desk import statuses_named

    wanted = statuses_named(status)
    found = _at_desk(config, db, lambda desk: desk.find(wanted, channel=channel, limit=limit + 1))
    empty = "No deliveries match." if status else "Nothing is undelivered or in doubt."
    show_listing("deliveries", found, limit, output, show_deliveries, empty=empty)


def show(
    delivery_id: Annotated[str, typer.Argument(metavar="ID", help="From the list.")],
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show one message, and what became of it.

    \b
    Example:
      reach deliveries show d_1a2b3c4d5e6f
    """
    from reach_cli.cli.output import show_json
    from reach_cli.cli.views.deliveries import show_delivery

    delivery = _at_desk(config, db, lambda desk: desk.get(delivery_id))
    if output is Format.JSON:
        show_json(delivery)
    else:
        show_delivery(delivery, same_store(config, db))


def resend(
    ids: IdsArgument = None,
    every: Annotated[
        bool, typer.Option("--all", help="All that are undelivered; never one in doubt.")
    ] = False,
    channel: ChannelOption = None,
    arrived: Annotated[
        bool, typer.Option("--arrived", help="The part in doubt did arrive: send only the rest.")
    ] = False,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Send messages again, from the part that failed.

    The server sends them within a second, or when it next starts.

    \b
    Example:
      reach deliveries resend --all --channel support
    """
    if bool(ids) == every or (every and arrived):
        raise ReachError("say what to send again", help="give either IDs or --all")

    async def resend_them(desk: "DeliveryDesk") -> list["Delivery"]:
        if ids:
            chosen = [await desk.get(each) for each in ids]
        else:
            failed = await desk.find(("undelivered",), channel=channel, limit=10**9)
            chosen = [each for each in failed if each.kind != "unanswered"]
        chosen.sort(key=lambda each: each.created_at)
        return [await desk.resend(each.id, time.time(), arrived=arrived) for each in chosen]

    _report(_at_desk(config, db, resend_them), "Queued", output)


def discard(
    ids: Annotated[list[str], typer.Argument(metavar="ID", help="From the list.")],
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Give messages up, and take them off the list.

    \b
    Example:
      reach deliveries discard d_1a2b3c4d5e6f
    """

    async def discard_them(desk: "DeliveryDesk") -> list["Delivery"]:
        chosen = [await desk.get(each) for each in ids]
        return [await desk.discard(each.id, time.time()) for each in chosen]

    _report(_at_desk(config, db, discard_them), "Discarded", output)


def _at_desk(config: Path, db: Path | None, work: Callable[["DeliveryDesk"], Awaitable[T]]) -> T:
    from reach_cli.store.delivery_desk import DeliveryDesk

    return with_store(config, db, lambda store: work(DeliveryDesk(store)))


def _report(changed: list["Delivery"], verb: str, output: Format) -> None:
    from reach_cli.cli.output import show, show_json

    if output is Format.JSON:
        show_json({"deliveries": changed})
    else:
        show(f"{verb} {len(changed):,} message{'s' * (len(changed) != 1)}.")


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        cls=ListingGroup, help="See what did not reach its user, and send it again."
    )
    group.command("list")(list_deliveries)
    for command in (show, resend, discard):
        group.command()(command)
    app.add_typer(group, name="deliveries")
