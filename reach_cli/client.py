"""The SDK. Each call is written once, and `Client` and `AsyncClient` only send it."""

import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import aclosing, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from reach_cli.core.errors import CallFailed, CallTimedOut, ReachError
from reach_cli.core.message import File
from reach_cli.core.results import (
    ActionPage,
    ActionState,
    Answer,
    Delta,
    Label,
    Notice,
    Routed,
    Stats,
    Trace,
    TurnList,
)
from reach_cli.core.secrets import redact
from reach_cli.core.sse import EventParser

__all__ = ["Answer", "ApiError", "AsyncClient", "CallFailed", "Client", "Delta", "Notice", "Routed"]

DEFAULT_URL = "http://127.0.0.1:8700"

P = ParamSpec("P")
T = TypeVar("T")


class ApiError(ReachError):
    """The server's problem details. `turn_id` is set if the message got as far as a turn."""

    def __init__(self, problem: Mapping[str, Any], retry_after: float | None = None) -> None:
        super().__init__(problem["detail"], help=problem.get("help"), retry_after=retry_after)
        self.status, self.code = problem["status"], problem["code"]  # type: ignore[misc]
        self.trace_id: str | None = problem.get("trace_id")
        self.turn_id: str | None = problem.get("turn_id")
        self.problem = problem


class RouteOptions(TypedDict, total=False):
    caller: str | None
    capability: str | None
    channel: str | None
    tenant: str | None
    metadata: dict[str, Any] | None
    trace_id: str | None


class ChatOptions(TypedDict, total=False):
    session_id: str | None
    user_id: str | None
    tenant: str | None
    caller: str | None
    agent_id: str | None
    capability: str | None
    source: str | None
    files: Sequence[File | str] | None
    metadata: dict[str, Any] | None
    trace_id: str | None
    deliver_to: dict[str, str] | None
    idempotency_key: str | None


@dataclass(frozen=True, slots=True)
class _Call(Generic[T]):
    request: httpx.Request
    result: type[T]


