from contextlib import AsyncExitStack, ExitStack
from functools import cache

import pytest

from tests.support.mail_servers import running_dovecot
from tests.support.platforms import open_world


@pytest.fixture(scope="session")
def dovecot():
    """Called to get the server, which starts only for a test that needs it."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(running_dovecot()))


@pytest.fixture
async def world(tmp_path, agents, dovecot):
    """`await world(channels, **settings)` starts a server and its platforms."""
    async with AsyncExitStack() as stack:

        async def start(channels, **options):
            opening = open_world(tmp_path / "project", agents, channels, dovecot=dovecot, **options)
            return await stack.enter_async_context(opening)

        yield start
