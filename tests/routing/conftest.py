import copy

import pytest

from reach_cli.config.routing import DEFAULT_MODEL
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from reach_cli.routing.encoders.memo import MemoEncoder
from reach_cli.routing.encoders.models import ModelUnavailable, open_local
from reach_cli.routing.progress import silent
from tests.support.projects import REPO, unavailable, write_files

SHOP = [
    {
        "name": "orders",
        "description": "Tracks parcels and cancels orders. Does not handle coupons.",
        "aliases": ["查单", "order status"],
        "capabilities": [
            {
                "id": "order.track",
                "examples": [
                    "where is my parcel",
                    "has my order shipped",
                    "快递到哪了",
                    "发货了吗",
                ],
            },
            {
                "id": "order.cancel",
                "examples": [
                    "cancel my order",
                    "stop the order I placed",
                    "取消订单",
                    "订单不要了",
                ],
            },
        ],
    },
    {
        "name": "billing",
        "description": "Invoices and payment problems.",
        "capabilities": [
            {
                "id": "billing.invoice",
                "examples": ["send me the invoice", "我要开发票", "发票抬头错了"],
            },
            {
                "id": "billing.payment",
                "examples": ["my card was declined", "付款失败", "重复扣款了"],
            },
        ],
    },
    {
        "name": "account",
        "description": "Passwords and signing in.",
        "capabilities": [
            {
                "id": "account.login",
                "examples": ["reset my password", "cannot log in", "忘记密码了"],
            }
        ],
    },
]


@pytest.fixture(scope="session")
def encoder():
    """The default model."""
    try:
        return MemoEncoder(open_local(DEFAULT_MODEL, REPO, silent))
    except ModelUnavailable as error:
        unavailable(error.message)


@pytest.fixture
def shop():
    """Three agents by name, for a test to change."""
    return {agent["name"]: agent for agent in copy.deepcopy(SHOP)}


@pytest.fixture
def write_project(tmp_path_factory):
    def write(agents, semantic=None, **routing):
        semantic = {"embedding_model": "none", **(semantic or {})}
        files = {f"agents/{name}.yaml": {"name": name, **agent} for name, agent in agents.items()}
        files["reach.yaml"] = {"routing": {"semantic": semantic, **routing}}
        return write_files(tmp_path_factory.mktemp("project"), files)

    return write


@pytest.fixture
def router_for(write_project):
    """On text features alone, unless an encoder is given."""

    def build(agents, encoder=None, **routing):
        registry = load_registry(write_project(agents, **routing))
        return build_router(registry, encoder=encoder, cache=False)

    return build


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REACH_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