class _Calls:
    _http: httpx.Client | httpx.AsyncClient

    def _route(self, query: str, **options: Unpack[RouteOptions]) -> _Call[Routed]:
        """Which agent would get this message. No agent is called."""
        return self._post(Routed, "/v1/route", query=query, **options)

    def _chat(
        self,
        message: str,
        *,
        background: bool = False,
        callback_url: str | None = None,
        **options: Unpack[ChatOptions],
    ) -> _Call[Answer]:
        """Send a message to its agent. Pass the answer's `session_id` to go on talking."""
        later = {"background": background, "callback_url": callback_url}
        return self._post(Answer, "/v1/agent/chat", message=message, **later, **options)

    def _turn(self, turn_id: str, *, wait: float | None = None) -> _Call[Answer]:
        """A turn's answer as it stands now, or within `wait` seconds if it is still pending."""
        return self._get(Answer, f"/v1/turns/{_segment(turn_id)}", wait=wait)

    def _feedback(
        self,
        turn_id: str | None = None,
        *,
        trace_id: str | None = None,
        correct: bool | None = None,
        expected_agent: str | None = None,
        expected_capability: str | None = None,
    ) -> _Call[Label]:
        """Say whether a turn went to the right agent, and if not, who should have got it."""
        which = {"turn_id": turn_id, "trace_id": trace_id}
        label = {"expected_agent": expected_agent, "expected_capability": expected_capability}
        return self._post(Label, "/v1/feedback", correct=correct, **which, **label)

    def _actions(self, /, *, status: str | None = None, **filters: Any) -> _Call[ActionPage]:
        """Actions, newest first. The filters are those of `GET /v1/actions`."""
        return self._get(ActionPage, "/v1/actions", status=status, **filters)

    def _action(self, action_id: str) -> _Call[ActionState]:
        """An action as it stands now."""
        return self._get(ActionState, f"/v1/actions/{_segment(action_id)}")

    def _approve(self, action_id: str, *, note: str | None = None) -> _Call[ActionState]:
        """Let an action run. It needs an approver's key."""
        return self._post(ActionState, f"/v1/actions/{_segment(action_id)}/approve", note=note)

    def _reject(self, action_id: str, *, note: str | None = None) -> _Call[ActionState]:
        """Stop an action that waits for approval."""
        return self._post(ActionState, f"/v1/actions/{_segment(action_id)}/reject", note=note)

    def _settle(self, action_id: str, *, done: bool, note: str | None = None) -> _Call[ActionState]:
        """Say what became of an `unknown` action. Nothing is sent."""
        path = f"/v1/actions/{_segment(action_id)}/settle"
        return self._post(ActionState, path, done=done, note=note)

    def _trace(self, trace_id: str) -> _Call[Trace]:
        """Every step of a trace. A turn's id, or the start of either id, will do."""
        return self._get(Trace, f"/v1/traces/{_segment(trace_id)}")

    def _traces(
        self, /, *, text: str | None = None, limit: int = 20, **filters: Any
    ) -> _Call[TurnList]:
        """Stored turns, newest first. The filters are those of `GET /v1/traces`."""
        return self._get(TurnList, "/v1/traces", text=text, limit=limit, **filters)

    def _stats(
        self, /, *, by: Literal["agent", "version", "model"] = "agent", **filters: Any
    ) -> _Call[Stats]:
        """Calls, success, latency and tokens for each agent."""
        return self._get(Stats, "/v1/stats", by=by, **filters)

    def _streamed(self, message: str, options: ChatOptions) -> httpx.Request:
        return self._post(Answer, "/v1/agent/chat", message=message, stream=True, **options).request

    def _get(self, result: type[T], path: str, /, **query: Any) -> _Call[T]:
        return _Call(self._http.build_request("GET", path, params=_given(query)), result)

    def _post(self, result: type[T], path: str, /, **body: Any) -> _Call[T]:
        key = body.pop("idempotency_key", None)
        fields = _given({"Content-Type": "application/json", "Idempotency-Key": key})
        headers = httpx.Headers(fields, encoding="utf-8")
        content = orjson.dumps(_given(body))
        return _Call(
            self._http.build_request("POST", path, content=content, headers=headers), result
        )

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        server = f"the server at {redact(str(self._http.base_url))}"
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise CallFailed(
                f"could not connect to {server}: {error}",
                maybe_sent=False,
                passing=True,
                help="start it with `reach serve`, or correct the URL",
            ) from error
        except httpx.TimeoutException as error:
            raise CallTimedOut(f"{server} did not answer in time", passing=True) from error
        except httpx.RequestError as error:
            message = f"the call to {server} broke off ({type(error).__name__})"
            raise CallFailed(message, passing=True) from error


