"""What a session remembers: recent turns, a summary of older ones, and facts."""

import re
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

import orjson
from pydantic import TypeAdapter

from reach_cli.config.settings import Sessions
from reach_cli.core import bounds
from reach_cli.core.decision import Conversation
from reach_cli.core.reply import Reply
from reach_cli.store.records.sessions import StoredSession

_KEPT_CHARACTERS = 8000
_LINE_CHARACTERS = 120
_EXTRACTED_LINES = 12
_FIRST_SENTENCE = re.compile(r".*?(?:[。！？]|[.!?](?=\s)|$)")


@dataclass
class Memory:
    recent: list[tuple[str, str]] = field(default_factory=list)
    """(message, answer) pairs, oldest first."""
    written_summary: str = ""
    extracts: list[tuple[int, str]] = field(default_factory=list)
    """A numbered line for each older turn that the written summary does not cover."""
    folded: int = 0
    """How many turns have left `recent`."""
    facts: dict[str, Any] = field(default_factory=dict)
    unfilled_slots: list[str] = field(default_factory=list)
    agent_state: dict[str, dict[str, Any]] = field(default_factory=dict)
    conversation: Conversation = Conversation()  # noqa: RUF009 - it is frozen
    offered_for: str = ""
    """The message that the conversation's suggestions were made for."""
    updated_at: float = 0.0

    @classmethod
    def recalled(cls, stored: StoredSession, now: float, settings: Sessions) -> "Memory":
        """The stored memory as it stands at `now`."""
        memory = cls() if stored.memory is None else cls._aged(stored.memory, stored, now, settings)
        for line in stored.late_answers.split("\n")[:-1]:
            memory.add(*orjson.loads(line))
        return memory

    @classmethod
    def _aged(cls, saved: str, stored: StoredSession, now: float, settings: Sessions) -> "Memory":
        memory = _adapter().validate_python(orjson.loads(saved))
        idle = now - memory.updated_at
        if idle > settings.keep_summary and not stored.held_by:
            return cls(folded=memory.folded)
        if stored.summary:
            covered, text = orjson.loads(stored.summary)
            later = [line for line in memory.extracts if line[0] > covered]
            # One that covers nothing of this memory has outlived the turns that it was made of.
            if memory.written_summary or later != memory.extracts:
                memory.written_summary, memory.extracts = text, later
        if idle > settings.keep_recent:
            memory.fold(keep=0)
            memory.conversation, memory.offered_for, memory.agent_state = Conversation(), "", {}
        return memory

    @property
    def summary(self) -> str:
        return "\n".join(filter(None, [self.written_summary, *(line for _, line in self.extracts)]))

    @property
    def history(self) -> list[dict[str, str]]:
        return [
            {"role": role, "content": content}
            for pair in self.recent
            for role, content in zip(("user", "assistant"), pair, strict=True)
            if content
        ]

    def add(self, message: str, answer: str) -> None:
        self.recent.append((message[:_KEPT_CHARACTERS], answer[:_KEPT_CHARACTERS]))

    def learn(self, agent: str, reply: Reply) -> None:
        for name, value in reply.facts.items():
            self.facts.pop(name, None)
            if value is not None:
                self.facts[name] = value
        if reply.facts:
            self.facts = _newest(self.facts)
        unfilled = reply.unfilled_slots or self.unfilled_slots
        self.unfilled_slots = [slot for slot in unfilled if slot not in self.facts]
        self.agent_state.pop(agent, None)
        if reply.state:
            self.agent_state[agent] = reply.state

    def fold(self, keep: int) -> list[tuple[str, str]]:
        """Move all but the last `keep` turns into the summary, and give those moved."""
        moved = self.recent[: max(0, len(self.recent) - keep)]
        del self.recent[: len(moved)]
        for message, answer in moved:
            self.folded += 1
            self.extracts.append((self.folded, extract(message, answer)))
        # The opening turns usually say what the conversation is about, so they stay.
        del self.extracts[2 : max(2, len(self.extracts) - _EXTRACTED_LINES + 2)]
        return moved

    def dumps(self) -> str:
        return orjson.dumps(self).decode()


def _newest(facts: dict[str, Any]) -> dict[str, Any]:
    kept, room = [], bounds.REMEMBERED_BYTES
    for entry in islice(reversed(facts.items()), bounds.REMEMBERED_ENTRIES):
        if (size := len(orjson.dumps(entry))) <= room:
            kept.append(entry)
            room -= size
    return dict(reversed(kept))


def extract(message: str, answer: str) -> str:
    """One line for a turn: the start of the message, and of the answer's first sentence."""
    asked, said = (" ".join(text[: _LINE_CHARACTERS * 2].split()) for text in (message, answer))
    sentence = _FIRST_SENTENCE.match(said)
    parts = (("user", asked), ("assistant", sentence[0] if sentence else said))
    return " ".join(f"{role}: {text[:_LINE_CHARACTERS]}" for role, text in parts if text)


@cache
def _adapter() -> TypeAdapter[Memory]:
    return TypeAdapter(Memory)
