"""A small project that routes by rule, so that no model is needed."""


def shop_files(agents=None, *, settings=None, **changes):
    """`agents` is the running Agents, if any. `changes` adds fields to the agent of that name."""
    owned = {"orders": "order.track", "billing": "billing.invoice", "finance": "finance.refund"}
    rules = [
        {"keywords": ["parcel", "快递"], "capability": "order.track"},
        {"keywords": ["invoice"], "capability": "billing.invoice"},
    ]
    files = {
        "reach.yaml": {"routing": {"strategy": "rules_only", "rules": rules}, **(settings or {})}
    }
    streams = {"streams": True}
    for name, capability in owned.items():
        plain = {"name": name, "capabilities": [capability]}
        declared = agents.declare(name, capability, transport=streams) if agents else plain
        files[f"agents/{name}.yaml"] = declared | changes.get(name, {})
    return files
