"""Walks the product for whatever the table does not time."""

import re
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from typer.main import get_command

from reach_cli.cli.app import build_app
from reach_cli.client import Client
from reach_cli.server.app import all_endpoints


def _commands(name: str, command: Any) -> Iterator[str]:
    if not hasattr(command, "commands"):
        yield name
    for word, each in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {word}", each)


def _everything() -> Iterator[str]:
    yield from _commands("reach", get_command(build_app()))
    yield from (f"{each.method} {each.path.replace(':path', '')}" for each in all_endpoints())
    yield from (f"Client.{name}" for name in vars(Client) if name[0] != "_" and name != "close")
    shell = (files("reach_cli.server") / "console/main.js").read_text()
    yield from (f"/console#/{page}" for page in re.findall(r'\["(\w+)", \[t\(', shell))


def untimed(labels: Iterable[str]) -> list[str]:
    timed = {re.split(r"`| --|\?", label)[1] for label in labels}
    return [name for name in _everything() if name not in timed]
