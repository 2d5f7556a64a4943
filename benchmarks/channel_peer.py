"""The drill's peer: a Slack bot on Bolt, written as its guide shows, that asks the same agent.

python benchmarks/channel_peer.py PORT API_BASE AGENT_URL SIGNING_SECRET BOT_TOKEN
"""

import sys

import aiohttp
from aiohttp import web
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient


async def application(api_base, agent_url, signing_secret, token):
    http = aiohttp.ClientSession()
    client = AsyncWebClient(token, base_url=f"{api_base}/api/", session=http)
    bolt = AsyncApp(client=client, signing_secret=signing_secret)

    @bolt.event("message")
    async def answer(event, say):
        async with http.post(agent_url, json={"message": event["text"]}) as response:
            await say((await response.json())["reply_text"])

    async def ready(request):
        return web.Response()

    app = bolt.web_app("/webhook/slack")
    app.router.add_get("/readyz", ready)
    return app


if __name__ == "__main__":
    web.run_app(application(*sys.argv[2:]), host="127.0.0.1", port=int(sys.argv[1]))
