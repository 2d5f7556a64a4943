import pytest

from reach_cli.routing.descriptions import split_description


@pytest.mark.parametrize(
    ("text", "covers", "excludes"),
    [
        ("处理订单查询、退款。不处理商品推荐和优惠券。", "订单查询|退款", "商品推荐|优惠券"),
        ("负责售前咨询，不负责物流，请转订单组", "售前咨询", "物流"),
        ("不处理退款，只处理发票", "发票", "退款"),
        ("处理设备不支持蓝牙的问题", "设备不支持蓝牙的问题", ""),
        (
            "Handles refunds and returns. Doesn't handle bills or tax.",
            "refunds|returns",
            "bills|tax",
        ),
        ("Refunds, but not exchanges", "Refunds", "exchanges"),
        ("All billing except refunds", "All billing", "refunds"),
        ("Invoices. Not for refunds (see returns_agent).", "Invoices", "refunds"),
        ("Cards that do not work", "Cards that do not work", ""),
        ("Helps users who cannot do a transfer", "Helps users who cannot do a transfer", ""),
        ("Parcels lost, not delivered", "Parcels lost|not delivered", ""),
    ],
)
def test_boundary_clauses(text, covers, excludes):
    description = split_description(text)
    assert ("|".join(description.covers), "|".join(description.excludes)) == (covers, excludes)
