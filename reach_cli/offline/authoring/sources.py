"""Reads a file or URL that is to be imported, as plain values."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson

from reach_cli.config.discovery import SUFFIXES
from reach_cli.config.document import read_yaml
from reach_cli.config.project import read_file
from reach_cli.config.validation import InvalidFiles
from reach_cli.core import bounds
from reach_cli.core.decoding import decode
from reach_cli.core.errors import Invalid, ReachError, TooLarge
from reach_cli.core.nesting import too_deep
from reach_cli.core.place import Place
from reach_cli.core.secrets import redact

_CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """How messages and the new files' comments call it."""
    content: Any
    url: str | None = None

    def fault(self, problem: str, help: str | None = None) -> Invalid:
        return Invalid(f"{self.name}: {problem}", help=help)

    def text(self, fields: dict[str, Any], key: str, *, of: str | None = None) -> str:
        """A field's text. `of` says what `fields` is, if it must have that field."""
        value = fields.get(key)
        if isinstance(value, dict | list):
            raise self.fault(f'"{key}" must be text')
        text = "" if value is None else str(value).strip()
        if of and not text:
            raise self.fault(f'{of} has no "{key}"')
        return text

    def texts(self, fields: dict[str, Any], key: str) -> list[str]:
        value = fields.get(key) or []
        items = value if isinstance(value, list) else [value]
        return [self.text({key: item}, key) for item in items]

    def objects(self, value: Any, what: str) -> list[dict[str, Any]]:
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise self.fault(f"{what} must be a list of objects")
        return value


def read_source(location: str) -> Source:
    if re.match("https?://", location, re.IGNORECASE):
        name = redact(location)
        return Source(name, _parse(decode(_download(location), name).text, name), location)
    path = Path(location)
    if path.is_dir():
        raise Invalid(f"{path} is a folder", help=f"name its files, as in {path / '*.json'}")
    return Source(path.name, _parse(read_file(path, location).text, location))


def _parse(text: str, name: str) -> Any:
    if not text.strip():
        raise Invalid(f"{name} is empty")
    suffix = Path(name).suffix.lower()
    if suffix in SUFFIXES or (suffix != ".json" and not text.lstrip().startswith(("{", "["))):
        documents, problems = read_yaml(text, name)
        if problems and suffix in SUFFIXES:
            raise InvalidFiles(problems)
        return documents[0] if len(documents) == 1 else documents
    try:
        content = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        place = Place(name, error.lineno, error.colno)
        help = "remove any comment, code fence or trailing comma; for a log: reach init --from-log"
        raise Invalid(f"not valid JSON: {error.msg}", place=place, help=help) from None
    if too_deep(content):
        raise TooLarge(f"{name} is nested more than {bounds.JSON_DEPTH} levels deep")
    return content


def _download(url: str) -> bytes:
    """The document there, or the card of the agent that lives there."""
    import httpx

    try:
        parts = urlsplit(url)
        below = [parts._replace(path=parts.path.rstrip("/") + it).geturl() for it in _CARD_PATHS]
        is_file = parts.path.lower().endswith((".json", ".yaml", ".yml"))
        for candidate in [url] if is_file else [*below, url]:
            with httpx.stream("GET", candidate, follow_redirects=True, timeout=10) as response:
                if response.is_success:
                    return _bounded(response.iter_bytes(), url)
        reason = f"it answered {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        reason = str(error) or type(error).__name__
    help = "check the URL, or download the file and import that"
    raise ReachError(f"cannot fetch {url}: {reason}", help=help)


def _bounded(pieces: Iterable[bytes], url: str) -> bytes:
    content = bytearray()
    deadline = time.monotonic() + bounds.REQUEST_SECONDS
    for piece in pieces:
        content += piece
        if len(content) > bounds.REPLY_BYTES or time.monotonic() > deadline:
            limits = f"{bounds.REPLY_BYTES // bounds.MIB} MiB or {bounds.REQUEST_SECONDS} s"
            raise TooLarge(f"{url} runs past {limits}", help="download it, and import the file")
    return bytes(content)
