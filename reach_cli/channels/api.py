"""What the channels with an HTTP API share: calls, access tokens, and errors inside HTTP 200."""

import base64
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from yarl import URL

from reach_cli.channels.channel import A, CannotPush, Channel, Throttled
from reach_cli.channels.payload import text_at
from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Token
from reach_cli.core.message import File, scope_key
from reach_cli.core.secrets import redact
from reach_cli.resilience.response import BadStatus, Response


@dataclass(frozen=True, slots=True)
class Meaning:
    """What one of a platform's error codes says about the call."""

    kind: Literal["refused", "busy", "throttled", "token", "closed", "in_doubt"] = "refused"
    cure: str | None = None


BUSY, THROTTLED, STALE_TOKEN = Meaning("busy"), Meaning("throttled"), Meaning("token")
CLOSED, IN_DOUBT = Meaning("closed"), Meaning("in_doubt")


def refused(cure: str) -> Meaning:
    return Meaning(cure=cure)


class _StaleToken(CallFailed):
    pass


class ApiChannel(Channel[A]):
    default_api_base: ClassVar[str]
    codes: ClassVar[Mapping[str, Meaning]] = {}
    """The platform's error codes. Any other is a refusal."""

    @property
    def api_base(self) -> str:
        override = self.settings.api_base
        return override.get().rstrip("/") if override else self.default_api_base

    def error_in(self, body: Any) -> tuple[str, str] | None:
        """The code and the text of the error that a body reports."""
        return None

    def wait_asked(self, response: Response, body: Any) -> float | None:
        return response.retry_after

    async def call(self, method: str, path: str, **request: Any) -> Any:
        """The JSON of a successful answer. `path` may also be a whole URL."""
        return (await self.fetch(method, path, **request)).json()

    async def fetch(self, method: str, path: str, **request: Any) -> Response:
        url = self.api_base + path if path.startswith("/") else path
        request.setdefault("timeout", self.settings.timeout)
        response = await self.outbound.http.request(
            method, url, peer=self.peer, check=False, **request
        )
        if failure := self.failure_in(response):
            raise failure
        return response

    def failure_in(self, response: Response) -> CallFailed | None:
        body = None
        # A file that a user sent may itself be JSON.
        if "Content-Disposition" not in response.headers:
            with suppress(CallFailed):
                body = response.json()
        error = self.error_in(body)
        if error is None and response.ok:
            return None
        status = BadStatus(response)
        code, detail = error or (str(response.status), "")
        said = f"{self.peer} answered {code}: {redact(detail)[:200]}".rstrip(": ")
        message, wait = said if error else status.message, self.wait_asked(response, body)
        meaning = self.codes.get(code, THROTTLED if response.status == 429 else None)
        if meaning is None and response.status >= 500:
            meaning = BUSY if response.status == 503 else IN_DOUBT
        meaning = meaning or Meaning("busy" if status.passing else "refused", status.help)
        if meaning.kind == "throttled":
            return Throttled(message, wait)
        if meaning.kind == "closed":
            return CannotPush(message)
        return (_StaleToken if meaning.kind == "token" else CallFailed)(
            message,
            maybe_sent=meaning.kind == "in_doubt",
            # Another process or system may have replaced even a token that was just fetched.
            passing=meaning.kind in ("busy", "in_doubt", "token"),
            help=meaning.cure,
            retry_after=wait,
        )

    def is_own(self, url: str, host: str) -> bool:
        """Whether a URL from a payload is the platform's: at `api_base` if set, else at `host`."""
        own = self.api_base if self.settings.api_base else f"https://{host}"
        with suppress(ValueError):
            return URL(url).origin() == URL(own).origin()
        return False


class TokenChannel(ApiChannel[A]):
    """For a platform whose access tokens expire."""

    @abstractmethod
    async def new_token(self) -> Token: ...

    def carrying(self, token: str) -> dict[str, dict[str, str]]:
        """The `params` or `headers` that present a token."""
        return {"params": {"access_token": token}}

    def token_in(self, body: Any, value: str, seconds: str) -> Token:
        token, life = text_at(body, value), text_at(body, seconds)
        if not token:
            raise CallFailed(f'{self.peer} answered without "{value}"', maybe_sent=False)
        return Token(token, int(life) if life.isdecimal() else 7200)

    async def check(self) -> str:
        await self.new_token()
        return "the platform issued an access token"

    async def authorised(self, method: str, path: str, **request: Any) -> Response:
        """`fetch` with the token; one that the platform no longer takes is replaced, once."""
        try:
            return await self._with_token(method, path, request)
        except _StaleToken:
            return await self._with_token(method, path, request)

    async def file_at(self, file: File, path: str, **request: Any) -> File:
        return filled(file, await self.authorised("GET", path, **request))

    async def _with_token(self, method: str, path: str, request: dict[str, Any]) -> Response:
        key = f"channel:{scope_key(self.name, self.settings.model_dump_json())}"
        token = await self.outbound.tokens.get(key, self.new_token)
        proof = {name: request.get(name, {}) | item for name, item in self.carrying(token).items()}
        try:
            return await self.fetch(method, path, **request | proof)
        except _StaleToken:
            await self.outbound.tokens.invalidate(key, token)
            raise


def filled(file: File, response: Response) -> File:
    """The file with its content, and without the reference that fetched it."""
    media_type = file.media_type or response.headers.get("Content-Type", "").split(";")[0]
    data = base64.b64encode(response.body).decode()
    return replace(file, url=None, data=data, media_type=media_type or None)
