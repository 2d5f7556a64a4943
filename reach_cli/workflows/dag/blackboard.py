"""What the steps of one run share: versioned results, and facts that fade."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from reach_cli.config.workflow import INPUT, Step, Workflow
from reach_cli.core.workflow_run import Entry, StepStatus, WorkflowRun

_FADED = 1 / 8


class Blackboard:
    def __init__(self, workflow: Workflow, run: WorkflowRun, entries: Iterable[Entry]) -> None:
        self._workflow, self._run = workflow, run
        self._entries = list(entries)
        self.unsaved: list[Entry] = []

    def write(self, key: str, step: str, value: Any, now: float) -> int:
        version = 1 + max((e.version for e in self._entries if e.key == key), default=0)
        entry = Entry(key, version, step, self._run.steps[step].attempt, value, now)
        self._entries.append(entry)
        self.unsaved.append(entry)
        return version

    def _standing(self, reader: Step | None) -> list[Entry]:
        """Only what earlier steps wrote counts, so timing never decides what a step reads."""
        workflow = self._workflow
        return [
            entry
            for entry in self._entries
            if entry.key == INPUT
            or (
                not self._was_retried(entry)
                and (reader is None or entry.step in workflow.earlier[reader.id])
                and (reader is None or workflow.may_read(reader.id, entry.key))
            )
        ]

    def _was_retried(self, entry: Entry) -> bool:
        state = self._run.steps[entry.step]
        return state.attempt != entry.attempt or state.status is StepStatus.NOT_STARTED

    def newest(self, reader: Step | None = None) -> dict[str, Entry]:
        """The newest version of each key that a step may read, or else of every key."""
        return {entry.key: entry for entry in self._standing(reader)}

    def values(self, reader: Step | None = None) -> dict[str, Any]:
        return {key: entry.value for key, entry in self.newest(reader).items()}

    def facts_for(self, reader: Step, now: float) -> dict[str, Any]:
        """What an agent is told. Of another agent's result that is the text, and its facts fade."""
        told = {
            key: entry.value["text"] if self._is_reply(entry) else entry.value
            for key, entry in self.newest(reader).items()
        }
        return self._memory(reader, now) | told

    def _is_reply(self, entry: Entry) -> bool:
        writer = self._workflow.by_id.get(entry.step)
        return writer is not None and writer.kind == "agent" and writer.key == entry.key

    def _memory(self, reader: Step, now: float) -> dict[str, Any]:
        """Each statement of a fact adds to its weight, so what is said again stays longer."""
        facts: dict[str, Any] = {}
        weights: dict[str, float] = defaultdict(float)
        half_life = max(self._workflow.memory_half_life, 0.001)
        replies = filter(self._is_reply, self._standing(reader))
        for entry in sorted(replies, key=lambda entry: entry.written_at):
            weight = 0.5 ** (max(now - entry.written_at, 0) / half_life)
            for name, value in entry.value["facts"].items():
                weights[name] = weight + (weights[name] if facts.get(name) == value else 0)
                facts[name] = value
        return {
            n: value for n, value in facts.items() if value is not None and weights[n] >= _FADED
        }
