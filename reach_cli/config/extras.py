"""Which optional packages a project needs, so that a missing one is told before any work starts."""

from importlib.util import find_spec

from reach_cli.config.registry import Registry
from reach_cli.core.errors import missing_extra

_EXTRAS = {
    "cluster": ("`state.redis_url`", ("redis",)),
    "email": (
        "an email channel",
        ("aiosmtplib", "imapclient", "inscriptis", "mailparser_reply", "quotequail"),
    ),
    "mcp": ("an MCP tool", ("mcp",)),
    "otel": ("`observability.otlp`", ("opentelemetry", "opentelemetry.proto")),
}


def require_extra(extra: str) -> None:
    feature, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        raise missing_extra(feature, extra)


def require_extras(registry: Registry) -> None:
    """Raises for the first one that serving this registry needs and that is not installed."""
    settings = registry.settings
    operations = (each for tool in registry.tools.values() for each in tool.operations)
    needed = {
        "cluster": settings.state.redis_url,
        "email": any(account.type == "email" for account in settings.channels.values()),
        "mcp": any(operation.mcp for operation in operations),
        "otel": settings.observability.otlp,
    }
    for extra in filter(needed.get, needed):
        require_extra(extra)
