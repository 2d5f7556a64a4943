"""What differs between two registries, of the things that routing reads."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from reach_cli.config.agent import Agent, Capability
from reach_cli.config.declaration import Declaration
from reach_cli.config.examples import all_texts
from reach_cli.config.registry import Registry
from reach_cli.core.place import Place

LESSONS = ("example", "alias", "out-of-scope text", "description", "capability", "exclusion")
"""The kinds whose text the model learns from."""

_SETTINGS = ("threshold", "access policy", "model", "strategy", "description")


@dataclass(frozen=True, slots=True, eq=False)
class Edit:
    kind: str
    agent: str | None
    """NO_AGENT for what is out of scope; None for what concerns every agent."""
    text: str
    declaration: Declaration
    path: tuple[str | int, ...] = ()
    change: Literal["added", "removed", "changed"] = "added"

    @property
    def place(self) -> Place:
        """In the base's files for what was removed, else in the working ones."""
        return self.declaration.place(*self.path)


def edits_between(base: Registry, head: Registry, renames: Mapping[str, str]) -> list[Edit]:
    """Renamed agents have their new names, on both sides."""
    before, after = _by_content(base, renames), _by_content(head, {})
    added = [edit for key, edit in after.items() if key not in before]
    removed = [edit for key, edit in before.items() if key not in after]
    changed = {_slot(edit) for edit in added} & {_slot(edit) for edit in removed} - {None}
    return [
        *(replace(edit, change="changed") if _slot(edit) in changed else edit for edit in added),
        *(replace(edit, change="removed") for edit in removed if _slot(edit) not in changed),
    ]


def _slot(edit: Edit) -> tuple[object, ...] | None:
    """For what has one value, so that a new one replaces the old."""
    return _where(edit) if edit.kind in _SETTINGS else None


def _where(edit: Edit) -> tuple[object, ...]:
    return (edit.kind, edit.agent, getattr(edit.declaration, "id", None))


def _by_content(registry: Registry, renames: Mapping[str, str]) -> dict[tuple[object, ...], Edit]:
    parts = _parts(registry, lambda name: renames.get(name, name))
    return {(*_where(part), part.text): part for part in parts}


def _parts(registry: Registry, now: Callable[[str], str]) -> Iterator[Edit]:
    routing = registry.settings.routing
    semantic = routing.semantic
    yield Edit("strategy", None, routing.strategy, routing, ("strategy",))
    yield Edit("model", None, semantic.embedding_model, semantic, ("embedding_model",))
    yield Edit("threshold", None, str(semantic.threshold), semantic, ("threshold",))
    for rule in routing.rules:
        owner = rule.agent and now(rule.agent)
        yield Edit("rule", owner, _in_short(rule.model_copy(update={"agent": owner})), rule)
    for each in all_texts(registry):
        yield Edit(each.kind, now(each.agent), each.text, each.holder, (each.field, each.position))
    for agent in registry.agents.values():
        name = now(agent.name)
        yield Edit("agent", name, name, agent, ("name",))
        allowed = agent.access_policy.allowed_callers
        callers = "everyone" if allowed is None else ", ".join(map(now, allowed))
        yield Edit("access policy", name, callers, agent, ("access_policy",))
        if agent.threshold is not None:
            yield Edit("threshold", name, str(agent.threshold), agent, ("threshold",))
        for index, text in enumerate(agent.excludes):
            yield Edit("exclusion", name, text, agent, ("excludes", index))
        for capability in agent.capabilities:
            yield Edit("capability", name, capability.id, capability, ("id",))
        parts: list[Agent | Capability] = [agent, *agent.capabilities]
        for described in parts:
            if described.description:
                yield Edit("description", name, described.description, described, ("description",))


def _in_short(rule: Declaration) -> str:
    fields = rule.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
    return "; ".join(
        f"{name}: {', '.join(value) if isinstance(value, list) else value}"
        for name, value in fields.items()
    )
