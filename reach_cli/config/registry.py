"""Every declaration of a project, loaded and frozen."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import orjson

from reach_cli.config.agent import Agent
from reach_cli.config.settings import Settings
from reach_cli.config.tool import Tool
from reach_cli.config.workflow import Workflow


@dataclass(frozen=True, eq=False)
class Registry:
    root: Path
    """The project's folder. Paths in `files` and in every Place are relative to it."""
    files: Mapping[str, str]
    settings: Settings
    declared_agents: tuple[Agent, ...]
    """As written, duplicates included; `agents` has them by name."""
    declared_tools: tuple[Tool, ...] = ()
    declared_workflows: tuple[Workflow, ...] = ()

    @cached_property
    def version(self) -> str:
        content = orjson.dumps(sorted(self.files.items()))
        return hashlib.blake2b(content, digest_size=6).hexdigest()

    @cached_property
    def agents(self) -> Mapping[str, Agent]:
        return {agent.name: agent for agent in self.declared_agents}

    @cached_property
    def tools(self) -> Mapping[str, Tool]:
        return {tool.name: tool for tool in self.declared_tools}

    @cached_property
    def workflows(self) -> Mapping[str, Workflow]:
        return {workflow.name: workflow for workflow in self.declared_workflows}

    @cached_property
    def owners(self) -> Mapping[str, tuple[Agent, ...]]:
        """Each capability's agents, cheapest first. More than one is a pool."""
        owners: dict[str, tuple[Agent, ...]] = {}
        for agent in sorted(self.agents.values(), key=lambda agent: agent.cost_rank or 0):
            for capability in agent.capabilities:
                owners[capability.id] = (*owners.get(capability.id, ()), agent)
        return owners
