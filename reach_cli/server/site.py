"""What every request to one server shares."""

import asyncio
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from reach_cli.config.extras import require_extras
from reach_cli.config.registry import Registry
from reach_cli.config.settings import ApiKey
from reach_cli.core.logs import log, warn
from reach_cli.gateway.gateway import Gateway
from reach_cli.routing.router import Router
from reach_cli.server.access import Keyring
from reach_cli.server.observing.export import check_exportable
from reach_cli.server.observing.metrics import Metrics
from reach_cli.server.registry_source import RegistrySource
from reach_cli.wiring import compile_router

_NEEDS_RESTART = (
    "server.host",
    "server.port",
    "server.log_format",
    "background.concurrency",
    "state.url",
    "state.redis_url",
    "registry.remote",
)


class Site:
    def __init__(
        self,
        gateway: Gateway,
        *,
        config: Path,
        host: str,
        model: str | None = None,
        extra_keys: Sequence[ApiKey] = (),
    ) -> None:
        self.gateway = gateway
        self.config = config
        self.model = model
        self.draining = False
        self._host, self._extra_keys = host, extra_keys
        self._started_with = gateway.registry.settings
        self._changing = asyncio.Lock()
        self.keyring = Keyring(gateway.registry, host, extra_keys)
        self.source = RegistrySource(self)
        self.metrics = Metrics(gateway)

    async def prepare(self, registry: Registry) -> tuple[Keyring, Router]:
        """What serving a registry takes. Raises if it cannot be served."""
        keyring = Keyring(registry, self._host, self._extra_keys)
        require_extras(registry)
        check_exportable(registry.settings.observability.otlp)
        return keyring, await compile_router(registry, self.model)

    async def change_over(self, registry: Registry) -> None:
        """Serve another registry, whole; or raise, and leave everything as it was."""
        async with self._changing:
            if registry.version == self.gateway.registry.version:
                return
            self.keyring, router = await self.prepare(registry)
            self.gateway.use(router)
        log("reloaded", registry_version=registry.version, agents=len(registry.agents))
        for name in _NEEDS_RESTART:
            if attrgetter(name)(registry.settings) != attrgetter(name)(self._started_with):
                warn("restart_needed", setting=name, note="it takes effect after a restart")
