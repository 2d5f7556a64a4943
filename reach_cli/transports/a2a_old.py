"""A2A 0.3, which many agents still speak, put into and out of the forms of 1.0."""

import re
from typing import Any

UNSUPPORTED = -32004
METHODS = {"SendMessage": "message/send", "SendStreamingMessage": "message/stream"}
_REFUSAL = re.compile("^Streaming is not supported|^Task .* is in terminal state")
_KINDS = {
    "task": "task",
    "message": "message",
    "status-update": "statusUpdate",
    "artifact-update": "artifactUpdate",
}


def old_params(message: dict[str, Any]) -> dict[str, Any]:
    parts = [_old_part(part) for part in message["parts"]]
    return {
        "message": {**message, "kind": "message", "role": "user", "parts": parts},
        "configuration": {"blocking": True},
    }


def _old_part(part: dict[str, Any]) -> dict[str, Any]:
    if "text" in part:
        return {"kind": "text", **part}
    names = {"raw": "bytes", "url": "uri", "mediaType": "mimeType", "filename": "name"}
    return {"kind": "file", "file": {names[name]: value for name, value in part.items()}}


def new_envelope(envelope: Any) -> Any:
    """What is not as 0.3 has it stays as it is, for the shape check to name."""
    match envelope:
        case {"result": {"kind": str(kind)} as result} if kind in _KINDS:
            return {"result": {_KINDS[kind]: _new(result)}}
        # The 0.3 SDK gives these two refusals general codes.
        case {"error": {"code": -32602 | -32603, "message": str(words)}} if _REFUSAL.search(words):
            return {"error": {"code": UNSUPPORTED, "message": words}}
        case _:
            return envelope


def _new(value: Any) -> Any:
    match value:
        case list():
            return [_new(item) for item in value]
        case {"kind": "file", "file": dict(file)}:
            names = {"uri": "url", "mimeType": "mediaType", "name": "filename"}
            return {new: file[old] for old, new in names.items() if file.get(old)}
        case {"kind": "data"}:
            return value
        case {"state": str(state)} if not state.startswith("TASK_STATE_"):
            return _new({**value, "state": f"TASK_STATE_{state.upper().replace('-', '_')}"})
        case dict():
            return {name: _new(item) for name, item in value.items() if item is not None}
        case _:
            return value
