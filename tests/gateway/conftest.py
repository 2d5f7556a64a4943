import pytest

from tests.support.scripted_server import closed_url

__all__ = ["closed_url"]

RULES = [
    {"keywords": ["order", "订单"], "capability": "order.track"},
    {"keywords": ["refund"], "capability": "finance.refund"},
]


@pytest.fixture
def shop(project, agents):
    """Two agents behind keyword rules; keyword arguments add to their files and to reach.yaml."""

    def declare(name, capability, fields):
        transport = {"streams": True, **fields.get("transport", {})}
        return agents.declare(name, capability, **fields | {"transport": transport})

    def write(orders=None, finance=None, **settings):
        return project(
            {
                "reach.yaml": {"routing": {"strategy": "rules_only", "rules": RULES}, **settings},
                "agents/orders.yaml": declare("orders", "order.track", orders or {}),
                "agents/finance.yaml": declare("finance", "finance.refund", finance or {}),
            }
        )

    return write
