"""reach: the switchboard for a company's AI agents."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reach_cli.client import (
        Answer,
        ApiError,
        AsyncClient,
        CallFailed,
        Client,
        Delta,
        Notice,
        Routed,
    )

__all__ = ["Answer", "ApiError", "AsyncClient", "CallFailed", "Client", "Delta", "Notice", "Routed"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command does not pay for httpx.
    if name in __all__:
        from reach_cli import client

        return getattr(client, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
