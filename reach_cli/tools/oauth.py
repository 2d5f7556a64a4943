"""OAuth 2 access tokens for tools."""

from base64 import b64encode
from urllib.parse import quote_plus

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


class BearerTokens:
    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound
        self._rotated: dict[str, str] = {}

    async def get(self, tool: Tool) -> str | None:
        """Tools with the same credentials and scope share one token."""
        if (oauth := tool.oauth) is None:
            return None
        return await self._outbound.tokens.get(_key(oauth), lambda: self._fetch(tool, oauth))

    async def refusal(self, tool: Tool, token: str | None, response: Response) -> BadStatus:
        """The error for an answer that is not 2xx. A refused token is dropped."""
        if response.status != 401 or not (tool.oauth and token):
            return BadStatus(response)
        await self._outbound.tokens.invalidate(_key(tool.oauth), token)
        return TokenRefused(response)

    async def _fetch(self, tool: Tool, oauth: OAuth) -> Token:
        key, peer = _key(oauth), f'the token endpoint of tool "{tool.name}"'
        headers = {"Accept": "application/json"}
        form = {"grant_type": "client_credentials"}
        if oauth.refresh_token:
            refresh_token = self._rotated.get(key) or oauth.refresh_token.get()
            form = {"grant_type": "refresh_token", "refresh_token": refresh_token}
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
            data=form,
        )
        granted = response.json()
        if not isinstance(granted, dict) or not isinstance(granted.get("access_token"), str):
            raise CallFailed(f"{peer} answered without an access_token", place=oauth.place())
        if isinstance(granted.get("refresh_token"), str):
            self._rotated[key] = granted["refresh_token"]
        try:
            life = float(granted["expires_in"])
        except (KeyError, TypeError, ValueError):
            life = _USUAL_LIFE_SECONDS
        return Token(granted["access_token"], life)


def _key(oauth: OAuth) -> str:
    texts = (oauth.token_url, oauth.client_id, oauth.client_secret, oauth.refresh_token)
    return "oauth:" + scope_key(*(text.get() if text else "" for text in texts), *oauth.scope)
