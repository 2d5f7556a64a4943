import pytest

from tests.support.databases import postgres, postgres_url, state  # noqa: F401
from tests.support.flows import KEY, RULES, running_outside
from tests.support.servers import served


@pytest.fixture
async def outside():
    async with running_outside() as running:
        yield running


@pytest.fixture
def shop(project, agents, outside):
    """Three agents and three tools. `flow` is a workflow's steps, or all of it but the name."""

    def write(flow=None, orders=None, finance=None, planner=None, pay=None, keys=(), **settings):
        files = {
            "reach.yaml": {
                "routing": {"strategy": "rules_only", "rules": RULES},
                "server": {"api_keys": [{"key": KEY, "role": "admin", "caller": "*"}, *keys]},
                "actions": {"enabled": True},
                **settings,
            },
            "agents/orders.yaml": agents.declare("orders", "order.track") | (orders or {}),
            "agents/finance.yaml": agents.declare("finance", "finance.refund") | (finance or {}),
            "agents/planner.yaml": agents.declare("planner", "task.plan", **(planner or {})),
            "tools/look.yaml": outside.tool("look"),
            "tools/past.yaml": outside.tool("past"),
            "tools/pay.yaml": outside.tool("pay", "write", **{"approval": "none", **(pay or {})}),
        }
        if flow:
            whole = flow if isinstance(flow, dict) else {"steps": flow}
            files["workflows/flow.yaml"] = {"name": "flow", **whole}
        return project(files)

    return write


@pytest.fixture
def serve():
    """Without DBOS unless asked, since launching it would take most of each test's time."""
    return lambda root, **options: served(root, KEY, **{"durable": False, **options})
