"""An OpenAI-compatible embeddings endpoint."""

import hashlib
import time
from collections.abc import Sequence

import httpx
import numpy as np
import orjson

from reach_cli.core.errors import CallFailed
from reach_cli.core.secrets import redact
from reach_cli.routing.arrays import Floats, unit

# The smallest limit among common servers.
_TEXTS_PER_CALL = 32
_TIMEOUT = httpx.Timeout(30, connect=3)
_PASSING = {408, 429, 500, 502, 503, 504}
_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 20
_WAYS_OUT = (
    "check routing.semantic.api_base, api_key and embedding_model; "
    "or route without the endpoint: --model none"
)


class RemoteEncoder:
    def __init__(self, name: str, api_base: str, api_key: str | None) -> None:
        self.name = name
        self._url = f"{api_base.rstrip('/')}/embeddings"
        self.identity = hashlib.blake2b(f"{self._url} {name}".encode(), digest_size=8).hexdigest()
        headers = {"authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT)

    def encode(self, texts: Sequence[str]) -> Floats:
        starts = range(0, len(texts), _TEXTS_PER_CALL)
        vectors = np.vstack([self._embed(texts[at : at + _TEXTS_PER_CALL]) for at in starts])
        return unit(vectors)[:, None].astype(np.float16)

    def _embed(self, texts: Sequence[str]) -> Floats:
        # OpenAI refuses an empty input.
        response = self._post({"model": self.name, "input": [text or "." for text in texts]})
        try:
            items = sorted(
                orjson.loads(response.content)["data"], key=lambda at: at.get("index", 0)
            )
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise self._failure("did not answer with one `data[].embedding` for each text")
        return vectors

    def _post(self, body: dict[str, object]) -> httpx.Response:
        for pause in (*_PAUSES, None):
            try:
                response = self._client.post(self._url, json=body)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise self._failure(f"could not be reached: {error}") from None
            if response.status_code not in _PASSING or pause is None:
                break
            asked = response.headers.get("retry-after", "")
            time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
        if not response.is_success:
            raise self._failure(f"answered {response.status_code}: {redact(response.text)[:200]}")
        return response

    def _failure(self, what: str) -> CallFailed:
        return CallFailed(redact(f"the embeddings endpoint {self._url} {what}"), help=_WAYS_OUT)