def _blocking(
    describe: Callable[Concatenate[_Calls, P], _Call[T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(describe)
    def method(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> T:
        call = describe(self, *arguments, **options)
        with self._own_errors():
            return _read(call.result, _accepted(self._http.send(call.request)).content)

    return method


def _awaiting(
    describe: Callable[Concatenate[_Calls, P], _Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(describe)
    async def method(self: "AsyncClient", /, *arguments: P.args, **options: P.kwargs) -> T:
        call = describe(self, *arguments, **options)
        with self._own_errors():
            return _read(call.result, _accepted(await self._http.send(call.request)).content)

    return method


class Client(_Calls):
    """`api_key` is a key of the server or a turn's token; `REACH_API_KEY` when absent."""

    _http: httpx.Client

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = 120
    ) -> None:
        self._http = httpx.Client(**_connection(url, api_key, timeout))

    route = _blocking(_Calls._route)
    chat = _blocking(_Calls._chat)
    turn = _blocking(_Calls._turn)
    feedback = _blocking(_Calls._feedback)
    actions = _blocking(_Calls._actions)
    action = _blocking(_Calls._action)
    approve = _blocking(_Calls._approve)
    reject = _blocking(_Calls._reject)
    settle = _blocking(_Calls._settle)
    trace = _blocking(_Calls._trace)
    traces = _blocking(_Calls._traces)
    stats = _blocking(_Calls._stats)

    def stream(
        self, message: str, **options: Unpack[ChatOptions]
    ) -> Iterator[Delta | Notice | Answer]:
        """Like `chat`, piece by piece. The Answer comes last."""
        with (
            self._own_errors(),
            _stream_parts() as parts,
            closing(self._http.send(self._streamed(message, options), stream=True)) as response,
        ):
            if not response.is_success:
                response.read()
            for chunk in _accepted(response).iter_bytes():
                yield from parts(chunk)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class AsyncClient(_Calls):
    """The same as Client, awaited."""

    _http: httpx.AsyncClient

    def __init__(
        self, url: str = DEFAULT_URL, *, api_key: str | None = None, timeout: float = 120
    ) -> None:
        self._http = httpx.AsyncClient(**_connection(url, api_key, timeout))

    route = _awaiting(_Calls._route)
    chat = _awaiting(_Calls._chat)
    turn = _awaiting(_Calls._turn)
    feedback = _awaiting(_Calls._feedback)
    actions = _awaiting(_Calls._actions)
    action = _awaiting(_Calls._action)
    approve = _awaiting(_Calls._approve)
    reject = _awaiting(_Calls._reject)
    settle = _awaiting(_Calls._settle)
    trace = _awaiting(_Calls._trace)
    traces = _awaiting(_Calls._traces)
    stats = _awaiting(_Calls._stats)

    async def stream(
        self, message: str, **options: Unpack[ChatOptions]
    ) -> AsyncIterator[Delta | Notice | Answer]:
        """Like `chat`, piece by piece. The Answer comes last."""
        with self._own_errors(), _stream_parts() as parts:
            sending = self._http.send(self._streamed(message, options), stream=True)
            async with aclosing(await sending) as response:
                if not response.is_success:
                    await response.aread()
                async for chunk in _accepted(response).aiter_bytes():
                    for part in parts(chunk):
                        yield part

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


def _connection(url: str, api_key: str | None, timeout: float) -> dict[str, Any]:
    try:
        base = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise ReachError(f'"{redact(url)}" is not a URL', help=f"write it as in {DEFAULT_URL}")
    key = (api_key or os.environ.get("REACH_API_KEY", "")).strip()
    if not (key.isascii() and key.isprintable()):
        cure = "copy it again, without curly quotes or a line break"
        raise ReachError("the API key has a character that no header can carry", help=cure)
    return {
        # OpenAI's clients take this server's URL with /v1, so people write it here too.
        "base_url": base.copy_with(path=base.path.rstrip("/").removesuffix("/v1")),
        "headers": {"Authorization": f"Bearer {key}"} if key else {},
        "timeout": httpx.Timeout(timeout, connect=min(timeout, 5)),
        # A proxy from the environment cannot reach this machine's own server.
        "trust_env": base.host not in ("127.0.0.1", "localhost", "::1"),
    }


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _segment(text: str) -> str:
    return quote(text, safe="").replace(".", "%2E")


@cache
def _adapter(result: type) -> TypeAdapter[Any]:
    return TypeAdapter(result)


def _read(result: type[T], content: bytes | str) -> T:
    try:
        value: T = _adapter(result).validate_json(content)  # type: ignore[arg-type]
    except ValidationError as error:
        raise CallFailed("the answer is not reach's", help="check the server's URL") from error
    return value


def _accepted(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    problem = {"status": status, "code": "error", "detail": f"the server answered HTTP {status}"}
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        with suppress(ValueError, TypeError):
            problem |= response.json()
    raise ApiError(problem, float(wait) if wait.isdecimal() else None)


@contextmanager
def _stream_parts() -> Iterator[Callable[[bytes], Iterator[Delta | Notice | Answer]]]:
    """Turns bytes into parts, and raises if they end before the Answer."""
    parser, done = EventParser(), False

    def parts(chunk: bytes) -> Iterator[Delta | Notice | Answer]:
        nonlocal done
        for event in parser.feed(chunk):
            done |= event.name == "done"
            match event.name:
                case "delta":
                    yield _read(Delta, event.data)
                case "notice":
                    yield _read(Notice, event.data)
                case "done":
                    yield _read(Answer, event.data)
                case "error":
                    raise ApiError(orjson.loads(event.data))

    yield parts
    if not done:
        raise CallFailed("the stream stopped before its answer", passing=True)
