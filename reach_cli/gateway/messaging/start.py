"""What a gateway runs for its channels and its inbox."""

from functools import partial

from reach_cli.core.jobs import JobKind
from reach_cli.gateway.gateway import Gateway
from reach_cli.gateway.inbox import attending
from reach_cli.gateway.messaging import outbox
from reach_cli.gateway.messaging.courier import Courier
from reach_cli.store.records import cases


def start_messaging(gateway: Gateway) -> None:
    services, courier = gateway.services, Courier(gateway)
    services.jobs.register(JobKind(outbox.JOB, courier.serve, courier.due))
    attend, due = partial(attending.attend, gateway), partial(cases.due, services.store)
    services.jobs.register(JobKind(attending.JOB, attend, due))
