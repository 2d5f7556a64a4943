from reach_cli.core.errors import did_you_mean


def test_a_shared_ending_is_no_reason_to_suggest_a_name():
    known = ["order_agent", "billing_agent"]
    assert did_you_mean("vip_agent", known) is None
    assert did_you_mean("biling_agent", known) == 'did you mean "billing_agent"?'
    assert did_you_mean("order", known) == 'did you mean "order_agent"?'
    assert did_you_mean("order_agnet", known) == 'did you mean "order_agent"?'
