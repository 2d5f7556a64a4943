"""An aiohttp application, or one handler for every path, on a loopback port."""

from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def listening(app, *, port=0, tls=None, **options):
    """Gives its URL. `options` are those of aiohttp's server, such as `handler_cancellation`."""
    options["access_log"] = None
    if isinstance(app, web.Application):
        runner = web.AppRunner(app, shutdown_timeout=0.01, **options)
    else:
        runner = web.ServerRunner(web.Server(app, **options), shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, backlog=1024, ssl_context=tls).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
