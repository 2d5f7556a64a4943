"""Gathers the pages of a list, up to a bound."""

from collections.abc import Awaitable, Callable
from typing import Any

from reach_cli.config.tool import Paging, Tool
from reach_cli.core.errors import CallFailed
from reach_cli.core.expression import evaluate
from reach_cli.tools.results import trimmed


async def gather_pages(
    tool: Tool, paging: Paging, fetch: Callable[[dict[str, Any]], Awaitable[Any]]
) -> dict[str, Any]:
    """`fetch` takes the paging arguments. `truncated` says that there may be more."""
    size = {paging.size_parameter: paging.size} if paging.size_parameter else {}
    position: Any = paging.first_page if paging.type == "page" else None
    items: list[Any] = []
    visited: list[Any] = []
    previous = None
    while len(visited) < paging.max_pages and position not in visited:
        visited.append(position)
        answer = await fetch(size if position is None else {**size, paging.parameter: position})
        page = _items(tool, paging, answer)
        if paging.type == "cursor":
            position = evaluate(paging.next or "", answer)
            ended = not position
        else:
            # A short page proves nothing, since a server may cap the size. One that ignores the
            # number, or repeats its last page, gives the same items again.
            position += 1
            ended = not page or page == previous
        if page != previous:
            items += trimmed(tool, page)
        if ended:
            return {"items": items, "truncated": False}
        previous = page
    return {"items": items, "truncated": True}


def _items(tool: Tool, paging: Paging, answer: Any) -> list[Any]:
    page = [] if answer is None else evaluate(paging.items, answer)
    if not isinstance(page, list):
        raise CallFailed(
            f'a page from tool "{tool.name}" has no list at `{paging.items}`',
            help=f"correct `paging.items`; for an API that leaves an empty list out, "
            f"write: {paging.items} || `[]`",
            place=tool.place("paging", "items"),
        )
    return page
