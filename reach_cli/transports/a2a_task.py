"""Follows an A2A task to its end, and makes a reply of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson

from reach_cli.core.errors import CallFailed
from reach_cli.core.reply import Attachment, Reply, TextSink
from reach_cli.transports.shapes import excerpt

_ASKING = ("TASK_STATE_INPUT_REQUIRED", "TASK_STATE_AUTH_REQUIRED")
_COMPLETED = "TASK_STATE_COMPLETED"
_GIVEN_UP = ("TASK_STATE_FAILED", "TASK_STATE_CANCELED", "TASK_STATE_REJECTED")


@dataclass
class Part:
    text: str | None = None
    data: Any = None
    url: str | None = None
    mediaType: str = ""
    filename: str = ""


@dataclass
class Said:
    parts: list[Part] = field(default_factory=list)
    contextId: str = ""


@dataclass
class Artifact:
    artifactId: str = ""
    parts: list[Part] = field(default_factory=list)


@dataclass
class Status:
    state: str
    message: Said | None = None


@dataclass
class Task:
    id: str
    status: Status
    contextId: str = ""
    artifacts: list[Artifact] = field(default_factory=list)


@dataclass
class StatusUpdate:
    taskId: str
    status: Status
    contextId: str = ""


@dataclass
class ArtifactUpdate:
    artifact: Artifact
    append: bool = False


@dataclass
class Result:
    task: Task | None = None
    message: Said | None = None
    statusUpdate: StatusUpdate | None = None
    artifactUpdate: ArtifactUpdate | None = None


class Progress:
    """`shown` names the artifacts of this task that an earlier turn already gave the user."""

    def __init__(self, peer: str, shown: Collection[str], on_text: TextSink | None) -> None:
        self._peer = peer
        self._shown = shown
        self._on_text = on_text
        self._task = Task("", Status(""))
        self._artifacts: dict[str, list[Part]] = {}
        self._streaming: str | None = None
        self.begun = False
        self.working = False
        self.settled = False

    def add(self, result: Result) -> None:
        self.working, self.begun = self.begun, True
        if result.message:
            self._task = Task("", Status(_COMPLETED, result.message), result.message.contextId)
        if result.task:
            self._task = result.task
            for artifact in result.task.artifacts:
                if artifact.artifactId not in self._shown:
                    self._artifacts[artifact.artifactId] = artifact.parts
        if update := result.statusUpdate:
            self._task = Task(update.taskId, update.status, update.contextId)
        if result.artifactUpdate:
            self._grow(result.artifactUpdate)
        # A stream that continues a task may open with the task as it stood, still asking.
        state = self._task.status.state
        self.settled = state in (_COMPLETED, *_GIVEN_UP) or (state in _ASKING and bool(update))

    def reply(self) -> Reply:
        task, status = self._task, self._task.status
        said = status.message.parts if status.message else []
        asking = status.state in _ASKING
        if not asking and status.state != _COMPLETED:
            state = excerpt(status.state).removeprefix("TASK_STATE_").lower() or "unfinished"
            why = f": {excerpt(_text(said))}" if said else ""
            raise CallFailed(
                f"{self._peer} left its task {state}{why}", passing=status.state not in _GIVEN_UP
            )
        texts = [text for parts in self._artifacts.values() if (text := _text(parts))]
        if (asking or not texts) and _text(said):
            texts.append(_text(said))
        kept: dict[str, Any] = {"context_id": task.contextId}
        if asking:
            kept |= {"task_id": task.id, "artifact_ids": [*self._shown, *self._artifacts]}
        parts = [part for parts in (*self._artifacts.values(), said) for part in parts]
        attachments = tuple(_attachment(part, part.url) for part in parts if part.url)
        return Reply("\n\n".join(texts), attachments, need_followup=asking, state=kept)

    def _grow(self, update: ArtifactUpdate) -> None:
        name, parts = update.artifact.artifactId, update.artifact.parts
        replaced = name in self._artifacts and not update.append
        if replaced:
            self._artifacts[name] = list(parts)
        else:
            self._artifacts.setdefault(name, []).extend(parts)
        if self._on_text and not replaced and (piece := _text(parts)):
            self._on_text(piece if self._streaming in (None, name) else f"\n\n{piece}")
            self._streaming = name


def _text(parts: Iterable[Part]) -> str:
    return "".join(
        part.text or ("" if part.data is None else orjson.dumps(part.data).decode())
        for part in parts
    )


def _attachment(part: Part, url: str) -> Attachment:
    if part.mediaType.startswith("image/"):
        return Attachment("image", part.filename, url=url, image_url=url)
    return Attachment("link_card", part.filename, url=url)
