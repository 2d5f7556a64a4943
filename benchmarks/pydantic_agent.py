"""A tool-calling agent as it is usually written: Pydantic AI behind FastAPI, storing nothing."""

import os

import httpx
from fastapi import FastAPI, Request
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

WORLD = os.environ["WORLD_URL"]

app = FastAPI()
client = httpx.AsyncClient(timeout=30)
provider = OpenAIProvider(base_url=f"{WORLD}/v1", api_key="none")
agent = Agent(OpenAIChatModel("m", provider=provider), deps_type=str)


@agent.tool
async def look_up(context: RunContext[str], order_id: str) -> dict:
    arguments = {"order_id": order_id, "customer_id": context.deps}
    return (await client.get(f"{WORLD}/orders", params=arguments)).json()


@agent.tool
async def refund(context: RunContext[str], order_id: str) -> dict:
    arguments = {"order_id": order_id, "customer_id": context.deps}
    return (await client.post(f"{WORLD}/orders", json=arguments)).json()


@app.post("/v1/agent/chat")
async def chat(request: Request):
    body = await request.json()
    return {"answer": (await agent.run(body["message"], deps=body["user_id"])).output}
