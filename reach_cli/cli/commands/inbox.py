import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from reach_cli.cli.listing_group import ListingGroup
from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption
from reach_cli.cli.stored import (
    ByOption,
    LimitOption,
    decider,
    same_store,
    show_listing,
    with_store,
)

if TYPE_CHECKING:
    from reach_cli.store.inbox_desk import CaseFile, InboxDesk

T = TypeVar("T")

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The case's id; a prefix will do.")]


def list_cases(
    closed: Annotated[bool, typer.Option("--closed", help="Closed cases, newest first.")] = False,
    limit: LimitOption = 50,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List who waits for a person, longest wait first.

    \b
    Example:
      reach inbox list
    """
    from reach_cli.cli.views.inbox import show_cases

    found = _at_desk(config, db, lambda desk: desk.find(closed=closed, limit=limit + 1))
    empty = "No case has been closed." if closed else "Nobody is waiting."
    show_listing("cases", found, limit, output, show_cases, empty=empty)


def show(
    case_id: IdArgument,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show a case with its transcript.

    \b
    Example:
      reach inbox show c_1a2b3c4d5e6f
    """
    from reach_cli.cli.output import show_json
    from reach_cli.cli.views.inbox import show_case

    found = _at_desk(config, db, lambda desk: desk.show(case_id))
    if output is Format.JSON:
        show_json(found)
    else:
        show_case(found, same_store(config, db))


def reply(
    case_id: IdArgument,
    text: Annotated[str, typer.Argument(help="Markdown; - reads it from standard input.")],
    by: ByOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Answer the user. The bot stays silent.

    The server sends it within a second, or when it next starts.

    \b
    Example:
      reach inbox reply c_1a2b3c4d5e6f "Your refund is on its way."
    """
    text, who = _typed(text), decider(by)
    done = _at_desk(config, db, lambda desk: desk.reply(case_id, text, who, time.time()))
    then = f"reach inbox hand-back {done.case.id}{same_store(config, db)}"
    _report(done, f"The reply is queued. When you are done: {then}", output)


def hand_back(
    case_id: IdArgument,
    discard_held: Annotated[
        bool, typer.Option("--discard-held", help="Drop the bot's held replies, unsent.")
    ] = False,
    by: ByOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Give the session back to the bot.

    \b
    Example:
      reach inbox hand-back c_1a2b3c4d5e6f
    """
    who, now = decider(by), time.time()
    done = _at_desk(
        config, db, lambda it: it.hand_back(case_id, who, now, discard_held=discard_held)
    )
    _report(done, "The bot has the session again.", output)


def approve(
    case_id: IdArgument,
    text: Annotated[str | None, typer.Option(help="Send this in place of the draft.")] = None,
    by: ByOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Let a reply that waits for review go out.

    \b
    Example:
      reach inbox approve c_1a2b3c4d5e6f --text "We will look into a refund."
    """
    text, who = text and _typed(text), decider(by)
    done = _at_desk(config, db, lambda desk: desk.approve(case_id, text, who, time.time()))
    _report(done, "The reply is approved.", output)


def reject(
    case_id: IdArgument,
    by: ByOption = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Withdraw a reply that waits for review.

    The user is told that there is no answer.

    \b
    Example:
      reach inbox reject c_1a2b3c4d5e6f
    """
    who = decider(by)
    done = _at_desk(config, db, lambda desk: desk.reject(case_id, who, time.time()))
    _report(done, "The reply is withdrawn.", output)


def _typed(text: str) -> str:
    from reach_cli.core.decoding import decode

    typed = sys.stdin.buffer.read() if text == "-" else text.encode(errors="surrogateescape")
    return decode(typed, "the reply").text.replace("\r\n", "\n").strip()


def _at_desk(config: Path, db: Path | None, work: Callable[["InboxDesk"], Awaitable[T]]) -> T:
    from reach_cli.store.inbox_desk import InboxDesk

    return with_store(config, db, lambda store: work(InboxDesk(store)))


def _report(done: "CaseFile", words: str, output: Format) -> None:
    from reach_cli.cli.output import show, show_json

    if output is Format.JSON:
        show_json(done)
    else:
        show(words)


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        cls=ListingGroup, help="Answer users who wait for a person, and approve replies."
    )
    group.command("list")(list_cases)
    for command in (show, reply, hand_back, approve, reject):
        group.command()(command)
    app.add_typer(group, name="inbox")
