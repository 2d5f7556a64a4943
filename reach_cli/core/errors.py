"""Errors that a person can act on: what failed, where, and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import ClassVar

from reach_cli.core.place import Place


class ReachError(Exception):
    """Shown without a traceback: by the CLI with exit code 2, by the API as a problem."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "error"

    def __init__(
        self,
        message: str,
        *,
        help: str | None = None,
        place: Place | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.help = help
        self.place = place
        self.retry_after = retry_after


class BadRequest(ReachError):
    status, code = 400, "bad_request"


class Unauthorized(ReachError):
    status, code = 401, "unauthorized"


class Forbidden(ReachError):
    status, code = 403, "forbidden"


class NotFound(ReachError):
    status, code = 404, "not_found"


class Conflict(ReachError):
    status, code = 409, "conflict"


class TooLarge(ReachError):
    status, code = 413, "too_large"


class Invalid(ReachError):
    status, code = 422, "invalid"


class RateLimited(ReachError):
    status, code = 429, "rate_limited"


class Unavailable(ReachError):
    status, code = 503, "unavailable"


class StoreUnavailable(Unavailable):
    code = "store_unavailable"


class CallFailed(ReachError):
    """A call to an agent, model, tool or platform failed.

    `maybe_sent` is false only when the other side certainly did not act on it; `passing` says
    that the same call could work later.
    """

    status, code = 502, "call_failed"

    def __init__(
        self,
        message: str,
        *,
        maybe_sent: bool = True,
        passing: bool = False,
        help: str | None = None,
        place: Place | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, help=help, place=place, retry_after=retry_after)
        self.maybe_sent = maybe_sent
        self.passing = passing


class CallTimedOut(CallFailed):
    status, code = 504, "call_timed_out"


class HopLimit(ReachError):
    status, code = 508, "hop_limit"


def missing_extra(feature: str, extra: str) -> ReachError:
    return ReachError(
        f'{feature} needs the "{extra}" extra, which is not installed',
        help=f'in your checkout of reach, run: pip install ".[{extra}]"',
    )


def did_you_mean(typed: str, known: Iterable[str]) -> str | None:
    typed = typed.lower()
    for name in get_close_matches(typed, list(known)):
        # Ending in _agent, as most names do, is no likeness.
        if get_close_matches(typed.removesuffix("_agent"), [name.removesuffix("_agent")]):
            return f'did you mean "{name}"?'
    return None
