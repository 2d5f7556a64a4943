"""Matches a row's labels to the agents and capabilities that exist."""

from collections.abc import Sequence
from functools import lru_cache

from reach_cli.config.names import means_no_agent
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.errors import did_you_mean
from reach_cli.core.text import bare
from reach_cli.offline.logs.row import BadRow, LogRow


class UnknownLabel(BadRow):
    pass


def _by_spelling(names: Sequence[str]) -> dict[str, str]:
    """Each name as it is, and without case or punctuation where that fits only one."""
    alike: dict[str, set[str]] = {}
    for name in names:
        alike.setdefault(bare(name), set()).add(name)
    loose = {folded: found.pop() for folded, found in alike.items() if len(found) == 1}
    return loose | {name: name for name in names}


class Labels:
    def __init__(self, registries: Sequence[Registry]) -> None:
        self._owners: dict[str, list[str]] = {}
        for registry in registries:
            for capability, agents in registry.owners.items():
                self._owners.setdefault(capability, []).extend(agent.name for agent in agents)
        self._names = sorted({name for registry in registries for name in registry.agents})
        self._agents = _by_spelling(self._names)
        self._capabilities = _by_spelling(list(self._owners))
        self._resolved = lru_cache(maxsize=65_536)(self._resolve)

    def check(self, row: LogRow) -> str | None:
        """Respell the labels as the registry has them; gives a remark if one had to go."""
        agent, capability, problem = self._resolved(row.expected_agent, row.expected_capability)
        if problem and agent is None:
            raise UnknownLabel(problem)
        row.expected_agent, row.expected_capability = agent, capability
        return problem

    def _resolve(
        self, typed_agent: str | None, typed_capability: str | None
    ) -> tuple[str | None, str | None, str | None]:
        agent, capability = _find(typed_agent, self._agents), None
        if typed_agent and agent is None:
            if means_no_agent(typed_agent):
                return NO_AGENT, None, None
            # People label with the capability as often as with its agent.
            if (capability := _find(typed_agent, self._capabilities)) is None:
                advice = did_you_mean(typed_agent, [*self._names, NO_AGENT])
                advice = advice or f'use an agent\'s name, or "{NO_AGENT}" for no agent'
                return None, None, f'no agent is called "{typed_agent}"; {advice}'
        elif typed_capability and not means_no_agent(typed_capability):
            capability = _find(typed_capability, self._capabilities)
            if capability is None:
                advice = did_you_mean(typed_capability, self._owners) or "it is ignored"
                return agent, None, f'no capability is called "{typed_capability}"; {advice}'
        if capability is None:
            return agent, None, None
        if agent and agent not in self._owners[capability]:
            return agent, None, f'"{capability}" is not a capability of "{agent}"; it is ignored'
        return agent or self._owners[capability][0], capability, None


def _find(typed: str | None, spellings: dict[str, str]) -> str | None:
    return spellings.get(typed) or spellings.get(bare(typed)) if typed else None
