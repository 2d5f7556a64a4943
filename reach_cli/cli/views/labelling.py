"""Takes labels by keypress."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from reach_cli.cli.output import note, one_line, show
from reach_cli.cli.views.review import why
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.errors import did_you_mean
from reach_cli.offline.review.review import Item, likeliest_capabilities
from reach_cli.offline.traces.cases import append_case
from reach_cli.routing.router import Router

_DIGITS = "123456789"
_ENTER = "\r\n"

Label = tuple[str, str | None]
"""An agent, and perhaps one of its capabilities."""


def take_labels(items: Sequence[Item], router: Router, path: Path) -> None:
    """Each label is saved once the next is given, so the last one can still be undone."""
    # A file that cannot take labels says so before any are given.
    append_case(path, [])
    last: tuple[int, Label] | None = None
    at = saved = 0

    def save() -> None:
        nonlocal last, saved
        if last:
            row, (agent, capability), last = items[last[0]].row, last[1], None
            row = replace(row, expected_agent=agent, expected_capability=capability, session_id="")
            append_case(path, [row.cells()])
            saved += 1

    try:
        while at < len(items):
            show(f"\n[{at + 1}/{len(items)}] {why(items[at])} ({items[at].row.place})")
            answer = _ask(items[at], router, "u" if last else "")
            if answer == "q":
                break
            if answer == "u" and last:
                at, last = last[0], None
                continue
            if isinstance(answer, tuple):
                show(f"  = {answer[1] or answer[0]}")
                save()
                last = (at, answer)
            at += 1
    except (KeyboardInterrupt, EOFError):
        pass
    finally:
        save()
    if saved:
        name = os.path.relpath(path)
        note(f"\nlabels saved: {saved}. To teach them to the router: reach learn {name}")


def _ask(item: Item, router: Router, undo: str) -> Label | str:
    """A label, or the key for skip, undo or quit."""
    show(f"\n  {one_line(item.row.query, 600)}\n")
    registry, offered = router.registry, {each.agent: each for each in item.candidates}
    likely = (*offered, item.row.hint, item.row.expected_agent, *registry.agents)
    names = [name for name in dict.fromkeys(likely) if name and name in registry.agents]
    agents = dict(zip(_DIGITS, names, strict=False))
    for key, name in agents.items():
        confidence = f"{offered[name].confidence:.2f}" if name in offered else ""
        about = one_line(registry.agents[name].description, 36)
        show(f"  {key} {name:<24} {confidence:>4}  {about}".rstrip())
    show(f"  n no agent   / type a name   s skip   {'u undo   ' if undo else ''}q quit")
    while True:
        key = _key(f"{''.join(agents)}n/sq{undo}")
        if key == "n":
            return NO_AGENT, None
        if key != "/" and key not in agents:
            return key
        if agent := agents.get(key) or _typed(list(registry.agents)):
            return agent, _capability(agent, likeliest_capabilities(router, item, agent))


def _capability(agent: str, ids: Sequence[str]) -> str | None:
    if len(ids) == 1:
        return ids[0]
    listed = dict(zip(_DIGITS, ids, strict=False))
    show("\n".join(f"      {key} {id}" for key, id in listed.items()))
    show(f"      Enter {agent} as a whole   / type a name")
    while (key := _key(f"{''.join(listed)}/{_ENTER}")) not in _ENTER:
        if chosen := listed.get(key) or _typed(ids):
            return chosen
    return None


def _key(allowed: str) -> str:
    while True:
        key = typer.getchar().lower()
        if len(key) == 1 and key in allowed:
            return key


def _typed(names: Sequence[str]) -> str | None:
    """The name that was typed, or the only one that holds it."""
    typed = input("  name: ").strip().lower()
    fits = [name for name in names if name.lower() == typed]
    fits = fits or [name for name in names if typed in name.lower()]
    if len(fits) == 1:
        return fits[0]
    advice = ", ".join(fits) or did_you_mean(typed, names) or "there is no such name"
    show(f"  {one_line(advice, 600)} (press / to type again)")
    return None
