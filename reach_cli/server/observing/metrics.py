"""Prometheus counters and histograms. Every label's values come from the registry or the code."""

import logging
import os
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.multiprocess import MultiProcessCollector

from reach_cli.core.action import Action
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.message import API_CHANNEL
from reach_cli.core.turn import Turn
from reach_cli.gateway.gateway import Gateway

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""The variable that names where workers keep their counts, so that any one can report all."""

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)


class Metrics(logging.Handler):
    """As a log handler it counts warnings, so the parts that warn need not know of it."""

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(logging.WARNING)
        self._gateway = gateway
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.collectors = own = CollectorRegistry()
        if SHARED_FOLDER in os.environ:
            own = CollectorRegistry()
            MultiProcessCollector(self.collectors)  # type: ignore[no-untyped-call]
        else:
            ProcessCollector(registry=own)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "reach", registry=own)

        def histogram(name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, text, labels, "reach", registry=own, buckets=buckets)

        # Looking a series up costs more than counting in it, hence each `cache`.
        self._turns = cache(counter("turns", "Turns ended.", "channel", "status").labels)
        self._turn_seconds = histogram("turn_seconds", "From message to outcome.", _SECONDS)
        self._decisions = cache(counter("decisions", "Decisions made.", "via", "agent").labels)
        self._refusals = counter("refusals", "Decisions that named no agent.")
        self._confidence = cache(
            histogram("confidence", "The confidence of decisions.", _CONFIDENCES, "via").labels
        )
        self._agent_calls = cache(
            histogram(
                "agent_call_seconds", "Attempts at agents.", _SECONDS, "agent", "version", "outcome"
            ).labels
        )
        self._tool_calls = cache(
            histogram("tool_call_seconds", "Calls to tools.", _SECONDS, "tool", "outcome").labels
        )
        self._tokens = cache(counter("tokens", "Tokens reported.", "agent", "direction").labels)
        self._actions = counter("actions", "Actions that reached a status.", "tool", "status")
        self._unverified = counter("verification_failures", "Webhooks refused.", "channel")
        self._warnings = counter("warnings", "Warnings and errors logged.", "event")

    def count_turn(self, turn: Turn) -> None:
        registry, channel = self._gateway.registry, turn.message.channel
        declared = channel if channel in registry.settings.channels else API_CHANNEL
        self._turns(declared, turn.status.value).inc()
        self._turn_seconds.observe((turn.finished_at or turn.created_at) - turn.created_at)
        if decision := turn.decision:
            self._decisions(decision.via.value, decision.matched_agent or NO_AGENT).inc()
            self._confidence(decision.via.value).observe(decision.confidence)
            if decision.matched_agent is None:
                self._refusals.inc()
        for step in turn.events:
            event = step["event"]
            if event == "agent_call":
                series = self._agent_calls(step["agent"], step["version"] or "", step["outcome"])
                series.observe(step["duration_ms"] / 1000)
            elif event == "agent_reply" and not step["cached"]:
                for direction in ("input", "output"):
                    if (tokens := step[f"{direction}_tokens"]) > 0:
                        self._tokens(step["agent"], direction).inc(tokens)
            elif event == "tool_call":
                tool = step["tool"] if step["tool"] in registry.tools else "unknown"
                self._tool_calls(tool, step["outcome"]).observe(step["duration_ms"] / 1000)

    def count_action(self, action: Action) -> None:
        self._actions.labels(action.tool, action.status.value).inc()

    def emit(self, record: logging.LogRecord) -> None:
        event = record.getMessage().partition(" ")[0]
        self._warnings.labels(event).inc()
        if event == "verification_failed":
            self._unverified.labels(getattr(record, "fields", {}).get("channel", "")).inc()
