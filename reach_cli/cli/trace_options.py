"""Options of the commands that read stored turns."""

import time
from datetime import datetime
from typing import Annotated

import typer


def _moment(text: str) -> float:
    from reach_cli.core.rate import parse_duration

    try:
        return datetime.fromisoformat(text.strip().replace("/", "-")).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        return time.time() - parse_duration(text)
    except ValueError:
        raise typer.BadParameter("write an age such as 2h, or 2027-01-31 09:30") from None


SinceOption = Annotated[
    float | None,
    typer.Option(parser=_moment, metavar="WHEN", help="An age such as 2h, or a local time."),
]
UntilOption = Annotated[
    float | None, typer.Option(parser=_moment, metavar="WHEN", help="The other end, likewise.")
]
UrlOption = Annotated[
    str | None, typer.Option("--url", help="Ask this server, with the key in REACH_API_KEY.")
]
