from reach_cli.channels.channel import open_channel
from reach_cli.config.accounts import BUILT_IN
from reach_cli.core.clock import SystemClock
from reach_cli.offline.platforms.rehearsal import PLAYERS
from reach_cli.resilience.outbound import local_outbound


class StoppedClock:
    def __init__(self, at):
        self.now = lambda: at


def channel_for(kind, at=None, **settings):
    """A channel on its own, for what needs no server. Its API is a closed loopback port."""
    fields = {"type": kind, "api_base": "http://127.0.0.1:9", **PLAYERS[kind].credentials}
    clock = SystemClock() if at is None else StoppedClock(at)
    account = BUILT_IN[kind].model_validate(fields | settings)
    return open_channel("chat", account, local_outbound(clock))
