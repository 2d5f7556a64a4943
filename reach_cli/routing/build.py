"""From a registry to a router."""

from reach_cli.config.registry import Registry
from reach_cli.core.encoder import Encoder
from reach_cli.routing.encoders.choose import choose_encoder
from reach_cli.routing.progress import Progress, silent
from reach_cli.routing.router import Router


def open_encoder(
    registry: Registry, model: str | None = None, progress: Progress | None = None
) -> Encoder | None:
    """The encoder that the registry names, or `model` in its place. None when it needs none."""
    if registry.settings.routing.strategy == "rules_only":
        return None
    return choose_encoder(registry, model, progress or silent)


def build_router(
    registry: Registry,
    *,
    model: str | None = None,
    encoder: Encoder | None = None,
    progress: Progress | None = None,
    cache: bool = True,
) -> Router:
    """Without `cache` the fit is not kept, which suits a registry that is only being tried."""
    if registry.settings.routing.strategy == "rules_only":
        return Router(registry, None)
    from reach_cli.routing.semantic.load import load_model

    encoder = encoder or open_encoder(registry, model, progress)
    return Router(registry, load_model(registry, encoder, progress or silent, cache=cache))
