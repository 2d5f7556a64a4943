"""Turns other tools' files into files of a project."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reach_cli.config.discovery import AGENTS, TOOLS, Layout
from reach_cli.config.editing import append_items
from reach_cli.config.names import is_agent_name, slug
from reach_cli.config.project import read_files, read_project, save_files, settings_path
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Diagnostic
from reach_cli.core.errors import Conflict, Invalid
from reach_cli.core.text import bare
from reach_cli.lint.run import lint
from reach_cli.offline.authoring.a2a_cards import add_card, is_card
from reach_cli.offline.authoring.drafts import Drafts, distinct, unused
from reach_cli.offline.authoring.intents import (
    IntentAgents,
    is_rasa,
    is_routes,
    rasa_intents,
    route_intents,
)
from reach_cli.offline.authoring.new_files import Written, refuse_to_replace, write_files
from reach_cli.offline.authoring.sources import Source, read_source
from reach_cli.offline.authoring.tool_lists import ToolOptions, add_tools, is_tool_list

_KINDS = "an A2A card, Rasa NLU data, semantic-router routes or a list of tools"


def read_drafts(locations: Sequence[str], agent: str | None, tools: ToolOptions) -> Drafts:
    if agent is not None and not is_agent_name(agent):
        raise Invalid(f'"{agent}" cannot be an agent\'s name', help="use letters, digits, _ and -")
    drafts = Drafts()
    intents = IntentAgents(drafts, agent)
    for source in map(read_source, dict.fromkeys(locations)):
        if is_card(source.content):
            add_card(source, drafts, agent)
        elif is_rasa(source.content):
            intents.add(rasa_intents(source, drafts.notes), source)
        elif is_routes(source.content):
            intents.add(route_intents(source, drafts.notes), source)
        elif is_tool_list(source.content):
            add_tools(source, drafts, tools)
        else:
            raise _of_another_kind(source)
    if not (drafts.agents or drafts.tools or drafts.out_of_scope):
        raise Invalid(f"there is nothing to import in {', '.join(locations)}")
    return drafts


def _of_another_kind(source: Source) -> Invalid:
    keys: Mapping[str, Any] = source.content if isinstance(source.content, dict) else {}
    help = "for a labelled query log: reach init --from-log"
    if "openapi" in keys or "swagger" in keys:
        help = "it is an OpenAPI document: declare the operations that you need in tools/"
    elif "mcpServers" in keys:
        help = "it lists MCP servers: import a server's answer to tools/list"
    elif keys.keys() & {"stories", "rules", "intents", "responses", "pipeline"}:
        help = "of a Rasa project, import the files that have an `nlu:` key"
    elif "name" in keys:
        help = 'an A2A card has "skills", and "url" or "supportedInterfaces"'
    return Invalid(f"{source.name} is not {_KINDS}", help=help)


def import_drafts(drafts: Drafts, config: Path, *, force: bool, dry_run: bool) -> Written:
    """Writes everything or, if that would break the project or replace a file, nothing."""
    before, faults = read_project(config) if config.exists() else read_files(config.resolve(), {})
    new = _place(drafts, before)
    if not force:
        refuse_to_replace(before.root, new, "or give the agent another name with --agent")
    edited = _with_out_of_scope(before, drafts.out_of_scope)
    after = read_files(before.root, {**before.files, **new, **edited})
    known = {(each.code, each.message) for each in lint(before, faults, warnings=False)}
    found = lint(*after, warnings=False)
    if errors := [it for it in found if (it.code, it.message) not in known]:
        raise _would_break(errors)
    if not dry_run:
        save_files(before, edited)
        write_files(before.root, new)
    return Written(before.root, new | edited, drafts.notes)


def _place(drafts: Drafts, registry: Registry) -> dict[str, str]:
    layout = Layout.of(registry.root, registry.settings)
    # Making agents/ in a bare folder would hide the agents that are there.
    is_new = layout.agents == layout.root and not registry.declared_agents
    folder = layout.root / AGENTS if is_new and layout.root.name != AGENTS else layout.agents
    files: dict[str, str] = {}
    for home, declared, drafted in (
        (folder, registry.agents, drafts.agents),
        (layout.root / TOOLS, registry.tools, drafts.tools),
    ):
        stems = {"reach"}
        sharing = Counter(each.place().path for each in declared.values())
        for draft in drafted:
            stems.add(stem := unused(slug(draft.name) or "unnamed", stems))
            path = layout.name_of(home / f"{stem}.yaml")
            # Importing again replaces the earlier file, wherever it was moved.
            if draft.name in declared and sharing[declared[draft.name].place().path] == 1:
                path = declared[draft.name].place().path
            elif sharing[path]:
                path = layout.name_of(home / f"{stem}_imported.yaml")
            files[path] = draft.to_yaml()
    return files


def _with_out_of_scope(registry: Registry, texts: Sequence[str]) -> dict[str, str]:
    listed = {bare(text) for text in registry.settings.routing.out_of_scope}
    more = [text for text in distinct(texts) if bare(text) not in listed]
    if not more:
        return {}
    path = settings_path(registry)
    return {path: append_items(registry.files.get(path, ""), ("routing", "out_of_scope"), more)}


def _would_break(errors: Sequence[Diagnostic]) -> Conflict:
    listed = "".join(f"\n  {error.place.path}: {error.code} {error.message}" for error in errors)
    return Conflict(
        f"nothing was written, because the project would have errors:{listed}",
        help="mend the source, or import into an empty folder with -c",
    )
