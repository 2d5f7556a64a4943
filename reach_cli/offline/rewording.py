"""Changes to rules and examples, made to a project's files with their comments kept.

A change names what it replaces rather than where that stands, so it can be tried again on a
registry that somebody else has edited meanwhile.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from reach_cli.config.declaration import Declaration, Probability
from reach_cli.config.editing import KeyPath, add_examples, append_items, set_value
from reach_cli.config.project import settings_path
from reach_cli.config.registry import Registry
from reach_cli.config.routing import Rule
from reach_cli.core.errors import Conflict, Invalid, NotFound

_MOST_CHANGES = 200
_RULES = ("routing", "rules")

Text = Annotated[str, StringConstraints(pattern=r"\S", max_length=2000)]


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Conditions(_Fields):
    caller: list[Text] = []
    channel: list[Text] = []
    tenant: list[Text] = []
    metadata: dict[str, list[str]] = {}


class RuleFields(_Fields):
    """A rule as in reach.yaml."""

    name: str | None = None
    keywords: list[str] = []
    pattern: str | None = None
    when: Conditions | None = None
    agent: str | None = None
    capability: str | None = None
    priority: int = Field(0, gt=-(2**53), lt=2**53)

    @classmethod
    def of(cls, rule: Rule) -> "RuleFields":
        return cls.model_validate(rule.model_dump(mode="json"))


class RuleChange(_Fields):
    before: RuleFields | None = Field(None, description="Absent for a new rule.")
    after: RuleFields | None = Field(None, description="Absent to remove the rule.")


class TextsChange(_Fields):
    field: Literal["examples", "aliases", "excludes", "out_of_scope"]
    agent: str | None = Field(None, description="Absent for `out_of_scope`.")
    capability: str | None = Field(None, description="For the examples of one capability.")
    add: list[Text] = []
    remove: list[str] = []


class Changes(_Fields):
    texts: list[TextsChange] = Field([], max_length=_MOST_CHANGES)
    rules: list[RuleChange] = Field([], max_length=_MOST_CHANGES)
    threshold: Probability | None = None


def reworded_files(registry: Registry, changes: Changes) -> dict[str, str]:
    """The new text of each file that the changes touch."""
    lists = [(change.field, change.agent, change.capability) for change in changes.texts]
    if len(set(lists)) < len(lists):
        raise Invalid("texts: one list is named twice", help="put its changes together")
    settings = settings_path(registry)
    files = {settings: "", **registry.files}
    for change in changes.texts:
        path = settings if change.field == "out_of_scope" else _file_of(registry, change.agent)
        files[path] = _with_texts(files[path], registry, change)
    files[settings] = _with_rules(files[settings], registry.settings.routing.rules, changes.rules)
    if changes.threshold not in (None, registry.settings.routing.semantic.threshold):
        at = ("routing", "semantic", "threshold")
        files[settings] = set_value(files[settings], at, changes.threshold)
    return {path: text for path, text in files.items() if text != registry.files.get(path, "")}


def _file_of(registry: Registry, agent: str | None) -> str:
    if agent is None or agent not in registry.agents:
        raise NotFound(f'there is no agent "{agent}"', help="name the list's owner in `agent`")
    return registry.agents[agent].place().path


def _holder(registry: Registry, change: TextsChange) -> tuple[Declaration, KeyPath, int]:
    """What has the list, the path to that, and which of its file's documents it is in."""
    if change.field == "out_of_scope":
        return registry.settings.routing, ("routing",), 0
    agent, file = registry.agents[change.agent or ""], _file_of(registry, change.agent)
    in_file = [each.name for each in registry.declared_agents if each.place().path == file]
    document = in_file.index(agent.name)
    if change.capability is None:
        return agent, (), document
    for index, capability in enumerate(agent.capabilities):
        if capability.id == change.capability and change.field == "examples":
            return capability, ("capabilities", index), document
    raise NotFound(f'agent "{agent.name}" has no {change.field} for "{change.capability}"')


def _with_texts(text: str, registry: Registry, change: TextsChange) -> str:
    holder, path, document = _holder(registry, change)
    path, had, removed = (*path, change.field), getattr(holder, change.field), set(change.remove)
    kept = [each for each in had if each not in removed]
    if len(kept) < len(had):
        text = set_value(text, path, kept, document=document)
    known = set(kept)
    new = [each for each in dict.fromkeys(map(str.strip, change.add)) if each not in known]
    if change.agent and change.capability:
        # The capability may so far be a bare id.
        return add_examples(text, change.agent, change.capability, new)
    return append_items(text, path, new, document=document)


def _with_rules(text: str, rules: Sequence[Rule], changes: Sequence[RuleChange]) -> str:
    untouched: list[RuleFields | None] = [RuleFields.of(rule) for rule in rules]
    removed: set[int] = set()
    edited: list[tuple[int, RuleFields, RuleFields]] = []
    for change in changes:
        if change.after:
            _refuse_variables(change.after)
        if change.before is None:
            continue
        if change.before not in untouched:
            raise Conflict(
                "a rule that you changed has since been changed or removed by somebody else",
                help="undo your change to it, and look at the rule as it is now",
            )
        index = untouched.index(change.before)
        untouched[index] = None
        if change.after is None:
            removed.add(index)
        else:
            edited.append((index, change.before, change.after))
    if removed:
        kept = [rule.as_typed for index, rule in enumerate(rules) if index not in removed]
        text = set_value(text, _RULES, kept)
    for index, before, after in edited:
        place = (*_RULES, index - sum(gone < index for gone in removed))
        # Field by field, which keeps the comments inside the rule.
        was, now = _written(before), _written(after)
        for name in {**was, **now}:
            if was.get(name) != now.get(name):
                text = set_value(text, (*place, name), now.get(name, getattr(after, name)))
    added = [_written(each.after) for each in changes if each.after and not each.before]
    return append_items(text, _RULES, added)


def _written(rule: RuleFields) -> dict[str, Any]:
    return rule.model_dump(exclude_defaults=True)


def _refuse_variables(rule: RuleFields) -> None:
    """These fields would be filled from the server's environment, and then shown."""
    for name in ("name", "agent", "capability"):
        if "${" in (getattr(rule, name) or ""):
            raise Invalid(f"a rule's {name} cannot hold ${{", help="write the value itself")
