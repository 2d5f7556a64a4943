"""What the commands that read a log share."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reach_cli.core.errors import ReachError

if TYPE_CHECKING:
    from reach_cli.config.registry import Registry
    from reach_cli.offline.logs import Log

LogsArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="LOG",
        help="Log files, folders of them, or a store's .db file. None with --since: the store.",
        show_default=False,
    ),
]
SinceOption = Annotated[
    str | None, typer.Option(metavar="AGE", help="Only rows this recent, such as 7d or 12h.")
]


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise typer.BadParameter(f"{name} is no encoding; try cp1252, big5 or gb18030") from None
    return name


EncodingOption = Annotated[
    str | None,
    typer.Option(
        parser=_text_encoding,
        metavar="NAME",
        help="How the logs were saved, such as cp1252 or big5. Not needed for UTF or GB18030.",
    ),
]


def share_option(help: str) -> Any:
    def parse(text: str) -> float:
        with suppress(ValueError):
            value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
            if 0 <= value <= 1:
                return value
        raise typer.BadParameter(f"{text} is not from 0 to 1; write 0.95 or 95%")

    return typer.Option(parser=parse, metavar="0..1", help=help)


def file_option(help: str) -> Any:
    return typer.Option(dir_okay=False, metavar="FILE", help=help)


def open_log(
    paths: list[Path] | None,
    since: str | None,
    *registries: "Registry",
    encoding: str | None = None,
) -> "Log":
    from reach_cli.core.rate import parse_duration
    from reach_cli.offline.logs import Log

    if not paths and not since:
        raise ReachError(
            "there is no log to read",
            help="name a file or a folder, or read the gateway's store with: --since 7d",
        )
    try:
        start = time.time() - parse_duration(since) if since else None
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since") from None
    return Log(paths or [], registries, since=start, encoding=encoding)


def refuse_to_overwrite(inputs: Iterable[Path], outputs: Sequence[Path | None]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ReachError(f"{path} would be overwritten", help="write to another file")
        taken.add(path.resolve())
