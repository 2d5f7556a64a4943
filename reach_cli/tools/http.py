"""Tools that are HTTP APIs. An argument stays data wherever it is put."""

import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import orjson

from reach_cli.config.tool import PLACEHOLDER, Http
from reach_cli.core.secrets import Deferred
from reach_cli.resilience.outbound import Outbound
from reach_cli.resilience.response import Response
from reach_cli.tools.arguments import BadArguments
from reach_cli.tools.call import Answer, Call, Send, json_or_text
from reach_cli.tools.oauth import BearerTokens

_QUERY_METHODS = ("GET", "DELETE")
_VISIBLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_PLAIN_IN_HEADER = _VISIBLE_ASCII.translate(dict.fromkeys(map(ord, '%,;"\\')))
_CHARSET = re.compile(r"charset=\"?([\w-]+)", re.IGNORECASE)


class HttpTools:
    def __init__(self, outbound: Outbound, tokens: BearerTokens) -> None:
        self._http = outbound.http
        self._tokens = tokens

    async def prepare(self, call: Call, http: Http) -> Send:
        method = http.method or ("POST" if call.is_write else "GET")
        url, headers, body = _request(call, http, method)
        token = await self._tokens.get(call.tool)
        if token:
            headers["Authorization"] = f"Bearer {token}"

        async def send() -> Answer:
            response = await self._http.request(
                method,
                url,
                peer=call.peer,
                timeout=http.timeout_ms / 1000,
                headers=headers,
                json=body,
                check=False,
            )
            if not response.ok:
                raise await self._tokens.refusal(call.tool, token, response)
            return Answer(_value(response), response.headers, status=response.status)

        return send


def _request(
    call: Call, http: Http, method: str
) -> tuple[str, dict[str, str], dict[str, Any] | None]:
    """The URL, headers and JSON body of a call."""
    values = {**call.arguments, **call.action}
    placed = http.placeholders
    if missing := sorted(name for name in placed if values.get(name) is None):
        raise BadArguments(call.tool, f'"{missing[0]}" is missing')
    url = _url(call, http, values)
    headers = {
        name: _filled(text, lambda key: quote(_text(values[key]), safe=_PLAIN_IN_HEADER))
        for name, text in http.headers.items()
    }
    own = {"Accept": "application/json"}
    if call.is_write:
        own["Idempotency-Key"] = call.action["idempotency_key"]
        own["X-Reach-Source-Ref"] = quote(call.action["source_ref"], safe=_PLAIN_IN_HEADER)
    declared = {name.lower() for name in headers}
    headers |= {name: value for name, value in own.items() if name.lower() not in declared}
    rest = {name: value for name, value in call.arguments.items() if name not in placed}
    if method not in _QUERY_METHODS:
        return url, headers, rest
    pairs = [
        (name, _text(item))
        for name, value in rest.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    if pairs:
        url += ("&" if "?" in url else "?") + urlencode(pairs, quote_via=quote)
    return url, headers, None


def _url(call: Call, http: Http, values: Mapping[str, Any]) -> str:
    def fill(escape: Callable[[str], str]) -> str:
        return _filled(http.url, lambda name: escape(_text(values[name]))).partition("#")[0]

    url = fill(lambda text: quote(text, safe=""))
    # No escaping saves a path segment that is empty or dots: /orders/.. is another resource.
    pattern = fill(lambda _: "\0").partition("?")[0].split("/")
    for shape, segment in zip(pattern, url.partition("?")[0].split("/"), strict=True):
        if "\0" in shape and segment in ("", ".", ".."):
            raise BadArguments(call.tool, f'"{segment}" cannot stand in a URL\'s path')
    return url


def _filled(template: Deferred, value: Callable[[str], str]) -> str:
    """Braces that come from the environment, as in a password, are only text."""
    names = set(PLACEHOLDER.findall(template.template))
    return PLACEHOLDER.sub(lambda at: value(at[1]) if at[1] in names else at[0], template.get())


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _value(response: Response) -> Any:
    charset = _CHARSET.search(response.headers.get("Content-Type", ""))
    try:
        text = response.body.decode(charset[1] if charset else "utf-8", "replace")
    except LookupError:
        text = response.body.decode(errors="replace")
    return json_or_text(text.removeprefix("\ufeff"))
