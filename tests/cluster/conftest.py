from contextlib import AsyncExitStack

import pytest

from tests.support.scripted_server import scripted
from tests.support.servers import served

__all__ = ["scripted"]

ADMIN, TEAM = "admin-key-0123456789", "team-key-0123456789"
KEYS = [
    {"key": "${TEST_ADMIN_KEY}", "name": "ada", "role": "admin", "caller": "*"},
    {"key": "${TEST_TEAM_KEY}", "name": "team", "may_register": ["team_*"]},
]
RULES = [
    {"keywords": ["order"], "capability": "order.track"},
    {"keywords": ["refund"], "capability": "finance.refund"},
]


@pytest.fixture
def shop(project, agents, monkeypatch):
    """Two agents behind keyword rules; keyword arguments add to `orders` and to reach.yaml."""
    monkeypatch.setenv("TEST_ADMIN_KEY", ADMIN)
    monkeypatch.setenv("TEST_TEAM_KEY", TEAM)

    def write(orders=None, **settings):
        routing = {"strategy": "rules_only", "rules": RULES}
        return project(
            {
                "reach.yaml": {"routing": routing, "server": {"api_keys": KEYS}, **settings},
                "agents/orders.yaml": agents.declare("orders", "order.track", **(orders or {})),
                "agents/finance.yaml": agents.declare("finance", "finance.refund"),
            }
        )

    return write


@pytest.fixture
async def replica():
    """Starts one more server on a project, and gives an admin's client for it."""
    async with AsyncExitStack() as stack:
        yield lambda root, **options: stack.enter_async_context(served(root, ADMIN, **options))
