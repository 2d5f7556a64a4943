"""What every check of a signed request has in common. Each raises Unauthorized with the reason."""

import hmac

from reach_cli.core.errors import Unauthorized

TOLERANCE = 300


def require_match(expected: str, *offered: str | None, what: str = "signature") -> None:
    """One of the offered values is the expected one; compared in constant time."""
    wanted = expected.encode()
    given = [value.encode(errors="replace") for value in offered if value]
    if not given:
        raise Unauthorized(f"the {what} is missing")
    if not any(hmac.compare_digest(wanted, value) for value in given):
        raise Unauthorized(f"the {what} does not match")


def require_fresh(
    timestamp: str | None, now: float, *, within: float = TOLERANCE, per_second: int = 1
) -> int:
    """The timestamp, once it is known to lie near `now`."""
    if not (timestamp and timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 20):
        raise Unauthorized("the timestamp is missing or is not a number")
    skew = abs(now - int(timestamp) / per_second)
    if skew > within:
        raise Unauthorized(
            f"the timestamp is {skew:.0f} s from this machine's time; {within:.0f} s are allowed"
        )
    return int(timestamp)
