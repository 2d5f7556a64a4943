"""OAuth 2 access tokens for tools."""

import asyncio
import hashlib
from base64 import b64encode, urlsafe_b64encode
from contextlib import nullcontext
from typing import Protocol
from urllib.parse import quote_plus, urlencode

from cryptography.fernet import Fernet

from reach_cli.config.tool import OAuth, Tool
from reach_cli.core.errors import CallFailed
from reach_cli.core.limits import Token
from reach_cli.core.message import scope_key
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import BadStatus, Response

_TIMEOUT_SECONDS = 10
_USUAL_LIFE_SECONDS = 3600


class TokenRefused(BadStatus):
    """The token was revoked early. Nothing was done, and a new one may work."""

    def __init__(self, response: Response) -> None:
        super().__init__(response)
        self.passing = True


class RefreshTokens(Protocol):
    """Outlasts the process, and is shared by replicas: a spent token can revoke its grant."""

    async def get(self, name: str) -> str | None: ...

    async def put(self, name: str, sealed: str) -> None: ...


class _Grant:
    """One declared refresh token. Its successors are sealed with it, so the store tells nothing."""

    def __init__(self, kept: RefreshTokens, declared: str) -> None:
        self._kept, self._declared = kept, declared
        self._name = scope_key("refresh token", declared)
        self._seal = Fernet(urlsafe_b64encode(hashlib.sha256(declared.encode()).digest()))

    async def newest(self) -> str:
        sealed = await self._kept.get(self._name)
        return self._seal.decrypt(sealed).decode() if sealed else self._declared

    async def replace(self, token: str) -> None:
        await self._kept.put(self._name, self._seal.encrypt(token.encode()).decode())


class BearerTokens:
    def __init__(self, outbound: Outbound, refresh_tokens: RefreshTokens | None) -> None:
        self._outbound, self._refresh_tokens = outbound, refresh_tokens
        self._one_refresh = asyncio.Lock()

    async def get(self, tool: Tool) -> str | None:
        """Tools with the same credentials and scope share one token."""
        if (oauth := tool.oauth) is None:
            return None

        async def fetch() -> Token:
            # Tools with different scopes may share a refresh token that works only once.
            async with self._one_refresh if oauth.refresh_token else nullcontext():
                return await self._fetch(tool, oauth)

        return await self._outbound.tokens.get(_key(oauth), fetch)

    async def refusal(self, tool: Tool, token: str | None, response: Response) -> BadStatus:
        """The error for an answer that is not 2xx. A refused token is dropped."""
        if response.status != 401 or not (tool.oauth and token):
            return BadStatus(response)
        await self._outbound.tokens.invalidate(_key(tool.oauth), token)
        return TokenRefused(response)

    async def _fetch(self, tool: Tool, oauth: OAuth) -> Token:
        peer = f'the token endpoint of tool "{tool.name}"'
        headers = {
            "Accept": "application/json",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        form = {"grant_type": "client_credentials"}
        if grant := self._grant(tool, oauth):
            form = {"grant_type": "refresh_token", "refresh_token": await grant.newest()}
        if oauth.scope:
            form["scope"] = " ".join(oauth.scope)
        client = {"client_id": oauth.client_id.get(), "client_secret": oauth.client_secret.get()}
        if oauth.client_auth == "body":
            form |= client
        else:
            pair = ":".join(map(quote_plus, client.values()))
            headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        response = await self._outbound.http.request(
            "POST",
            oauth.token_url.get(),
            peer=peer,
            timeout=_TIMEOUT_SECONDS,
            headers=headers,
            data=urlencode(form).encode(),
        )
        granted = response.json()
        if not isinstance(granted, dict) or not isinstance(granted.get("access_token"), str):
            raise CallFailed(f"{peer} answered without an access_token", place=oauth.place())
        if grant and isinstance(granted.get("refresh_token"), str):
            await grant.replace(granted["refresh_token"])
        try:
            life = float(granted["expires_in"])
        except (KeyError, TypeError, ValueError):
            life = _USUAL_LIFE_SECONDS
        return Token(granted["access_token"], life)

    def _grant(self, tool: Tool, oauth: OAuth) -> _Grant | None:
        if oauth.refresh_token is None:
            return None
        if self._refresh_tokens is None:
            raise CallFailed(
                f'a simulation would spend the refresh token of tool "{tool.name}"',
                help="simulate without --live",
                place=oauth.place("refresh_token"),
            )
        return _Grant(self._refresh_tokens, oauth.refresh_token.get())


def _key(oauth: OAuth) -> str:
    texts = (oauth.token_url, oauth.client_id, oauth.client_secret, oauth.refresh_token)
    return "oauth:" + scope_key(*(text.get() if text else "" for text in texts), *oauth.scope)
